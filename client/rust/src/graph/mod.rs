//! Resident directed graphs, and searches on them. Self loops and parallel edges are legal.

mod columns;
mod contents;
mod node_set;
mod searches;

pub use columns::*;
pub use contents::*;
pub use node_set::*;
pub use searches::*;

handle! {
    /// A handle of a graph.
    GraphHandle, graph
}
