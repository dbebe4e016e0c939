//! Saturates an `egg::EGraph` in the daemon, and gives back `RecExpr`s. See [From egg](crate#from-egg).

mod batch;
mod ops;
mod purity;
mod rewrites;
mod runner;

pub use batch::{BatchOutcome, Optimized, RunBatch};
pub use runner::{Outcome, Run, Runner};
