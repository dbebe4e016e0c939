//! Interprocedural dataflow: IFDS problems, and exploded supergraphs.

mod explode;
mod problem;
mod solve;

pub use explode::*;
pub use problem::*;
pub use solve::*;

handle! {
    /// A handle of a dataflow problem.
    ProblemHandle, problem
}
