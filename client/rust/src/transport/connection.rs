use std::net::IpAddr;
use std::time::Duration;

use http::uri::Authority;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Channel, Endpoint};

use super::credentials;
use super::runtime::Runtime;
use super::split::PART_BYTES;
use crate::error::root_cause;
use crate::{Config, Error, Result};

const FRAME_BYTES: u32 = 2 * PART_BYTES as u32;
const STREAM_WINDOW_BYTES: u32 = 8 * PART_BYTES as u32;
/// Never the limit, so that calls which are not being read hold up no others.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
/// Twice the daemon's limit, so that jitter never makes a ping early.
const KEEPALIVE: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Connection {
    pub address: String,
    pub channel: Channel,
    pub authorization: Option<AsciiMetadataValue>,
    pub runtime: Runtime,
}

impl Connection {
    pub fn open(config: &Config) -> Result<Self> {
        let address = config.address.as_str();
        let socket = address.strip_prefix("unix:");
        let authority = match socket {
            Some("") => None,
            Some(_) => Some(Authority::from_static("localhost")),
            None => address.parse::<Authority>().ok().filter(is_host_and_port),
        }
        .ok_or_else(|| Error::invalid(format!("the address {address:?} is neither HOST:PORT nor unix:PATH")))?;
        let host = authority.host().trim_matches(['[', ']']);

        let authorization = credentials::authorization(config)?;
        if authorization.is_some() && config.tls.is_none() && !config.insecure && !is_loopback(host) {
            return Err(Error::invalid(format!(
                "{address} is beyond loopback, and the token would travel in plaintext; use TLS, or allow it as insecure"
            )));
        }

        let refuse = |cause: tonic::transport::Error| {
            Error::invalid(format!("cannot set up a connection to {address}: {}", root_cause(&cause)))
        };
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        let mut endpoint = Endpoint::from_shared(format!("{scheme}://{authority}"))
            .map_err(refuse)?
            .max_frame_size(FRAME_BYTES)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .http2_keep_alive_interval(KEEPALIVE)
            .connect_timeout(CONNECT_TIMEOUT);
        if let Some(tls) = &config.tls {
            endpoint = endpoint.tls_config(credentials::tls_config(tls, host)?).map_err(refuse)?;
        }

        let runtime = Runtime::current_or_private()?;
        let channel = {
            let _within = runtime.handle.enter();
            match socket {
                Some(path) => over_unix_socket(&endpoint, path.to_owned())?,
                None => endpoint.connect_lazy(),
            }
        };
        Ok(Self { address: address.to_owned(), channel, authorization, runtime })
    }
}

fn is_host_and_port(authority: &Authority) -> bool {
    !authority.host().is_empty() && authority.port().is_some() && !authority.as_str().contains('@')
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|number| number.is_loopback())
}

// tonic's own connector for sockets takes no TLS.
#[cfg(unix)]
fn over_unix_socket(endpoint: &Endpoint, path: String) -> Result<Channel> {
    Ok(endpoint.connect_with_connector_lazy(tower::service_fn(move |_| {
        let connecting = tokio::net::UnixStream::connect(path.clone());
        async { connecting.await.map(hyper_util::rt::TokioIo::new) }
    })))
}

#[cfg(not(unix))]
fn over_unix_socket(_: &Endpoint, _: String) -> Result<Channel> {
    Err(Error::invalid("this system has no Unix sockets"))
}
