//! Applies new settings while links and commands go on. A call that has begun ends under the old ones.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use longarm_config::{Cue, Follower};
use longarm_link::{Address, Services};
use tokio::sync::watch;

use crate::{
    config::ExecutorConfig,
    dispatch::Dispatcher,
    environment::{Variables, own_variables},
    serve::{self, Setup},
    status,
};

/// The executor under the settings that are in force.
pub struct Running<'a> {
    setup: &'a Setup,
    dispatcher: watch::Sender<Arc<Dispatcher>>,
    services: watch::Sender<Services>,
}

impl<'a> Running<'a> {
    pub fn new(setup: &'a Setup, dispatcher: Arc<Dispatcher>) -> Self {
        let services = watch::Sender::new(serve::services(&dispatcher));
        Self { setup, dispatcher: watch::Sender::new(dispatcher), services }
    }

    pub fn dispatcher(&self) -> Arc<Dispatcher> {
        Arc::clone(&self.dispatcher.borrow())
    }

    pub fn services(&self) -> Services {
        Services::following(self.services.subscribe())
    }

    pub async fn until(&self, wanted: impl Fn(&ExecutorConfig) -> bool) {
        self.dispatcher.subscribe().wait_for(|dispatcher| wanted(&dispatcher.config)).await.ok();
    }

    /// If it fails, the settings before stay wholly in force. Commands' variables come from `variables`.
    pub async fn apply(&self, mut config: ExecutorConfig, variables: Variables) -> Result<()> {
        config.check().map_err(|problem| anyhow!(problem))?;
        let before = self.dispatcher();
        if self.setup.is_local {
            config.connect = before.config.connect.clone();
        }
        for address in &config.connect.addresses {
            address.parse::<Address>().context("connect.addresses")?;
        }
        let moves = config.connect.listen != before.config.connect.listen;
        if moves {
            tracing::warn!("`connect.listen` changes only when the executor restarts");
            config.connect.listen.clone_from(&before.config.connect.listen);
        }
        let next = serve::assemble_after(Some(&before), self.setup, config, variables).await?;
        next.calls.configure(Arc::clone(&next.config), next.sandbox.clone());
        next.files.configure(next.config.files.clone());
        self.services.send_replace(serve::services(&next));
        self.dispatcher.send_replace(Arc::clone(&next));
        before.successor.set(next).ok();
        status::reloaded(if moves { &["connect.listen"] } else { &[] });
        Ok(())
    }

    /// Follows `executor.yaml`, which `load` reads, until the executor's terminal is closed.
    pub async fn follow_file(
        &self,
        mut follower: Follower,
        load: impl Fn() -> Result<ExecutorConfig> + Clone + Send + 'static,
    ) -> Result<()> {
        while follower.next().await == Cue::Reload {
            let applied = async {
                let config = follower.read(load.clone()).await??;
                self.apply(config, own_variables().collect()).await
            };
            match applied.await {
                Ok(()) => {
                    follower.accept();
                    tracing::info!("reloaded executor.yaml");
                }
                Err(error) => {
                    status::refused(&format!("{error:#}"));
                    tracing::error!("executor.yaml was not reloaded, so the settings before stay: {error:#}");
                }
            }
        }
        Ok(())
    }
}
