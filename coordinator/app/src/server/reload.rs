//! Reloads `longarm.yaml` when it changes, on SIGHUP and on request, and keeps the record of how that went.

use std::{future::pending, time::Duration};

use anyhow::Result;
use jiff::Timestamp;
use longarm_api::{ReloadRequest, Reloads, wire::ConfigState};
use longarm_config::{Cue, Follower};
use longarm_store::DatabaseUrl;
use tokio::{
    sync::{mpsc, watch},
    time::sleep,
};

use super::{database::is_outage, services::Services};
use crate::config::Config;

const WAITING_REQUESTS: usize = 16;
/// How soon a file that could not be checked, for want of the database, is tried again.
const RETRY: Duration = Duration::from_secs(2);

pub struct Reloader {
    follower: Follower,
    requests: mpsc::Receiver<ReloadRequest>,
    state: watch::Sender<ConfigState>,
    is_put_off: bool,
}

impl Reloader {
    /// With the handle for the API.
    pub fn new(follower: Follower) -> (Self, Reloads) {
        let (sender, requests) = mpsc::channel(WAITING_REQUESTS);
        let (state, receiver) =
            watch::channel(ConfigState { loaded_at: Timestamp::now(), ..Default::default() });
        (Self { follower, requests, state, is_put_off: false }, Reloads::new(sender, receiver))
    }

    /// Runs until a part fails or the terminal is closed. `publish` is told of each try.
    pub async fn run(
        mut self,
        services: &mut Services,
        load: impl Fn() -> Result<Config> + Clone + Send + 'static,
        publish: impl Fn(&Follower, &ConfigState),
    ) -> Result<()> {
        loop {
            let retry = async { if self.is_put_off { sleep(RETRY).await } else { pending().await } };
            let request = tokio::select! {
                error = services.failed() => return Err(error),
                cue = self.follower.next() => match cue {
                    Cue::Reload => None,
                    Cue::TerminalClosed => return Ok(()),
                },
                Some(request) = self.requests.recv() => Some(request),
                () = retry => None,
            };
            let outcome = self.attempt(services, load.clone()).await;
            self.note(outcome);
            let state = self.state.borrow().clone();
            publish(&self.follower, &state);
            if let Some(request) = request {
                let _ = request.send(state);
            }
        }
    }

    async fn attempt(
        &mut self,
        services: &mut Services,
        load: impl Fn() -> Result<Config> + Clone + Send + 'static,
    ) -> Result<Vec<String>> {
        let mut config = self.follower.read(load).await??;
        config.database_url.as_ref().map(|url| DatabaseUrl::parse(url.expose())).transpose()?;
        let needs_restart = hold_fixed(&mut config, services.config());
        Box::pin(services.reload(config)).await?;
        self.follower.accept();
        Ok(needs_restart)
    }

    fn note(&mut self, outcome: Result<Vec<String>>) {
        let was_put_off = std::mem::replace(&mut self.is_put_off, outcome.as_ref().is_err_and(is_outage));
        match outcome {
            Ok(needs_restart) => {
                tracing::info!("reloaded longarm.yaml");
                let state = ConfigState { loaded_at: Timestamp::now(), error: None, needs_restart };
                super::status::restart_notice(&state).inspect(|notice| tracing::warn!("{notice}"));
                self.state.send_replace(state);
            }
            Err(error) => {
                if !(was_put_off && self.is_put_off) {
                    tracing::error!("longarm.yaml was not reloaded, so the settings before stay: {error:#}");
                }
                let next =
                    if self.is_put_off { "\n  It is tried again until the database is back." } else { "" };
                self.state.send_modify(|state| state.error = Some(format!("{error:#}{next}")));
            }
        }
    }
}

/// Gives the keys that cannot change their running values, and names those that differed.
fn hold_fixed(new: &mut Config, running: &Config) -> Vec<String> {
    let mut held = Vec::new();
    macro_rules! hold {
        ($($($key:ident).+),+) => {$(
            if new.$($key).+ != running.$($key).+ {
                new.$($key).+.clone_from(&running.$($key).+);
                held.push([$(stringify!($key)),+].join("."));
            }
        )+};
    }
    hold!(listen.http, listen.executors, database_url);
    hold!(
        database.pool_size,
        database.timeout,
        database.listen_url,
        database.programs,
        database.download_url
    );
    held
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn every_key_of_the_database_is_held_and_named() {
        let config = |settings: Value| serde_json::from_value::<Config>(settings).unwrap();
        let database =
            json!({"pool_size": 1, "timeout": 1, "listen_url": "a", "programs": "b", "download_url": "c"});
        let mut new = config(json!({"database": database, "database_url": "d", "timezone": "UTC"}));
        let held = hold_fixed(&mut new, &Config::default());

        let known = json!(Config::default().database);
        let keys = known.as_object().unwrap().keys().map(|key| format!("database.{key}"));
        assert_eq!(held, Vec::from_iter(["database_url".to_owned()].into_iter().chain(keys)));
        assert_eq!(json!(new), json!(config(json!({"timezone": "UTC"}))));
    }
}
