use std::fmt;
use std::path::PathBuf;

/// Where a daemon is, and how to talk to it. An address converts to one.
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) address: String,
    pub(crate) workspace: String,
    pub(crate) device: String,
    pub(crate) token: Option<String>,
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) tls: Option<Tls>,
    pub(crate) insecure: bool,
    pub(crate) attempts: u32,
}

/// By default, TLS trusts the system's authorities and shows no certificate.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Tls {
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) cert_file: Option<PathBuf>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) server_name: Option<String>,
}

impl Config {
    /// The address is `HOST:PORT` or `unix:PATH`. No variable of the environment counts.
    pub fn new(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            workspace: String::new(),
            device: String::new(),
            token: None,
            token_file: None,
            tls: None,
            insecure: false,
            attempts: 5,
        }
    }

    /// Reads `KNASTER_SERVER` and the other variables of the `knaster` command.
    pub fn from_env() -> Self {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let text = |name: &str| variable(name).map(|value| value.to_string_lossy().into_owned());
        let path = |name: &str| variable(name).map(PathBuf::from);
        let tls = Tls {
            ca_file: path("KNASTER_TLS_CA"),
            cert_file: path("KNASTER_TLS_CERT"),
            key_file: path("KNASTER_TLS_KEY"),
            server_name: text("KNASTER_TLS_SERVER_NAME"),
        };
        // Only a plain no means plaintext.
        let tls_asked = text("KNASTER_TLS")
            .is_some_and(|answer| !["0", "f", "false", "n", "no"].contains(&answer.to_lowercase().as_str()));
        Self {
            workspace: text("KNASTER_WORKSPACE").unwrap_or_default(),
            device: text("KNASTER_DEVICE").unwrap_or_default(),
            token: text("KNASTER_TOKEN"),
            token_file: path("KNASTER_TOKEN_FILE"),
            tls: (tls_asked || tls != Tls::default()).then_some(tls),
            ..text("KNASTER_SERVER").map_or_else(Self::default, Self::new)
        }
    }

    /// Whose images to use; by default `default`.
    pub fn workspace(self, workspace: impl Into<String>) -> Self {
        Self { workspace: workspace.into(), ..self }
    }

    /// `cpu`, `cuda` or `cuda:N`; by default the daemon chooses.
    pub fn device(self, device: impl Into<String>) -> Self {
        Self { device: device.into(), ..self }
    }

    /// A bearer token.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// A file that holds only a token. It comes before [`token`](Self::token).
    pub fn token_file(self, path: impl Into<PathBuf>) -> Self {
        Self { token_file: Some(path.into()), ..self }
    }

    /// Turns TLS on.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Lets a token travel in plaintext beyond loopback.
    pub fn insecure(self, insecure: bool) -> Self {
        Self { insecure, ..self }
    }

    /// How often a call is tried, where that is safe; by default 5.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new("127.0.0.1:7470")
    }
}

impl<Address: AsRef<str>> From<Address> for Config {
    fn from(address: Address) -> Self {
        Self::new(address.as_ref())
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Config")
            .field("address", &self.address)
            .field("workspace", &self.workspace)
            .field("device", &self.device)
            .field("has_token", &(self.token.is_some() || self.token_file.is_some()))
            .field("tls", &self.tls)
            .field("insecure", &self.insecure)
            .field("attempts", &self.attempts)
            .finish()
    }
}

impl Tls {
    /// Trusts only the authorities in this PEM file.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(path.into()), ..self }
    }

    /// A client certificate and its key, as PEM files.
    pub fn identity_files(self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { cert_file: Some(cert.into()), key_file: Some(key.into()), ..self }
    }

    /// The name that the daemon's certificate must have, if not the address's host.
    pub fn server_name(self, name: impl Into<String>) -> Self {
        Self { server_name: Some(name.into()), ..self }
    }
}
