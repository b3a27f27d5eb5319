//! TLS to PostgreSQL, with libpq's levels of trust and client certificates.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::model::{Error, Result};

/// What is checked of the server's certificate.
pub(super) enum ServerCheck {
    /// Nothing. The traffic is hidden, but any server passes for the right one.
    None,
    /// That an authority in this PEM file signed it.
    Authority(String),
    /// That, and that it has the host's name. Without a file, the authorities are the system's.
    Name(Option<String>),
}

/// `certificate` and `key` are the client's PEM files. The key may be in the certificate's file.
pub(super) fn connector(
    check: ServerCheck,
    certificate: Option<&str>,
    key: Option<&str>,
) -> Result<MakeRustlsConnect> {
    let builder = ClientConfig::builder_with_provider(Arc::new(provider()))
        .with_safe_default_protocol_versions()
        .map_err(|cause| failed("sslmode", cause))?;
    let any_name = |roots| {
        Arc::new(AnyName { roots, algorithms: provider().signature_verification_algorithms })
    };
    let builder = match check {
        ServerCheck::None => builder.dangerous().with_custom_certificate_verifier(any_name(None)),
        ServerCheck::Authority(file) => builder
            .dangerous()
            .with_custom_certificate_verifier(any_name(Some(roots(Some(&file))?))),
        ServerCheck::Name(file) => builder.with_root_certificates(roots(file.as_deref())?),
    };
    let config = match (certificate, key) {
        (None, None) => builder.with_no_client_auth(),
        (None, Some(_)) => return Err(failed("sslcert", "a key needs its certificate")),
        (Some(certificate), key) => {
            let identity = client_identity(certificate, key.unwrap_or(certificate))?;
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
    };
    Ok(MakeRustlsConnect::new(config))
}

fn roots(file: Option<&str>) -> Result<RootCertStore> {
    let certificates = match file {
        Some(file) => certificates_in(file, "sslrootcert")?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut trusted = RootCertStore::empty();
    if trusted.add_parsable_certificates(certificates).0 == 0 {
        return Err(failed("sslrootcert", "there is no root certificate"));
    }
    Ok(trusted)
}

/// The certificate is left for the server to parse. rustls would refuse X.509 version 1, which
/// `openssl x509 -req` makes and PostgreSQL accepts.
fn client_identity(certificate: &str, key: &str) -> Result<CertifiedKey> {
    let chain = certificates_in(certificate, "sslcert")?;
    // The parser's message could quote a line of the key.
    let key = PrivateKeyDer::from_pem_file(key)
        .map_err(|_| failed("sslkey", "no unencrypted PEM key can be read"))?;
    let key = provider().key_provider.load_private_key(key);
    Ok(CertifiedKey::new(chain, key.map_err(|cause| failed("sslkey", cause))?))
}

fn certificates_in(file: &str, parameter: &str) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(failed(parameter, "there is no certificate")),
        found => found.map_err(|cause| failed(parameter, cause)),
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build"
)]
pub(super) fn provider() -> CryptoProvider {
    crypto::ring::default_provider()
}

fn failed(parameter: &str, cause: impl Display) -> Error {
    Error::invalid(format!("cannot set up TLS: {cause}; check `{parameter}`"))
}

/// Accepts a certificate for any name: one that `roots` signed, or without them any at all.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        crypto::verify_tls12_signature(message, by, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        crypto::verify_tls13_signature(message, by, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
