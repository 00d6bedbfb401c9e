//! A small cluster may serve the very certificate that its kubeconfig names as the authority. kubectl accepts that, and
//! rustls does not if the certificate is marked as an authority, as `openssl req -x509` marks it.

use std::sync::Arc;

use anyhow::Result;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// A client for such a cluster. None for any other, and behind a proxy.
pub fn client(config: &kube::Config) -> Result<Option<kube::Client>> {
    let host = config.tls_server_name.as_deref().or(config.cluster_url.host()).unwrap_or_default();
    let Ok(name) = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()) else { return Ok(None) };
    let trusted = || config.root_cert.iter().flatten().map(|der| CertificateDer::from(der.clone()));
    let names_server = |certificate: &CertificateDer| {
        ParsedCertificate::try_from(certificate).and_then(|parsed| verify_server_name(&parsed, &name)).is_ok()
    };
    let own: Vec<_> = trusted().filter(names_server).collect();
    if own.is_empty() || config.accept_invalid_certs || config.proxy_url.is_some() {
        return Ok(None);
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted());
    let mut tls = config.rustls_client_config()?;
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(tls.crypto_provider())).build()?;
    tls.dangerous().set_certificate_verifier(Arc::new(Verifier { own, usual }));

    let connector = (HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http())
        .with_server_name_resolver(FixedServerNameResolver::new(name))
        .enable_http1()
        .build();
    let service = (tower::ServiceBuilder::new().layer(config.base_uri_layer()).option_layer(config.auth_layer()?))
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build(connector));
    Ok(Some(kube::Client::new(service, &config.default_namespace)))
}

#[derive(Debug)]
struct Verifier {
    /// The trusted certificates that carry the server's name.
    own: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

type Signed = Result<HandshakeSignatureValid, Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        served: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(served, chain, name, ocsp, now) {
            // The dates are checked before this.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) && self.own.contains(served) =>
            {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(&self, message: &[u8], by: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        self.usual.verify_tls12_signature(message, by, signed)
    }

    fn verify_tls13_signature(&self, message: &[u8], by: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        self.usual.verify_tls13_signature(message, by, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
