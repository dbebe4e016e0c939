//! What the conformance suite cannot see. `tools/sdk/rust test` names the daemon.

mod support;

mod batches;
mod calls;
mod configuration;
mod facts;
#[cfg(feature = "egg")]
mod from_egg;
mod malformed_replies;
mod programs;
#[cfg(feature = "egraph-serialize")]
mod serialized;
mod transfers;
