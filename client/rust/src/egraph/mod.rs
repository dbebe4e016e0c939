//! Resident e-graphs. A class id stays valid after its class is merged, and stands for the representative.
//!
//! [`saturation`](crate::saturation), [`search`](crate::search) and [`extraction`](crate::extraction) have the other
//! calls on them.

mod changes;
mod columns;
mod queries;

pub use changes::*;
pub use columns::*;
pub use queries::*;

handle! {
    /// A handle of an e-graph.
    EGraphHandle, egraph
}
