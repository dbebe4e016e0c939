//! The messages of the protos, and of gRPC's health service.

use prost::Message;

pub(crate) use generated::*;

#[allow(dead_code, clippy::all)]
#[rustfmt::skip]
#[path = "generated/knaster.v1.rs"]
mod generated;

/// The request of gRPC's standard health service, about the whole daemon.
#[derive(Message)]
pub(crate) struct HealthCheck {}

#[derive(Message)]
pub(crate) struct Health {
    #[prost(int32, tag = "1")]
    status: i32,
}

impl Health {
    pub fn is_serving(&self) -> bool {
        self.status == 1
    }
}
