//! Saturates an `egg::EGraph` in the daemon, and gives back `RecExpr`s. See [From egg](crate#from-egg).

mod ops;
mod purity;
mod rewrites;
mod runner;

pub use runner::{Outcome, Run, Runner};
