//! Connects with TLS as `sslmode` asks. Once a database has offered TLS, it is never spoken to without.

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
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres::{Client, Config, Error, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::net::tls::provider;

pub struct Connector(ConfigConnectImpl<Watching<MakeRustlsConnect>>);

/// Notes that a handshake begins, which it does only when the database has offered TLS.
#[derive(Clone)]
struct Watching<T> {
    inner: T,
    was_offered: Arc<AtomicBool>,
}

/// Takes any certificate, as libpq's `prefer` does. That keeps out those who listen, but not an impostor.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

pub fn unverified_config() -> Result<ClientConfig, rustls::Error> {
    let verifier = Arc::new(AnyCertificate(provider().signature_verification_algorithms));
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

impl Connector {
    pub fn new(tls: ClientConfig) -> Self {
        Self(ConfigConnectImpl { tls: Watching { inner: MakeRustlsConnect::new(tls), was_offered: Arc::default() } })
    }
}

impl Connect for Connector {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let mut config = config.clone();
        if self.0.tls.was_offered.load(Relaxed) {
            config.ssl_mode(SslMode::Require);
        }
        self.0.connect(&config)
    }
}

impl<T: MakeTlsConnect<Socket>> MakeTlsConnect<Socket> for Watching<T> {
    type Stream = T::Stream;
    type TlsConnect = Watching<T::TlsConnect>;
    type Error = T::Error;

    fn make_tls_connect(&mut self, domain: &str) -> Result<Self::TlsConnect, Self::Error> {
        Ok(Watching { inner: self.inner.make_tls_connect(domain)?, was_offered: self.was_offered.clone() })
    }
}

impl<T: TlsConnect<Socket>> TlsConnect<Socket> for Watching<T> {
    type Stream = T::Stream;
    type Error = T::Error;
    type Future = T::Future;

    fn connect(self, stream: Socket) -> Self::Future {
        self.was_offered.store(true, Relaxed);
        self.inner.connect(stream)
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
        unless_unreadable(certificate, verify_tls12_signature(message, certificate, signature, &self.0))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        unless_unreadable(certificate, verify_tls13_signature(message, certificate, signature, &self.0))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

/// rustls cannot read a certificate of X.509 version 1, which `openssl x509 -req` has long made and libpq takes.
fn unless_unreadable(
    certificate: &CertificateDer<'_>,
    verdict: Result<HandshakeSignatureValid, rustls::Error>,
) -> Result<HandshakeSignatureValid, rustls::Error> {
    if ParsedCertificate::try_from(certificate).is_err() { Ok(HandshakeSignatureValid::assertion()) } else { verdict }
}
