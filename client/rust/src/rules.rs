//! Terms, patterns and rules, as lists of nodes in which a node is known by its place.
//!
//! ```
//! use knaster::rules::{Nodes, Rule};
//!
//! let mut nodes = Nodes::default();
//! let (x, y) = (nodes.variable("x"), nodes.variable("y"));
//! let (from, to) = (nodes.op("+", [x, y]), nodes.op("+", [y, x]));
//! let commute = Rule::rewrite("commute", nodes, from, to);
//! assert_eq!(commute.unions, [(2, 3)]);
//! ```

use crate::convert::IntoWire;
use crate::extraction::OpId;
use crate::pb;
use crate::pb::term_node::Kind;

/// A node of a term or a pattern. Where egglog has declared nothing, a literal is the op that is spelled like it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Node {
    /// An op and its children, which are earlier nodes.
    Op(OpId, Vec<u32>),
    /// Nodes with one name are one variable. The name of an egglog global stands for its value.
    Variable(String),
    /// A literal.
    I64(i64),
    /// A literal.
    F64(f64),
    /// A literal.
    Bool(bool),
    /// A literal.
    String(String),
}

impl IntoWire<pb::TermNode> for Node {
    fn into_wire(self) -> pb::TermNode {
        let (kind, children) = match self {
            Self::Op(OpId::Name(name), children) => (Kind::Op(name), children),
            Self::Op(OpId::Number(number), children) => (Kind::OpNumber(number), children),
            Self::Variable(name) => (Kind::Variable(name), Vec::new()),
            Self::I64(value) => (Kind::I64(value), Vec::new()),
            Self::F64(value) => (Kind::F64(value), Vec::new()),
            Self::Bool(value) => (Kind::Boolean(value), Vec::new()),
            Self::String(text) => (Kind::Text(text), Vec::new()),
        };
        pb::TermNode { kind: Some(kind), children }
    }
}

/// A list of nodes. Each method appends one, and gives its place.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Nodes(pub Vec<Node>);

impl Nodes {
    /// Any node.
    ///
    /// # Panics
    ///
    /// Past 2<sup>32</sup> nodes.
    pub fn push(&mut self, node: Node) -> u32 {
        let place = self.0.len().try_into().expect("a list has at most 2^32 nodes");
        self.0.push(node);
        place
    }

    /// An op over earlier nodes.
    pub fn op(&mut self, op: impl Into<OpId>, children: impl IntoIterator<Item = u32>) -> u32 {
        self.push(Node::Op(op.into(), children.into_iter().collect()))
    }

    /// A variable.
    pub fn variable(&mut self, name: impl Into<String>) -> u32 {
        self.push(Node::Variable(name.into()))
    }
}

impl IntoWire<Vec<pb::TermNode>> for Nodes {
    fn into_wire(self) -> Vec<pb::TermNode> {
        self.0.into_wire()
    }
}

impl IntoWire<pb::NodePair> for (u32, u32) {
    fn into_wire(self) -> pb::NodePair {
        pb::NodePair { left: self.0, right: self.1 }
    }
}

record! {
    /// Terms to add to an e-graph.
    #[derive(Default)]
    Terms into Terms {
        /// What the other fields refer to.
        nodes: Nodes,
        /// These are added, and become the e-graph's next roots.
        roots: Vec<u32>,
        /// These are added and united.
        unions: Vec<(u32, u32)>,
    }
}

impl Terms {
    /// Terms without unions.
    pub fn new(nodes: Nodes, roots: impl Into<Vec<u32>>) -> Self {
        Self { nodes, roots: roots.into(), unions: Vec::new() }
    }
}

record! {
    /// A match gives each variable a value for which all of this holds.
    #[derive(Default)]
    Query into Query {
        /// The e-graph has these terms.
        terms: Vec<u32>,
        /// It has both terms of each pair, in one class.
        equal: Vec<(u32, u32)>,
        /// It has both, in different classes.
        different: Vec<(u32, u32)>,
    }
}

record! {
    /// What a search or a goal looks for.
    #[derive(Default)]
    Pattern into Pattern {
        /// What the query refers to.
        nodes: Nodes,
        /// What must hold.
        query: Query,
    }
}

impl Pattern {
    /// Matches where the e-graph has these terms.
    pub fn new(nodes: Nodes, terms: impl Into<Vec<u32>>) -> Self {
        Self { nodes, query: Query { terms: terms.into(), ..Query::default() } }
    }
}

record! {
    /// A query, and what to do for each of its matches.
    #[derive(Default)]
    Rule into Rule {
        /// For progress and messages. By default, its place among the call's rules.
        name: String,
        /// What the other fields refer to.
        nodes: Nodes,
        /// What must hold.
        query: Query,
        /// These terms are added.
        additions: Vec<u32>,
        /// The terms of each pair are added and united.
        unions: Vec<(u32, u32)>,
        /// These rows are subsumed.
        subsumptions: Vec<u32>,
        /// The function's row on the left of each pair is set to the value on the right.
        sets: Vec<(u32, u32)>,
        /// These rows are deleted.
        deletions: Vec<u32>,
    }
}

impl Rule {
    /// Unites each match of the node `from` with the node `to`.
    pub fn rewrite(name: impl Into<String>, nodes: Nodes, from: u32, to: u32) -> Self {
        let Pattern { nodes, query } = Pattern::new(nodes, [from]);
        Self { name: name.into(), nodes, query, unions: vec![(from, to)], ..Self::default() }
    }
}
