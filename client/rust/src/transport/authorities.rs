//! The system's certificate authorities, as docs/sdks.md defines them. On Linux, tonic's native roots would add the
//! system's folders to its bundle, and look for that in other places.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tonic::transport::{Certificate, ClientTlsConfig};

use super::credentials::read;
use crate::{Error, Result};

const BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

pub(super) fn trusting_system(config: ClientTlsConfig) -> Result<ClientTlsConfig> {
    let [file, folders] =
        ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| env::var_os(name).filter(|value| !value.is_empty()));
    let (place, texts) = if file.is_some() || folders.is_some() {
        let named = file.map(|file| read(file.as_ref(), "the file that SSL_CERT_FILE names")).transpose()?;
        let within = folders.iter().flat_map(env::split_paths).flat_map(texts_in);
        ("what SSL_CERT_FILE and SSL_CERT_DIR name", named.into_iter().chain(within).collect())
    } else if cfg!(any(target_os = "macos", windows)) {
        return Ok(config.with_native_roots());
    } else {
        match BUNDLES.into_iter().find(|path| Path::new(path).exists()) {
            Some(bundle) => (bundle, vec![read(bundle.as_ref(), bundle)?]),
            None => ("the system's usual files", Vec::new()),
        }
    };
    let certificates: String = texts.iter().flat_map(|text| certificates_in(text)).collect();
    if certificates.is_empty() {
        return Err(Error::invalid(format!(
            "no TLS authority can be read from {place}; set SSL_CERT_FILE, or give a file of authorities"
        )));
    }
    Ok(config.ca_certificate(Certificate::from_pem(certificates)))
}

/// What cannot be read there has no authority.
fn texts_in(folder: PathBuf) -> impl Iterator<Item = String> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.is_file()).filter_map(|path| fs::read_to_string(path).ok())
}

/// In PEM form, without whatever else the text holds.
fn certificates_in(text: &str) -> impl Iterator<Item = String> {
    let bodies = text.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END));
    bodies.map(|(body, _)| format!("{BEGIN}{body}{END}\n"))
}
