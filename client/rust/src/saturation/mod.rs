//! Rules on e-graphs, as egglog text or as [lists of nodes](crate::rules).

#[macro_use]
mod options;
mod batch;
mod egglog;
mod plans;
mod reports;
mod saturate;

pub use batch::*;
pub use egglog::*;
pub use options::*;
pub use plans::*;
pub use reports::*;
pub use saturate::*;
