use std::collections::HashMap;

use egg::{Id, Language, RecExpr};

use crate::extraction::TermDag;
use crate::{Error, Result};

/// Numbers the ops of a language. An op is a node without its children, so the spelling of nodes does not matter.
pub(super) struct Ops<L> {
    numbers: HashMap<L, u32>,
    pub nodes: Vec<L>,
}

impl<L: Language> Ops<L> {
    pub fn new() -> Self {
        Self { numbers: HashMap::new(), nodes: Vec::new() }
    }

    pub fn number(&mut self, node: &L) -> u32 {
        *self.numbers.entry(node.clone().map_children(|_| Id::from(0))).or_insert_with_key(|op| {
            self.nodes.push(op.clone());
            (self.nodes.len() - 1) as u32
        })
    }

    /// The nodes of the DAG, with children that are places among them.
    pub fn nodes_of(&self, terms: &TermDag) -> Result<Vec<L>> {
        let ops = terms.op.numbers().unwrap_or_default();
        let rebuild = |(place, (op, children)): (usize, (&u32, &[u32]))| {
            let mut node = self.nodes.get(*op as usize)?.clone();
            if node.len() != children.len() || children.iter().any(|child| *child as usize >= place) {
                return None;
            }
            node.children_mut().iter_mut().zip(children).for_each(|(slot, child)| *slot = Id::from(*child as usize));
            Some(node)
        };
        let nodes: Option<_> = ops.iter().zip(terms.iter_children()).enumerate().map(rebuild).collect();
        nodes.ok_or_else(|| Error::malformed_reply("a term has a node that the language lacks"))
    }
}

pub(super) fn expression_at<L: Language>(nodes: &[L], root: Option<u32>) -> Option<RecExpr<L>> {
    Some(nodes.get(root? as usize)?.build_recexpr(|child| nodes[usize::from(child)].clone()))
}
