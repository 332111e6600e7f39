//! Connects as `sslmode=prefer` asks. Once a database has offered TLS, it is never spoken to without.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use deadpool_postgres::{ConfigConnectImpl, Connect};
use futures_util::future::BoxFuture;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::net::tls::provider;

pub struct PreferTls {
    inner: ConfigConnectImpl<MakeRustlsConnect>,
    verifier: Arc<AnyCertificate>,
}

/// Takes any certificate, as libpq's `prefer` does. That stops eavesdropping, but not an impostor.
#[derive(Debug)]
struct AnyCertificate {
    algorithms: WebPkiSupportedAlgorithms,
    tls_was_offered: AtomicBool,
}

impl PreferTls {
    pub fn new() -> Result<Self, rustls::Error> {
        let algorithms = provider().signature_verification_algorithms;
        let verifier = Arc::new(AnyCertificate { algorithms, tls_was_offered: false.into() });
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let config = builder.dangerous().with_custom_certificate_verifier(verifier.clone()).with_no_client_auth();
        Ok(Self { inner: ConfigConnectImpl { tls: MakeRustlsConnect::new(config) }, verifier })
    }
}

impl Connect for PreferTls {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let mut config = config.clone();
        if self.verifier.tls_was_offered.load(Relaxed) {
            config.ssl_mode(SslMode::Require);
        }
        self.inner.connect(&config)
    }
}

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        unless_unreadable(certificate, verify_tls12_signature(message, certificate, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        unless_unreadable(certificate, verify_tls13_signature(message, certificate, signature, &self.algorithms))
    }

    /// rustls asks this to write its first message, which it does only once the database has offered TLS.
    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.tls_was_offered.store(true, Relaxed);
        self.algorithms.supported_schemes()
    }
}

/// rustls cannot read a certificate of X.509 version 1, which `openssl x509 -req` has long made and libpq takes.
fn unless_unreadable(
    certificate: &CertificateDer<'_>,
    verdict: Result<HandshakeSignatureValid, rustls::Error>,
) -> Result<HandshakeSignatureValid, rustls::Error> {
    if ParsedCertificate::try_from(certificate).is_err() { Ok(HandshakeSignatureValid::assertion()) } else { verdict }
}
