//! Starts the coordinator's lasting parts, puts each generation of the others in charge, and stops them all.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use longarm_api::{Api, Reloads, Shutdown, Site};
use longarm_config::Secret;
use longarm_fleet::{Fleet, Listen, Router};
use longarm_store::{Membership, SecretKey, Store};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    crew::Crew,
    generation::{Base, Draft, check_early},
    home::Home,
    listen,
    local::Local,
    mcp_servers, shutdown,
};
use crate::config::Config;

/// How long a chat message that is half sent holds up a stop.
const HUSH_AT_STOP: Duration = Duration::from_secs(2);

/// Everything that can be found wrong without a database, which is slower to start.
pub struct Inputs {
    http: TcpListener,
    executors: TcpListener,
    token: Secret,
    key: SecretKey,
    /// The credentials that no reload changes.
    masked: Vec<String>,
    seat: String,
}

impl Inputs {
    pub async fn gather(home: &Home, config: &Config, owns_home: bool, any_port: bool) -> Result<Self> {
        check_early(config)?;
        let elsewhere = any_port.then_some(home);
        let http = listen::HTTP.open(config.listen.http.as_deref(), elsewhere).await?;
        let executors = listen::EXECUTORS.open(config.listen.executors.as_deref(), elsewhere).await?;
        let token = home.token()?;
        let (key, new) = home.secret_key()?;
        if new && config.database_url.is_some() {
            tracing::warn!(
                "generated a secret key in {}. The database is of no use without it: keep that folder, or set \
                 LONGARM_SECRET_KEY",
                home.path().display()
            );
        }
        let seat = seat(home, config, owns_home, http.local_addr()?);
        let own = [&token, &key].into_iter().chain(&config.database_url).chain(&config.database.listen_url);
        let masked =
            own.map(|secret| secret.expose().to_owned()).chain(longarm_telemetry::secrets()).collect();
        Ok(Self { http, executors, token, key: home.parse_secret_key(&key)?, masked, seat })
    }
}

/// Names a place that only one live process can have: a locked home folder, or else a port.
fn seat(home: &Home, config: &Config, owns_home: bool, http: SocketAddr) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let address = config.listen.http.clone().filter(|_| owns_home).unwrap_or_else(|| http.to_string());
    format!("{host} {} {address}", home.path().display())
}

pub struct Services {
    pub http: SocketAddr,
    pub executors: SocketAddr,
    base: Base,
    membership: Membership,
    local: Local,
    crew: Crew,
    current: Generation,
    site: watch::Sender<Site>,
    server: AbortOnDropHandle<()>,
}

/// The one in charge. Those before it last for as long as the requests and calls that began under them.
struct Generation {
    config: Config,
    masked: Vec<String>,
    api: Api,
}

impl Services {
    /// Requests wait in the listener's queue until the end, so the first finds the local executor online.
    pub async fn start(
        home: &Home,
        config: &Config,
        inputs: Inputs,
        store: Store,
        restart: &CancellationToken,
        reloads: Reloads,
    ) -> Result<Self> {
        let Inputs { http: listener, executors, token, key, masked, seat } = inputs;
        let (home, http) = (home.path().to_owned(), listener.local_addr()?);
        let vault = store.open_vault(&key).await?;
        let membership = store.join(&seat).await?;
        let listen = Listen { executors, http: Some(http) };
        let fleet = Fleet::start(config.fleet.clone(), listen, store.clone(), &vault).await?;
        let _starting = fleet.admit_slowly();
        let router = Router::start(fleet.clone(), store.clone()).await?;
        let mcp_servers = mcp_servers::start(&home, &fleet, &store, &vault);
        let (mut local, folder) = (Local::new(home.clone(), fleet.clone()), home.clone());
        let obstacle = Arc::new(move || {
            Config::load(&folder)
                .and_then(|config| check_early(&config))
                .err()
                .map(|error| format!("{error:#}"))
        });
        let (restart, shutdown) =
            (longarm_tools::Restart { obstacle, requested: restart.clone() }, Shutdown::default());
        let base =
            Base { home, http, token, store, vault, fleet, router, mcp_servers, restart, reloads, shutdown };

        let draft = Draft::new(&base, config, &masked, None).await?;
        local.follow(config.local_executor()).await?;
        let (api, scheduler) = draft.record(&base, config).await?;
        let (current, mut crew) =
            (Generation::take_charge(&base, config.clone(), draft, api), Crew::default());
        crew.change_to(&current.api, scheduler).await;
        let (site, sites) = watch::channel(Site::new(&current.api));
        let server =
            AbortOnDropHandle::new(tokio::spawn(longarm_api::serve(listener, sites, base.shutdown.clone())));
        Ok(Self {
            http,
            executors: base.fleet.address(),
            base,
            membership,
            local,
            crew,
            current,
            site,
            server,
        })
    }

    pub fn config(&self) -> &Config {
        &self.current.config
    }

    /// If it fails, the settings before stay in force.
    pub async fn reload(&mut self, config: Config) -> Result<()> {
        let Self { base, current, local, .. } = self;
        let draft = Draft::new(base, &config, &current.masked, Some(&current.api.agent)).await?;
        let recorded = async {
            // The last that can find fault with the settings, since it takes them if it finds none.
            local.follow(config.local_executor()).await?;
            draft.record(base, &config).await
        };
        let (api, scheduler) = match recorded.await {
            Ok(recorded) => recorded,
            Err(error) => {
                if let Err(error) = local.follow(current.config.local_executor()).await {
                    tracing::warn!("the local executor has not gone back to its settings: {error:#}");
                }
                return Err(error);
            }
        };
        *current = Generation::take_charge(base, config, draft, api);
        self.site.send_replace(Site::new(&self.current.api));
        self.crew.change_to(&self.current.api, scheduler).await;
        Ok(())
    }

    /// Returns when a part that the rest cannot do without has ended.
    pub async fn failed(&mut self) -> anyhow::Error {
        let (part, panic) = tokio::select! {
            ending = &mut self.server => ("HTTP server", ending.err()),
            failed = self.crew.failed() => failed,
        };
        anyhow!(
            "the {part} ended unexpectedly{}",
            panic.map(|error| format!(": {error}")).unwrap_or_default()
        )
    }

    pub async fn drain(&self) {
        shutdown::drain(&self.current.config.shutdown, &self.current.api, &self.crew).await;
    }

    /// Turns go first, while their executors are still linked. Slow HTTP clients hold up nothing else.
    pub async fn stop(self) {
        let Base { shutdown, mcp_servers, fleet, .. } = &self.base;
        shutdown.announced.cancel();
        self.crew.stop(HUSH_AT_STOP).await;
        shutdown.now.cancel();
        self.current.api.agent.stop().await;
        mcp_servers.stop().await;
        self.local.stop().await;
        fleet.stop().await;
        if let Err(error) = self.membership.retire().await {
            tracing::warn!("{error}");
        }
        if !self.server.is_finished() {
            let _ = self.server.await;
        }
    }
}

impl Generation {
    fn take_charge(base: &Base, config: Config, draft: Draft, api: Api) -> Self {
        base.fleet.configure(draft.fleet);
        base.router.configure(config.default_executor.clone(), config.pools.clone());
        api.mcp_tools.take_charge();
        api.agent.take_charge();
        Self { config, masked: draft.masked, api }
    }
}
