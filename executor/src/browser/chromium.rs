//! Starts Chromium.

use std::{path::Path, sync::Arc, time::Duration};

use serde_json::json;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    pipe::{BROWSER, BrowserError, Pipe, Result},
    tabs::{Windows, on_event},
};
use crate::companion::{Companion, Quarters};

const START_WAIT: Duration = Duration::from_secs(60);
const PULSE_WAIT: Duration = Duration::from_secs(15);

const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-gpu",
    "--mute-audio",
    "--password-store=basic",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows",
    // It makes no requests of its own.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--disable-features=AutofillServerCommunication,OptimizationHints,Translate,MediaRouter,BackForwardCache,\
     PreconnectToSearch,AimEnabled,AimServerEligibilityEnabled,AimServerRequestOnStartupEnabled",
    // The only way out is a context's own proxy: no name resolves, this proxy does not exist, and UDP is off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--proxy-server=socks5://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

/// Dropping it ends the browser.
pub struct Chromium {
    pub(super) pipe: Arc<Pipe>,
    pub(super) windows: watch::Sender<Windows>,
    _carrying: AbortOnDropHandle<()>,
    process: Companion,
}

impl Chromium {
    /// Chromium's own sandbox is given up only for root, whom it refuses, and where it fails to start.
    pub async fn start(quarters: &Quarters, program: &Path, flags: &[String]) -> Result<Arc<Self>> {
        let mut args = vec![program.to_string_lossy().into_owned()];
        args.extend(FLAGS.iter().map(|flag| flag.to_string()).chain(flags.iter().cloned()));
        let failed = |said| {
            BrowserError::Other(format!(
                "{} did not start (`tools.browser.program`): {said}",
                program.display()
            ))
        };
        if !longarm_service::is_root() {
            match Self::attempt(quarters, args.clone()).await {
                Err(said) if ["sandbox", "zygote"].iter().any(|word| said.contains(word)) => {
                    tracing::info!("Chromium's own sandbox does not work here, so it runs without");
                }
                outcome => return outcome.map_err(failed),
            }
        }
        args.push("--no-sandbox".into());
        Self::attempt(quarters, args).await.map_err(failed)
    }

    async fn attempt(quarters: &Quarters, args: Vec<String>) -> Result<Arc<Self>, String> {
        let started = quarters.start(include_str!("launch.sh"), args).await;
        let (process, input, output) = started.map_err(|error| error.to_string())?;
        let windows = watch::Sender::new(Windows::new());
        let told = windows.clone();
        let (pipe, carrying) = Pipe::open(input, output, move |pipe, event| {
            told.send_modify(|windows| on_event(windows, pipe, &event));
        });
        let chromium = Self { pipe, windows, _carrying: carrying, process };
        match chromium.set_up().await {
            Ok(()) => Ok(Arc::new(chromium)),
            Err(BrowserError::Refused(why)) => Err(format!("it may be too old: {why}")),
            Err(_) => Err(chromium.process.end().await),
        }
    }

    /// A new tab waits until it is watched, so none of its dialogs is missed.
    async fn set_up(&self) -> Result<()> {
        let attach = json!({
            "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}],
        });
        self.pipe.ask(BROWSER, "Target.setAutoAttach", attach, START_WAIT).await?;
        let local = json!({"patterns": [{"urlPattern": "file:*"}]});
        self.pipe.ask(BROWSER, "Fetch.enable", local, START_WAIT).await.map(drop)
    }

    pub async fn is_alive(&self) -> bool {
        self.pipe.ask(BROWSER, "Browser.getVersion", json!({}), PULSE_WAIT).await.is_ok()
    }
}
