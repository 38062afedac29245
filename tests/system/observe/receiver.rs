//! A real OTLP receiver: otel-tui, which is built on the OpenTelemetry Collector, read off its screen.

use std::{path::PathBuf, sync::Arc};

use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{RootCertStore, ServerConfig, server::WebPkiClientVerifier},
};

use super::*;

const KEY: &str = "receiver-key-2b8f";

struct Viewer {
    world: World,
    grpc: u16,
    http: u16,
}

impl Viewer {
    async fn start(world: &World) -> Result<Self> {
        let program = peers::conda(&["otel-tui=0.7.1"]).await?.join("bin/otel-tui");
        let this = Self { world: world.clone(), grpc: world.free_port()?, http: world.free_port()? };
        let (grpc, http) = (this.grpc.to_string(), this.http.to_string());
        let session =
            this.tmux(["new-session", "-d", "-x", "240", "-y", "60"]).env("AUTH_TOKEN", KEY).arg(program);
        let flags = ["--host", "127.0.0.1", "--grpc", &grpc, "--http", &http, "--disable-internal-metrics"];
        session.args(flags).ok().await?;
        for port in [this.grpc, this.http] {
            until("otel-tui to listen", async || Ok(TcpStream::connect(("127.0.0.1", port)).await.is_ok()))
                .await?;
        }
        Ok(this)
    }

    fn tmux<const N: usize>(&self, words: [&str; N]) -> Cmd {
        self.world.command("tmux").args(["-u", "-S"]).arg(self.world.path("tmux.sock")).args(words)
    }

    async fn shows(&self, texts: &[&str]) -> Result<String> {
        let mut screen = String::new();
        let shown = until("otel-tui's screen", async || {
            screen = self.tmux(["capture-pane", "-p"]).ok().await?;
            Ok(texts.iter().all(|text| screen.contains(text)))
        });
        shown.await.with_context(|| format!("{texts:?} are not all in\n{screen}"))?;
        Ok(screen)
    }
}

/// Ends TLS in front of a port, for clients that hold the same certificate as it does.
struct Front {
    url: String,
    /// The certificate, and its key.
    files: [PathBuf; 2],
    _task: JoinSet<Result<()>>,
}

impl Front {
    async fn start(world: &World, port: u16, protocol: &str) -> Result<Self> {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let files = [
            world.write(format!("{port}.pem"), issued.cert.pem())?,
            world.write(format!("{port}.key"), issued.signing_key.serialize_pem())?,
        ];
        let mut roots = RootCertStore::empty();
        roots.add(issued.cert.der().clone())?;
        #[allow(deprecated, reason = "ring is the only provider that is built")]
        let tls = ServerConfig::builder()
            .with_client_cert_verifier(WebPkiClientVerifier::builder(roots.into()).build()?);
        let mut tls = tls.with_single_cert(vec![issued.cert.der().clone()], issued.signing_key.into())?;
        tls.alpn_protocols = vec![protocol.into()];
        let (listener, mut task) = (TcpListener::bind("127.0.0.1:0").await?, JoinSet::new());
        let url = format!("https://{}", listener.local_addr()?);
        task.spawn(crate::providers::end_tls(listener, TlsAcceptor::from(Arc::new(tls)), port));
        Ok(Self { url, files, _task: task })
    }

    fn receive(&self, command: Cmd) -> Cmd {
        let [certificate, key] = &self.files;
        command
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url)
            .env("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate)
            .env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", certificate)
            .env("OTEL_EXPORTER_OTLP_CLIENT_KEY", key)
    }
}

/// The coordinator speaks gRPC and one executor HTTP, both over mutual TLS. Two more executors go without TLS.
#[tokio::test]
#[ignore = "installs otel-tui from conda-forge, with micromamba, and needs tmux"]
async fn a_real_receiver_shows_one_trace_across_the_coordinator_and_its_executors() -> Result<()> {
    let world = World::new()?;
    let viewer = Viewer::start(&world).await?;
    let (grpc, http) = (
        Front::start(&world, viewer.grpc, "h2").await?,
        Front::start(&world, viewer.http, "http/1.1").await?,
    );
    let common = [
        ("OTEL_EXPORTER_OTLP_HEADERS", &*format!("Authorization=Bearer%20{KEY}")),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off"),
        ("OTEL_BSP_SCHEDULE_DELAY", "50"),
    ];
    let everywhere = Answer::call("bash", json!({"command": "echo hello", "all": true}));
    let model = ScriptedModel::start([everywhere, Answer::text("Done.")]).await?;
    let builder =
        world.coordinator().model(&model).no_local_executor().env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    let api = builder.command(|serve| grpc.receive(serve).envs(common)).start().await?;
    let executor =
        |name: &str| world.executor(name).env("OTEL_SERVICE_NAME", name).command(|run| run.envs(common));
    let plain = |name, endpoint: String, protocol| {
        let variables = [("ENDPOINT", &*endpoint), ("PROTOCOL", protocol), ("INSECURE", "true")];
        executor(name)
            .command(|run| run.envs(variables.map(|(key, it)| (format!("OTEL_EXPORTER_OTLP_{key}"), it))))
    };
    let _executors = tokio::try_join!(
        executor("over-protobuf").command(|run| http.receive(run)).join(&api),
        plain("over-json", format!("http://127.0.0.1:{}", viewer.http), "http/json").join(&api),
        plain("over-grpc", format!("127.0.0.1:{}", viewer.grpc), "grpc").join(&api),
    )?;
    assert_eq!(ask_in_trace(&api, 1, "Greet them all.").await?["text"], "Done.");

    // The list has a row for each service in each trace.
    viewer.shows(&[" longarm ", "over-protobuf", "over-json", "over-grpc"]).await?;
    api.process().signal(Signal::TERM)?;
    api.process().wait().await?;
    viewer.tmux(["send-keys", "/", "over-grpc", "Enter"]).ok().await?;
    viewer.shows(&[&trace_id(1)]).await?;
    viewer.tmux(["send-keys", "Enter"]).ok().await?;
    let screen = viewer.shows(&["Trace Timeline", "POST /v1/", "invoke_agent", "execute_tool"]).await?;
    let tree: String = screen.lines().flat_map(|line| line.chars().take(40)).collect();
    assert_eq!((tree.matches("chat scripted").count(), tree.matches("run run_").count()), (2, 3), "{screen}");
    world.finish()
}
