//! The first half of stopping, in which the coordinator still serves and its work moves elsewhere.

use std::time::Duration;

use longarm_api::Api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::crew::Crew;

const DELAY_AMONG_PEERS: u32 = 2;

/// What SIGTERM waits for. Commands on executors run on, and are never waited for.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShutdownConfig {
    /// Seconds for which `/readyz` fails while requests are still served, so that a load balancer notices. Absent: 2 if another replica is live, else 0.
    pub delay: Option<u32>,
    /// The most seconds, from the signal, that model requests and calls which cannot be repeated get to finish.
    pub grace: u32,
}

impl Default for ShutdownConfig {
    fn default() -> Self {
        Self { delay: None, grace: 20 }
    }
}

impl ShutdownConfig {
    /// The longest that [`drain`] takes.
    pub fn longest(&self) -> Duration {
        seconds(self.grace.max(self.delay.unwrap_or(DELAY_AMONG_PEERS)))
    }
}

fn seconds(setting: u32) -> Duration {
    Duration::from_secs(setting.into())
}

/// Returns once a stop would waste nothing, or the grace is over.
pub async fn drain(config: &ShutdownConfig, api: &Api, crew: &Crew) {
    let has_peers = api.store.has_peers();
    let delay = seconds(config.delay.unwrap_or(if has_peers { DELAY_AMONG_PEERS } else { 0 }));
    api.shutdown.announced.cancel();
    api.agent.stand_down();
    let turns_and_calls = async {
        sleep(delay).await;
        if api.agent.fragile_work() > 0 {
            tracing::info!(
                "waiting up to {} s (`shutdown.grace`) for model requests and calls that cannot be repeated",
                config.grace
            );
        }
        api.agent.finish_fragile_work().await;
        // With no other replica to take its turn on, a chat completion would wait in vain.
        if has_peers {
            api.shutdown.awaited.close();
            api.shutdown.awaited.wait().await;
        }
    };
    let all = async { tokio::join!(turns_and_calls, crew.finish_upkeep()) };
    if timeout(delay.max(seconds(config.grace)), all).await.is_err() && config.grace > 0 {
        tracing::warn!("`shutdown.grace` ({} s) is over, so what is under way is cut short", config.grace);
    }
}
