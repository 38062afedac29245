//! The background work of one generation, and how it gives way to the next with nothing done twice.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use longarm_api::Api;
use longarm_channels::Channels;
use tokio::{
    sync::Mutex,
    task::{JoinError, JoinSet},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

/// How long a chat message that is half sent gets, before it is left to be sent again.
const HUSH_LIMIT: Duration = Duration::from_secs(10);
/// How often an earlier generation's embedder looks whether any call could still need it.
const LINGER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Crew {
    /// The relay and the scheduler, which may be dropped at any point.
    loops: JoinSet<&'static str>,
    bots: Option<(Channels, AbortOnDropHandle<()>)>,
    /// One task for each generation whose memory is still in use.
    memories: JoinSet<()>,
    stop_upkeep: CancellationToken,
    /// Held for the upkeep of memory. Two at once would ask a model for the same summaries.
    upkeep: Arc<Mutex<()>>,
}

impl Crew {
    /// Works for `api` from now on.
    pub async fn change_to(&mut self, api: &Api, scheduler: impl Future<Output = ()> + Send + 'static) {
        self.loops.shutdown().await;
        let relay =
            longarm_tools::relay_fleet_events(api.executors.clone(), api.agent.clone(), api.secrets.clone());
        for (name, work) in [("relay of executors' events", relay.boxed()), ("scheduler", scheduler.boxed())]
        {
            self.loops.spawn(work.map(move |()| name));
        }
        self.keep_memory(api);
        if let Some(before) = self.stop_bots(HUSH_LIMIT).await
            && let Err(error) = before.let_go_of_all_but(&api.channels).await
        {
            tracing::warn!("{error}");
        }
        let bots = AbortOnDropHandle::new(tokio::spawn(api.channels.clone().run()));
        self.bots = Some((api.channels.clone(), bots));
    }

    fn keep_memory(&mut self, api: &Api) {
        std::mem::take(&mut self.stop_upkeep).cancel();
        let (memories, agent) = (api.memories.clone(), api.agent.clone());
        let (memory, stop, upkeep) = (memories.memory.clone(), self.stop_upkeep.clone(), self.upkeep.clone());
        self.memories.spawn(async move {
            let needed = async {
                let alone = upkeep.lock().await;
                memories.keep_up(agent, &stop).await;
                drop(alone);
                while memory.is_shared() {
                    sleep(LINGER).await;
                }
            };
            tokio::select! { () = memory.serve() => {}, () = needed => {} }
        });
    }

    /// Starts no more upkeep of memory, and waits for the requests to models that it has under way.
    pub async fn finish_upkeep(&self) {
        self.stop_upkeep.cancel();
        drop(self.upkeep.lock().await);
    }

    async fn stop_bots(&mut self, patience: Duration) -> Option<Channels> {
        let (channels, task) = self.bots.take()?;
        let hushed = timeout(patience, channels.hush()).await;
        task.abort();
        let _ = task.await;
        drop(hushed);
        Some(channels)
    }

    /// Returns the name of a part that has ended by itself, with its panic if any.
    pub async fn failed(&mut self) -> (&'static str, Option<JoinError>) {
        let Self { loops, bots: Some((_, bots)), memories, .. } = self else {
            return std::future::pending().await;
        };
        loop {
            return tokio::select! {
                Some(ended) = loops.join_next() => (*ended.as_ref().unwrap_or(&"scheduler or relay"), ended.err()),
                ended = &mut *bots => ("keeper of the chat bots", ended.err()),
                Some(ended) = memories.join_next() => match ended {
                    Ok(()) => continue,
                    Err(panic) => ("upkeep of memory", Some(panic)),
                },
            };
        }
    }

    pub async fn stop(mut self, patience: Duration) {
        self.loops.abort_all();
        self.memories.abort_all();
        if self.bots.as_ref().is_some_and(|(_, task)| !task.is_finished()) {
            self.stop_bots(patience).await;
        }
    }
}
