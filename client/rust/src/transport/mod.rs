//! How one logical message travels each way.

mod authorities;
mod codec;
mod connection;
mod credentials;
mod exchange;
mod fields;
mod join;
mod runtime;
mod split;

pub(crate) use connection::Connection;
pub(crate) use exchange::exchange;
pub(crate) use fields::Method;
