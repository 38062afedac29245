//! Dials the executors that listen. From the first byte on, they are treated like those that dial.

use std::collections::HashSet;

use futures_util::{StreamExt, stream::FuturesUnordered};
use longarm_link::{Address, Backoff, dial::Dialer};

use crate::Fleet;

impl Fleet {
    /// Every replica dials each executor that has no link. The executor takes the first and ignores the rest.
    pub(crate) async fn dial_listening_executors(self) {
        let mut plan = self.inner.plan.subscribe();
        let mut dialling = HashSet::new();
        let mut loops = FuturesUnordered::new();
        loop {
            let wanted = plan.borrow_and_update().to_dial.clone();
            loops.extend(wanted.into_iter().filter(|it| dialling.insert(it.clone())).map(|it| self.dial(it)));
            tokio::select! {
                Some(done) = loops.next() => drop(dialling.remove(&done)),
                _ = plan.changed() => {}
            }
        }
    }

    /// Keeps dialling `target` until the plan no longer holds it, and then returns it.
    async fn dial(&self, target: String) -> String {
        let mut backoff = Backoff::default();
        let mut last_problem = None;
        while self.inner.plan.borrow().to_dial.contains(&target) {
            let attempt = async {
                let address = target.parse::<Address>().map_err(|error| error.to_string())?;
                let greeted = async { self.greet(Dialer::direct().open(&address).await?).await };
                greeted.await.map_err(|error| error.to_string())
            };
            match attempt.await {
                Ok(()) => {
                    backoff.reset();
                    // Either it is online now, or it has a certificate and waits to be dialled again.
                    let _ = self.refresh().await;
                }
                Err(problem) if last_problem.as_ref() != Some(&problem) => {
                    tracing::info!("cannot reach the executor at {target} yet: {problem}");
                    last_problem = Some(problem);
                }
                Err(_) => {}
            }
            backoff.wait().await;
        }
        target
    }
}
