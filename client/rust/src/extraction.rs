//! The cheapest terms of an e-graph.

use crate::convert::{FromWire, IntoWire};
use crate::egraph::{EGraph, EGraphHandle};
use crate::image::{ImageInfo, Statistics};
use crate::{Client, Ids, Result, pb};

impl Client {
    /// Extracts from an e-graph that lasts for this call alone.
    pub fn extract(&self, egraph: EGraph) -> Extract<'static> {
        Extract::new(self, request!(ExtractRequest { egraph: egraph }))
    }
}

impl EGraphHandle {
    /// The cheapest term of each root. It changes nothing, and needs no closure under congruence.
    pub fn extract(&self) -> Extract<'static> {
        Extract::new(&self.client, request!(ExtractRequest { name: self.name() }))
    }
}

call! {
    /// See [`EGraphHandle::extract`].
    Extract(ExtractRequest) -> Extracted
}

setters! {
    Extract {
        /// The cost model, and what to give.
        options: ExtractionOptions,
    } into {
        /// By default the e-graph's own, which include egglog's globals.
        roots: Ids,
    }
}

by_name_option!(Extract);

enumeration! {
    /// What a term costs.
    CostModel into CostModel {
        /// A subterm counts each time that it occurs. The result is optimal.
        #[default]
        Tree = Tree,
        /// Each chosen class counts once, for all roots together. The result is a heuristic's.
        Dag = Dag,
    }
}

/// An op by name or by number. Either converts to it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpId {
    /// One of the e-graph's `op_names`, or a table or a primitive of egglog.
    Name(String),
    /// As in its rows.
    Number(u32),
}

impl From<&str> for OpId {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for OpId {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl From<u32> for OpId {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

/// How to extract. The default gives the cheapest tree of each root.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct ExtractionOptions(pb::ExtractionOptions);

impl ExtractionOptions {
    /// Trees or DAGs.
    pub fn model(mut self, model: CostModel) -> Self {
        self.0.model = model.into_wire();
        self
    }

    /// The cost of every row of an op: not negative, and infinite to rule it out. Any other row costs what egglog
    /// declared for its op, or else its uploaded cost, or else 1.
    pub fn op_cost(mut self, op: impl Into<OpId>, cost: f64) -> Self {
        let op = match op.into() {
            OpId::Name(name) => pb::op_cost::Op::Name(name),
            OpId::Number(number) => pb::op_cost::Op::Number(number),
        };
        self.0.op_costs.push(pb::OpCost { op: Some(op), cost });
        self
    }

    /// Up to this many terms for each root, cheapest first, one for each of its rows. Only for trees.
    pub fn variants(mut self, variants: u64) -> Self {
        self.0.variants = variants;
        self
    }

    /// Gives only the costs.
    pub fn omit_terms(mut self, omit_terms: bool) -> Self {
        self.0.omit_terms = omit_terms;
        self
    }
}

impl IntoWire<Option<pb::ExtractionOptions>> for ExtractionOptions {
    fn into_wire(self) -> Option<pb::ExtractionOptions> {
        Some(self.0)
    }
}

record! {
    /// What [`EGraphHandle::extract`] gives.
    Extracted from ExtractResponse {
        /// Costs and terms.
        extraction: Extraction,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

/// The costs and terms of some roots.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Extraction {
    /// As the call listed them, or the representatives of the e-graph's own.
    pub roots: Ids,
    /// One for each root, or with variants for each term. A root without a term costs infinity, and has no variants.
    pub costs: Vec<f64>,
    /// For each cost, its node in `terms`.
    pub nodes: Vec<Option<u32>>,
    /// With variants: how many each root has.
    pub variant_counts: Vec<u32>,
    /// The sum of the roots' tree costs, or the cost of the whole DAG, without the roots that have no term.
    pub total_cost: f64,
    /// All chosen terms.
    pub terms: TermDag,
}

impl FromWire<pb::Extraction> for Extraction {
    fn from_wire(wire: pb::Extraction) -> Result<Self> {
        let nodes = Vec::<u32>::from_wire(wire.nodes)?;
        Ok(Self {
            roots: Ids::from_wire(wire.roots)?,
            costs: if wire.cost_values.is_empty() { Vec::from_wire(wire.costs)? } else { wire.cost_values },
            nodes: nodes.into_iter().map(|node| (node != u32::MAX).then_some(node)).collect(),
            variant_counts: Vec::from_wire(wire.variant_counts)?,
            total_cost: wire.total_cost,
            terms: TermDag::from_wire(wire.terms)?,
        })
    }
}

as_field!(from Extraction, pb::Extraction);

record! {
    /// Terms that share their subterms. Nodes are numbered from 0, and children come before their parents.
    TermDag from TermDag {
        /// Of each node.
        eclass: Ids,
        /// Of each node. For a literal `u32::MAX`, or as a name its text.
        op: Ids,
        /// Of each node.
        children_len: Vec<u32>,
        /// Nodes, back to back.
        children: Vec<u32>,
        /// The chosen rows, if the call asked for names and the image's rows have them.
        row_names: Vec<String>,
        /// The nodes that are literals, in order.
        literal_nodes: Vec<u32>,
        /// The text of each, as egglog prints it.
        literals: Vec<String>,
    }
}

impl TermDag {
    /// The children of each node in turn.
    pub fn iter_children(&self) -> impl Iterator<Item = &[u32]> {
        let mut rest = self.children.as_slice();
        self.children_len.iter().map_while(move |length| rest.split_off(..*length as usize))
    }
}
