#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(target_endian = "big")]
compile_error!("columns travel as they lie in memory, which must be little-endian");

#[macro_use]
mod call;
#[macro_use]
mod convert;
#[macro_use]
pub mod image;

pub mod buffer;
pub mod daemon;
pub mod dataflow;
pub mod dispatch;
#[cfg(feature = "egg")]
pub mod egg;
pub mod egraph;
pub mod extraction;
pub mod facts;
pub mod graph;
pub mod program;
pub mod regions;
pub mod rules;
pub mod saturation;
pub mod search;

mod client;
mod config;
#[cfg(feature = "egraph-serialize")]
mod egraph_json;
mod error;
mod ids;
mod pb;
#[cfg(feature = "egraph-serialize")]
mod serialized;
mod transport;

pub use bytes::Bytes;

pub use call::{Cancellation, Progress};
pub use client::Client;
pub use config::{Config, Tls};
pub use error::{Error, ErrorKind, Result};
pub use ids::Ids;
