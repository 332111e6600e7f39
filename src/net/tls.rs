//! Whom we trust, and the key log. Certificates are always verified.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, KeyLog, RootCertStore};
use rustls_platform_verifier::Verifier;

use crate::sys::lang::tell;
use crate::sys::{self, encoding, files};

#[derive(Clone, Debug, Default)]
pub struct TlsOptions {
    /// Trusted beside the system's roots.
    pub extra_roots: Vec<CertificateDer<'static>>,
    /// Trusts `extra_roots` alone.
    pub skips_system_roots: bool,
    pub key_log: Option<Arc<KeyLogFile>>,
}

/// Session keys in the NSS format, which Wireshark reads.
#[derive(Debug)]
pub struct KeyLogFile(Mutex<File>);

pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

impl TlsOptions {
    pub fn client_config(&self) -> Result<ClientConfig, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let extra_roots = self.extra_roots.iter().cloned();
        let builder = if self.skips_system_roots {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(extra_roots);
            builder.with_root_certificates(roots)
        } else {
            // On Windows extra roots need a chain engine of their own, which Wine cannot make.
            let verifier = if self.extra_roots.is_empty() {
                Verifier::new(provider())
            } else {
                Verifier::new_with_extra_roots(extra_roots, provider())
            };
            // rustls calls every verifier but its own dangerous. This one is the system's.
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier?))
        };
        let mut config = builder.with_no_client_auth();
        if let Some(key_log) = &self.key_log {
            config.key_log = key_log.clone();
        }
        Ok(config)
    }
}

/// Reads the certificates in a PEM file, or the one in a DER file.
pub fn read_certificates(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let bytes = files::read(path)?;
    // These bytes begin a DER certificate, the form that Windows exports by default.
    if bytes.starts_with(&[0x30, 0x82]) {
        return Ok(vec![bytes.into()]);
    }
    let pem = encoding::decode(&bytes).unwrap_or_default();
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            tell!(
                "it holds no certificate; expected PEM text with `-----BEGIN CERTIFICATE-----`",
                "no contiene ningún certificado; se espera texto PEM con `-----BEGIN CERTIFICATE-----`"
            ),
        )),
    }
}

impl KeyLogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        files::open_private_append(path).map(|file| Self(Mutex::new(file)))
    }
}

impl KeyLog for KeyLogFile {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let line = format!("{label} {} {}\n", hex(client_random), hex(secret));
        // A handshake must not fail because the disk is full.
        let _ = sys::lock(&self.0).write_all(line.as_bytes());
    }
}
