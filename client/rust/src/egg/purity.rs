//! Tells a rewrite between two patterns from one that runs code, which egg hides: a `ConditionalApplier` gives its inner
//! pattern as its own, and trait objects cannot be downcast.

use egg::{EGraph, ENodeOrVar, Id, Language, Pattern, PatternAst, Rewrite, SearchMatches, Subst};

use crate::{Error, Result};

/// The two sides. `leaf` is any node without children.
pub(super) fn patterns_of<'r, L: Language>(
    rewrite: &'r Rewrite<L, ()>,
    leaf: &L,
) -> Result<(&'r PatternAst<L>, &'r PatternAst<L>)> {
    let refuse = |fault: &str| {
        let name = rewrite.name;
        Err(Error::invalid(format!(
            "the rewrite \"{name}\" {fault}; the daemon runs only rewrites between two patterns"
        )))
    };
    let pattern_size = size_of::<Pattern<L>>();
    let Some(left) = rewrite.searcher.get_pattern_ast().filter(|_| size_of_val(&*rewrite.searcher) == pattern_size)
    else {
        return refuse("has a multi-pattern or a searcher of its own");
    };
    let Some(right) = rewrite.applier.get_pattern_ast() else {
        return refuse("is dynamic");
    };
    // A condition that captures nothing takes no space.
    if size_of_val(&*rewrite.applier) != pattern_size || (left != right && !acts_as_pattern(rewrite, left, right, leaf))
    {
        return refuse("is conditional");
    }
    Ok((left, right))
}

/// Applies it once, in an e-graph of its own. A pattern reports the class of its right side. Behind a condition it
/// reports the class that matched, or nothing.
fn acts_as_pattern<L: Language>(
    rewrite: &Rewrite<L, ()>,
    left: &PatternAst<L>,
    right: &PatternAst<L>,
    leaf: &L,
) -> bool {
    let mut egraph = EGraph::<L, ()>::default();
    let leaf = egraph.add(leaf.clone());
    let mut subst = Subst::default();
    for variable in rewrite.searcher.vars() {
        subst.insert(variable, leaf);
    }
    let result = egraph.add_instantiation(right, &subst);
    let mut eclass = egraph.add_instantiation(left, &subst);
    if eclass == result {
        // As with commutativity. Any other class will do.
        let parent = left.iter().find_map(|node| match node {
            ENodeOrVar::ENode(node) if !node.is_leaf() => Some(node.clone().map_children(|_: Id| result)),
            _ => None,
        });
        let Some(parent) = parent else { return false };
        eclass = egraph.add(parent);
    }
    egraph.rebuild();
    rewrite.apply(&mut egraph, &[SearchMatches { eclass, substs: vec![subst], ast: None }]) == [result]
}
