use egg::{ENodeOrVar, Language, PatternAst, Rewrite, Var};

use super::ops::Ops;
use super::purity::patterns_of;
use crate::rules::{Nodes, Rule};
use crate::{Error, Result};

/// `ops` has those of the e-graph, and gains those of the rewrites.
pub(super) fn to_rules<'r, L: Language + 'r>(
    rewrites: impl IntoIterator<Item = &'r Rewrite<L, ()>>,
    ops: &mut Ops<L>,
) -> Result<Vec<Rule>> {
    let leaf = ops.nodes.iter().find(|node| node.is_leaf()).cloned();
    let leaf = leaf.ok_or_else(|| Error::invalid("the e-graph is empty; give the runner an expression"))?;
    let mut rules = Vec::new();
    let mut about_every_class = Vec::new();
    for rewrite in rewrites {
        let (left, right) = patterns_of(rewrite, &leaf)?;
        let mut nodes = Nodes::default();
        let from = append(left, None, &mut nodes, ops);
        let to = append(right, None, &mut nodes, ops);
        match left.as_ref() {
            [ENodeOrVar::Var(variable)] => about_every_class.push((rewrite.name, *variable, right)),
            _ => rules.push(Rule::rewrite(rewrite.name.as_str(), nodes, from, to)),
        }
    }

    // The daemon binds a variable only through a row, and every class has a row of some op.
    for (name, variable, right) in about_every_class {
        for op in 0..ops.nodes.len() {
            let mut nodes = Nodes::default();
            let children: Vec<_> = (0..ops.nodes[op].len()).map(|child| nodes.variable(format!("c{child}"))).collect();
            let from = nodes.op(ops.id_of(op as u32), children);
            let to = append(right, Some((variable, from)), &mut nodes, ops);
            rules.push(Rule::rewrite(name.as_str(), nodes, from, to));
        }
    }
    Ok(rules)
}

/// Gives the place of the pattern's root. `bound` is a variable that stands for an earlier node.
fn append<L: Language>(pattern: &PatternAst<L>, bound: Option<(Var, u32)>, nodes: &mut Nodes, ops: &mut Ops<L>) -> u32 {
    let mut places = Vec::with_capacity(pattern.len());
    for node in pattern.iter() {
        let place = match (node, bound) {
            (ENodeOrVar::Var(variable), Some((bound, place))) if *variable == bound => place,
            (ENodeOrVar::Var(variable), _) => nodes.variable(variable.to_string()),
            (ENodeOrVar::ENode(node), _) => {
                nodes.op(ops.id(node), node.children().iter().map(|child| places[usize::from(*child)]))
            }
        };
        places.push(place);
    }
    places[usize::from(pattern.root())]
}
