use std::collections::HashMap;

use egg::{Id, Language, RecExpr};

use crate::extraction::{OpId, TermDag};
use crate::{Error, Ids, Result};

/// Numbers the ops of a language. An op is a node without its children, so the spelling of nodes does not matter.
pub(super) struct Ops<L> {
    numbers: HashMap<L, u32>,
    pub nodes: Vec<L>,
    by_name: bool,
}

impl<L: Language> Ops<L> {
    pub fn by_number() -> Self {
        Self { numbers: HashMap::new(), nodes: Vec::new(), by_name: false }
    }

    /// Each op is named by its number, for a call that sends no e-graph and so no table of ops.
    pub fn by_name() -> Self {
        Self { by_name: true, ..Self::by_number() }
    }

    pub fn id(&mut self, node: &L) -> OpId {
        let number = self.number(node);
        self.id_of(number)
    }

    pub fn id_of(&self, number: u32) -> OpId {
        if self.by_name { OpId::Name(number.to_string()) } else { OpId::Number(number) }
    }

    pub fn number(&mut self, node: &L) -> u32 {
        *self.numbers.entry(node.clone().map_children(|_| Id::from(0))).or_insert_with_key(|op| {
            self.nodes.push(op.clone());
            (self.nodes.len() - 1) as u32
        })
    }

    /// The nodes of the DAG, with children that are places among them.
    pub fn nodes_of(&self, terms: &TermDag) -> Result<Vec<L>> {
        let number_at = |place: usize| match &terms.op {
            Ids::Numbers(numbers) => numbers.get(place).copied(),
            Ids::Names(names) => names.get(place)?.parse().ok(),
        };
        let rebuild = |(place, children): (usize, &[u32])| {
            let mut node = self.nodes.get(number_at(place)? as usize)?.clone();
            if node.len() != children.len() || children.iter().any(|child| *child as usize >= place) {
                return None;
            }
            node.children_mut().iter_mut().zip(children).for_each(|(slot, child)| *slot = Id::from(*child as usize));
            Some(node)
        };
        let nodes: Option<_> = terms.iter_children().enumerate().map(rebuild).collect();
        nodes.ok_or_else(|| Error::malformed_reply("a term has a node that the language lacks"))
    }
}

pub(super) fn expression_at<L: Language>(nodes: &[L], root: Option<u32>) -> Option<RecExpr<L>> {
    Some(nodes.get(root? as usize)?.build_recexpr(|child| nodes[usize::from(child)].clone()))
}
