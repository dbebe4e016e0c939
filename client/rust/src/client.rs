use std::fmt;
use std::sync::Arc;

use crate::transport::Connection;
use crate::{Config, Error, Result};

/// The way to a daemon. Clones share one connection, which serves any number of tasks and threads, and comes back by
/// itself after a restart.
#[derive(Clone)]
pub struct Client {
    pub(crate) connection: Arc<Connection>,
    pub(crate) workspace: Arc<str>,
    pub(crate) device: Arc<str>,
    pub(crate) attempts: u32,
}

impl Client {
    /// Reads the files of the configuration, and does not wait for the daemon.
    ///
    /// Within a Tokio runtime the connection runs on that, so the client must not outlive it. Anywhere else the client
    /// starts a thread of its own, which ends with its last clone.
    pub fn connect(config: impl Into<Config>) -> Result<Self> {
        let config = config.into();
        if config.attempts == 0 {
            return Err(Error::invalid("attempts must be at least 1"));
        }
        Ok(Self {
            connection: Arc::new(Connection::open(&config)?),
            workspace: config.workspace.into(),
            device: config.device.into(),
            attempts: config.attempts,
        })
    }

    /// Connects with [`Config::from_env`].
    pub fn from_env() -> Result<Self> {
        Self::connect(Config::from_env())
    }

    /// A client for another workspace, on the same connection.
    #[must_use]
    pub fn in_workspace(&self, workspace: &str) -> Self {
        Self { workspace: workspace.into(), ..self.clone() }
    }

    /// A client whose calls run on `cpu`, `cuda` or `cuda:N`, on the same connection.
    #[must_use]
    pub fn on_device(&self, device: &str) -> Self {
        Self { device: device.into(), ..self.clone() }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("address", &self.connection.address)
            .field("workspace", &self.workspace)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
