//! The tools of MCP servers, as a source for the registry.

mod call;
mod content;
mod launch;
mod names;
mod offer;
mod questions;

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
pub use launch::launch_on_executor;
use longarm_agent::{Registered, Scope, ToolError, ToolSource};
use longarm_mcp::{Server, Servers, Written};
use longarm_store::StoreError;
pub use offer::Offer;
use parking_lot::Mutex;

use crate::{Executors, Secrets};

const FAMILY: &str = "mcp";
/// How long a name that is not known waits for its server to start. The start itself may go on.
const FIND_WAIT: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub struct McpTools {
    parts: Parts,
    /// Grants are checked against this, since that happens before the servers are given it.
    written: Arc<Written>,
    offers: Arc<Mutex<Vec<Arc<Offer>>>>,
}

/// What a call needs.
#[derive(Clone)]
struct Parts {
    servers: Servers,
    executors: Executors,
    secrets: Secrets,
}

impl McpTools {
    pub fn new(servers: Servers, written: Written, executors: Executors, secrets: Secrets) -> Self {
        let parts = Parts { servers, executors, secrets };
        Self { parts, written: Arc::new(written), offers: Arc::default() }
    }

    /// Has the servers follow its settings.
    pub fn take_charge(&self) {
        self.servers().configure(self.written.clone());
    }

    pub fn servers(&self) -> &Servers {
        &self.parts.servers
    }

    /// Every server with its tools. Those that are `wanted` and were never listed are started for that.
    pub async fn survey(&self, wanted: impl Fn(&Server) -> bool) -> Vec<Arc<Offer>> {
        let servers = self.servers().all().await;
        join_all(servers.iter().filter(|server| wanted(server)).map(Server::discover)).await;
        self.offers(servers).await
    }

    /// Compiling schemas takes time, so it is done off the runtime, and only for what has changed.
    async fn offers(&self, servers: Vec<Arc<Server>>) -> Vec<Arc<Offer>> {
        if servers.is_empty() {
            return Vec::new();
        }
        let Self { parts, offers, .. } = self.clone();
        let renew = move || {
            let mut offers = offers.lock();
            *offers = offer::renew(&offers, &servers, &parts);
            offers.clone()
        };
        tokio::task::spawn_blocking(renew).await.unwrap_or_default()
    }

    fn serves(&self, server: &Server, scope: &Scope) -> bool {
        let (config, router) = (server.config(), &self.parts.executors.router);
        config.is_enabled()
            && config.project.as_ref().is_none_or(|project| scope.persona.projects.contains(project))
            && config.executor.as_ref().is_none_or(|name| router.permits(name, &scope.executor_grants()))
    }

    async fn look_up(&self, scope: &Scope, name: &str) -> Result<Option<Arc<Registered>>, ToolError> {
        let servers = self.servers().all().await;
        let mut offers = self.offers(servers.clone()).await;
        offers.retain(|offer| offer.may_have(name) && self.serves(&offer.server, scope));
        if let Some(tool) = offers.iter().find_map(|offer| offer.tool(name)) {
            return Ok(Some(tool));
        }
        let mut failure = None;
        for Offer { server, .. } in offers.iter().map(Arc::as_ref) {
            let why = match tokio::time::timeout(FIND_WAIT, server.connect()).await {
                Ok(Ok(())) => continue,
                Ok(Err(error)) => error.to_string(),
                Err(_) => "it is still starting\n  Try again in a moment.".into(),
            };
            failure = Some(ToolError::ForModel(call::unavailable(server, &why)));
        }
        for offer in self.offers(servers).await.iter().filter(|offer| self.serves(&offer.server, scope)) {
            if let Some(tool) = offer.tool(name) {
                return Ok(Some(tool));
            }
            if let Some(why) = offer.left_out.get(name) {
                failure = Some(ToolError::ForModel(format!("{name} cannot be used: {why}")));
            }
        }
        failure.map_or(Ok(None), Err)
    }
}

impl ToolSource for McpTools {
    fn family(&self) -> &'static str {
        FAMILY
    }

    fn list<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Result<Vec<Arc<Registered>>, ToolError>> {
        Box::pin(async move {
            let offers = self.survey(|server| self.serves(server, scope)).await;
            let offers = offers.iter().filter(|offer| self.serves(&offer.server, scope));
            Ok(offers.flat_map(|offer| offer.tools.clone()).collect())
        })
    }

    fn find<'a>(
        &'a self,
        scope: &'a Scope,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<Registered>>, ToolError>> {
        Box::pin(async move {
            if name.starts_with(names::START) { self.look_up(scope, name).await } else { Ok(None) }
        })
    }

    fn names(&self) -> BoxFuture<'_, Result<Vec<String>, StoreError>> {
        Box::pin(async move {
            let (servers, is_partial) = self.servers().names_under(&self.written).await;
            let groups = names::groups(&Vec::from_iter(servers.iter().map(String::as_str)));
            // A file that cannot be read may define any server, and must not keep the coordinator from starting.
            let unknown = is_partial.then(|| format!("{}*", names::START));
            Ok(groups.into_iter().flat_map(|group| [format!("{group}_*"), group]).chain(unknown).collect())
        })
    }
}
