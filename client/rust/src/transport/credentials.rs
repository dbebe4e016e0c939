//! Tokens and certificates. No message here repeats a secret, or a path, since a secret is easily given in its place.

use std::path::Path;

use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use super::authorities::trusting_system;
use crate::{Config, Error, Result, Tls};

/// The value of the `authorization` header.
pub(super) fn authorization(config: &Config) -> Result<Option<AsciiMetadataValue>> {
    let (text, fault) = match (&config.token_file, &config.token) {
        (Some(path), _) => (read(path, "the token file")?, "the token file must hold one token and nothing else"),
        (None, Some(token)) => (token.clone(), "the token is malformed"),
        (None, None) => return Ok(None),
    };
    let token = text.trim();
    let well_formed = (16..=4096).contains(&token.len())
        && token.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._~+/=".contains(letter));
    match AsciiMetadataValue::try_from(format!("Bearer {token}")) {
        Ok(mut header) if well_formed => {
            header.set_sensitive(true);
            Ok(Some(header))
        }
        _ => Err(Error::invalid(format!("{fault}: a token is 16 to 4096 letters, digits and characters of -._~+/="))),
    }
}

pub(super) fn tls_config(tls: &Tls, host: &str) -> Result<ClientTlsConfig> {
    let config = ClientTlsConfig::new().domain_name(tls.server_name.as_deref().unwrap_or(host));
    let config = match &tls.ca_file {
        Some(path) => {
            config.ca_certificate(Certificate::from_pem(read_pem(path, "the file of TLS authorities", "CERTIFICATE")?))
        }
        None => trusting_system(config)?,
    };
    match (&tls.cert_file, &tls.key_file) {
        (Some(cert), Some(key)) => Ok(config.identity(Identity::from_pem(
            read_pem(cert, "the client certificate's file", "CERTIFICATE")?,
            read_pem(key, "the client key's file", "PRIVATE KEY")?,
        ))),
        (None, None) => Ok(config),
        _ => Err(Error::invalid("a client certificate and its key go together; give both files")),
    }
}

fn read_pem(path: &Path, what: &str, kind: &str) -> Result<String> {
    let text = read(path, what)?;
    if !text.contains(&format!("{kind}-----")) || text.contains("ENCRYPTED") {
        return Err(Error::invalid(format!("{what} holds no unencrypted {} in PEM form", kind.to_lowercase())));
    }
    Ok(text)
}

pub(super) fn read(path: &Path, what: &str) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::invalid(format!("cannot read {what}: {cause}")))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
