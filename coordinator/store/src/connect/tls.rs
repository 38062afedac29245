//! TLS to PostgreSQL, with libpq's meanings of `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::{
    Config,
    config::{ChannelBinding, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Default)]
pub(super) struct TlsOptions {
    mode: Option<String>,
    root: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

impl TlsOptions {
    pub(super) fn disabled() -> Self {
        Self { mode: Some("disable".into()), ..Self::default() }
    }

    /// Keeps a URL's `name=value` pair if it is about TLS.
    pub(super) fn take(&mut self, pair: &str) -> bool {
        // A plus sign is not a space in this kind of URL.
        let pair = pair.replace('+', "%2B");
        let Some((name, value)) = url::form_urlencoded::parse(pair.as_bytes()).next() else { return false };
        let slot = match &*name {
            "sslmode" => &mut self.mode,
            "sslrootcert" => &mut self.root,
            "sslcert" => &mut self.certificate,
            "sslkey" => &mut self.key,
            _ => return false,
        };
        *slot = Some(value.into_owned());
        true
    }

    pub(super) fn apply(&self, config: &mut Config) -> Result<MakeRustlsConnect, String> {
        let system = self.root.as_deref() == Some("system");
        let mode = self.mode.as_deref().unwrap_or(if system { "verify-full" } else { "prefer" });
        config.ssl_mode(match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" => SslMode::Prefer,
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => {
                return Err(format!(
                    "sslmode is `{mode}`, not one of disable, allow, prefer, require, verify-ca and verify-full"
                ));
            }
        });
        let roots = match (mode, self.root_file()) {
            ("verify-full", None) => Some(rustls_native_certs::load_native_certs().certs),
            // Anyone can get a certificate from a public authority, so only the name makes it mean something.
            _ if system => return Err("sslrootcert=system needs sslmode=verify-full".into()),
            ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
            ("require" | "verify-ca" | "verify-full", Some(file)) => Some(read_certificates(&file)?),
            _ => None,
        };

        #[allow(deprecated, reason = "the alternative, aws-lc, needs cmake to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            check_key: roots.is_some() || config.get_channel_binding() == ChannelBinding::Require,
            trust: roots.map(Trust::new),
            check_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut client = match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|e| format!("cannot read {key}: {e}"))?;
                builder
                    .with_client_auth_cert(read_certificates(Path::new(certificate))?, key)
                    .map_err(|error| format!("sslcert and sslkey cannot be used: {error}"))?
            }
            _ => return Err("sslcert and sslkey go together".into()),
        };
        client.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(client))
    }

    fn root_file(&self) -> Option<PathBuf> {
        match self.root.as_deref() {
            Some("system") => None,
            Some(file) => Some(file.into()),
            None => Some(std::env::home_dir()?.join(".postgresql/root.crt")).filter(|file| file.exists()),
        }
    }
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => {
            Err(format!("{} holds no certificate", file.display()))
        }
        Ok(certificates) => Ok(certificates),
        Err(error) => Err(format!("cannot read {}: {error}", file.display())),
    }
}

#[derive(Debug)]
struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Trust {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }
}

#[derive(Debug)]
struct Verifier {
    /// Absent in the modes that encrypt without asking who the server is.
    trust: Option<Trust>,
    check_name: bool,
    /// Whether the server must hold its certificate's key. Where any certificate will do, that proves
    /// nothing, and would turn away the X.509 version 1 certificates that rustls cannot parse.
    check_key: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(Trust { certificates, roots }) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed certificate may be given as its own root, which chain building refuses.
        if !certificates.contains(certificate) {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.check_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.check_key {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.check_key {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
