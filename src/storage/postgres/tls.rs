//! TLS to PostgreSQL, with libpq's two levels of trust.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
    WantsVerifier,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::model::{Error, Result};

/// Checks the server's name and certificate against the PEM file `roots`, or the system's.
pub(super) fn verifying(roots: Option<&str>) -> Result<MakeRustlsConnect> {
    let certificates = match roots.filter(|roots| *roots != "system") {
        Some(file) => {
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(failed)?
        }
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut trusted = RootCertStore::empty();
    if trusted.add_parsable_certificates(certificates).0 == 0 {
        return Err(failed("there is no root certificate"));
    }
    Ok(MakeRustlsConnect::new(builder()?.with_root_certificates(trusted).with_no_client_auth()))
}

/// Hides the traffic, and takes any server for the right one.
pub(super) fn encrypting() -> Result<MakeRustlsConnect> {
    let anyone = Anyone(provider().signature_verification_algorithms);
    let config = builder()?.dangerous().with_custom_certificate_verifier(Arc::new(anyone));
    Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build"
)]
pub(super) fn provider() -> CryptoProvider {
    crypto::ring::default_provider()
}

fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    let provider = Arc::new(provider());
    ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(failed)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot set up TLS: {cause}; check `sslrootcert`"))
}

#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        crypto::verify_tls12_signature(message, by, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        crypto::verify_tls13_signature(message, by, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
