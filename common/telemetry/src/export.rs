//! Sends spans over OTLP, in batches and from a thread of its own. A full queue drops spans and holds up nothing.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use opentelemetry_otlp::{
    ExporterBuildError, OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol, WithExportConfig, WithHttpConfig,
    WithTonicConfig,
    tonic_types::transport::{Certificate, ClientTlsConfig, Identity},
};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{BatchConfigBuilder, BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor},
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::runtime::{self, Runtime};

use crate::{
    content,
    metrics::{self, Counter},
    settings::{self, Setting, otlp, variable},
};

const FLUSH_WAIT: Duration = Duration::from_secs(2);
/// A receiver that failed the last batch is not worth holding a restart up for.
const DOUBTFUL_FLUSH_WAIT: Duration = Duration::from_millis(300);

static BATCHES: Counter<1> =
    Counter::new("longarm_trace_exports_total", "Batches of spans that were sent over OTLP.", ["result"]);

/// No variant shows a URL or a header, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SetupError {
    #[error("{name} must be {expected}")]
    Variable { name: String, expected: &'static str },
    #[error("cannot read the file that {0} names: {1}")]
    File(String, std::io::Error),
    #[error("a certificate or key for the receiver is not in PEM: {0}")]
    Pem(#[from] rustls::pki_types::pem::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Client(#[from] longarm_http::ClientError),
    #[error(transparent)]
    Exporter(#[from] ExporterBuildError),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] std::io::Error),
}

pub(crate) struct Export {
    batches: BatchSpanProcessor,
    failing: Arc<AtomicBool>,
}

impl Export {
    pub fn send(&self, span: SpanData) {
        self.batches.on_end(span);
    }

    pub fn finish(&self) {
        let wait = if self.failing.load(Relaxed) { DOUBTFUL_FLUSH_WAIT } else { FLUSH_WAIT };
        let _ = self.batches.shutdown_with_timeout(wait);
    }
}

/// `None` unless the environment asks for traces.
pub(crate) fn start(service: &str, with_content: bool) -> Result<Option<Export>, SetupError> {
    if !is_wanted()? {
        return Ok(None);
    }
    // The clients run runtimes of their own, which cannot be started or dropped inside another.
    let sender = std::thread::scope(|scope| {
        let built = std::thread::Builder::new().spawn_scoped(scope, Sender::new)?.join();
        built.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    let (failing, mut config) = (sender.failing.clone(), BatchConfigBuilder::default());
    if with_content && variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE").is_none() {
        config = config.with_max_export_batch_size(content::SPANS_PER_BATCH);
    }
    let mut batches = BatchSpanProcessor::new(sender, config.build());
    batches.set_resource(&settings::resource(service));
    metrics::start_at_zero(&BATCHES, ["ok", "failed"]);
    tracing::info!(
        "traces are sent over OTLP, {} message text",
        if with_content { "with" } else { "without" }
    );
    Ok(Some(Export { batches, failing }))
}

fn is_wanted() -> Result<bool, SetupError> {
    const EXPORTER: &str = "OTEL_TRACES_EXPORTER";
    if variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
        return Ok(false);
    }
    match variable(EXPORTER).map(|list| list.to_ascii_lowercase()).as_deref() {
        None => Ok(otlp("ENDPOINT").is_some()),
        Some("none") => Ok(false),
        Some(list) if list.split(',').any(|name| name.trim() == "otlp") => Ok(true),
        Some(_) => Err(SetupError::Variable { name: EXPORTER.into(), expected: "`otlp` or `none`" }),
    }
}

/// The library's own default is JSON, and the standard's is protobuf.
fn protocol() -> Result<Protocol, SetupError> {
    let Some(Setting { name, value }) = otlp("PROTOCOL") else { return Ok(Protocol::HttpBinary) };
    match value.to_ascii_lowercase().as_str() {
        "grpc" => Ok(Protocol::Grpc),
        "http/protobuf" => Ok(Protocol::HttpBinary),
        "http/json" => Ok(Protocol::HttpJson),
        _ => Err(SetupError::Variable { name, expected: "`grpc`, `http/protobuf` or `http/json`" }),
    }
}

/// Checks the endpoint, and returns whether it takes TLS. Under gRPC it may lack a scheme.
fn endpoint_is_secure(protocol: Protocol) -> Result<bool, SetupError> {
    let Some(Setting { name, mut value }) = otlp("ENDPOINT") else { return Ok(false) };
    if protocol == Protocol::Grpc && !value.contains("://") {
        let insecure = otlp("INSECURE").is_some_and(|it| it.value.eq_ignore_ascii_case("true"));
        value.insert_str(0, if insecure { "http://" } else { "https://" });
    }
    let is_plain = |url: &reqwest::Url| url.username().is_empty() && url.password().is_none();
    match reqwest::Url::parse(&value) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && is_plain(&url) && !value.contains(' ') => {
            Ok(url.scheme() == "https")
        }
        _ => Err(SetupError::Variable {
            name,
            expected: "a URL such as http://collector:4318, with any password in OTEL_EXPORTER_OTLP_HEADERS",
        }),
    }
}

/// Files in PEM: the roots to trust in place of the system's, and a certificate with its key.
struct Credentials {
    roots: Option<Vec<u8>>,
    identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Credentials {
    fn read() -> Result<Self, SetupError> {
        let read =
            |Setting { name, value }| std::fs::read(value).map_err(|error| SetupError::File(name, error));
        let file = |key| otlp(key).map(read).transpose();
        let identity = match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
            (None, None) => None,
            (Some(certificate), Some(key)) => Some((certificate, key)),
            _ => {
                let name = "OTEL_EXPORTER_OTLP_CLIENT_KEY".into();
                return Err(SetupError::Variable { name, expected: "set together with its certificate" });
            }
        };
        Ok(Self { roots: file("CERTIFICATE")?, identity })
    }

    fn for_grpc(self) -> ClientTlsConfig {
        let config = match self.roots {
            Some(roots) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(roots)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        self.identity
            .into_iter()
            .fold(config, |config, (ours, key)| config.identity(Identity::from_pem(ours, key)))
    }

    fn for_http(self) -> Result<rustls::ClientConfig, SetupError> {
        let certificates = |pem: &[u8]| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        #[allow(deprecated, reason = "the other provider needs cmake to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config =
            rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = match self.roots {
            Some(pem) => {
                let mut roots = rustls::RootCertStore::empty();
                roots.add_parsable_certificates(certificates(&pem)?);
                config.with_root_certificates(roots)
            }
            None => config.with_platform_verifier()?,
        };
        Ok(match self.identity {
            Some((ours, key)) => {
                config.with_client_auth_cert(certificates(&ours)?, PrivateKeyDer::from_pem_slice(&key)?)?
            }
            None => config.with_no_client_auth(),
        })
    }
}

/// The library's exporter, with a line in the log when it begins to fail and when it recovers.
#[derive(Debug)]
struct Sender {
    exporter: opentelemetry_otlp::SpanExporter,
    /// For gRPC, whose connection needs one.
    runtime: Option<Runtime>,
    failing: Arc<AtomicBool>,
}

impl Sender {
    fn new() -> Result<Self, SetupError> {
        let protocol = protocol()?;
        let credentials = endpoint_is_secure(protocol)?.then(Credentials::read).transpose()?;
        // To the standard, 0 is no limit. Without one, a silent receiver would end all export for good.
        let millis = otlp("TIMEOUT").and_then(|it| it.value.parse().ok()).filter(|millis| *millis > 0);
        let timeout = millis.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis);
        let builder = opentelemetry_otlp::SpanExporter::builder();
        if protocol == Protocol::Grpc {
            let runtime = runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .thread_name("otlp")
                .enable_all()
                .build()?;
            let mut builder = builder.with_tonic().with_timeout(timeout);
            if let Some(credentials) = credentials {
                builder = builder.with_tls_config(credentials.for_grpc());
            }
            let exporter = runtime.block_on(async { builder.build() })?;
            return Ok(Self { exporter, runtime: Some(runtime), failing: Arc::default() });
        }
        // A redirect would take the headers to another host.
        let mut client = longarm_http::builder()?.redirect(reqwest::redirect::Policy::none());
        if let Some(credentials) = credentials.filter(|it| it.roots.is_some() || it.identity.is_some()) {
            client = client.tls_backend_preconfigured(credentials.for_http()?);
        }
        let client = reqwest::blocking::ClientBuilder::from(client).timeout(timeout).build();
        let client = client.map_err(longarm_http::ClientError::from)?;
        let exporter = builder
            .with_http()
            .with_protocol(protocol)
            .with_timeout(timeout)
            .with_http_client(client)
            .build()?;
        Ok(Self { exporter, runtime: None, failing: Arc::default() })
    }
}

impl SpanExporter for Sender {
    /// The batch processor polls this on its own thread, where blocking is expected.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sending = self.exporter.export(batch);
        let sent = match &self.runtime {
            Some(runtime) => runtime.block_on(sending),
            None => sending.await,
        };
        BATCHES.with([if sent.is_ok() { "ok" } else { "failed" }]).inc();
        match (&sent, self.failing.swap(sent.is_err(), Relaxed)) {
            (Err(error), false) => tracing::warn!(
                "spans are being dropped, since the OTLP receiver does not take them: {error}\n  \
                 Check OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_PROTOCOL and OTEL_EXPORTER_OTLP_HEADERS."
            ),
            (Ok(()), true) => tracing::info!("the OTLP receiver takes spans again"),
            _ => {}
        }
        sent
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
