//! Gives the MCP client its settings, and its two ways to start a program.

use std::path::Path;

use futures_util::future::BoxFuture;
use longarm_executor::Tethered;
use longarm_fleet::Fleet;
use longarm_mcp::{Launcher, McpError, Parts, Pipes, Program, Servers, Written};
use longarm_store::{Store, Vault};

use crate::config::Config;

pub fn start(home: &Path, fleet: &Fleet, store: &Store, vault: &Vault) -> Servers {
    let launcher = Box::new(HereOrThere(fleet.clone()));
    Servers::start(Parts { store: store.clone(), vault: vault.clone(), launcher, home: home.to_owned() })
}

pub fn written(config: &Config) -> Written {
    let (limits, servers) = (config.mcp.clone(), config.mcp_servers.clone());
    Written { limits, servers, pasted: config.pasted_mcp_servers.clone() }
}

struct HereOrThere(Fleet);

impl Launcher for HereOrThere {
    fn launch(&self, program: Program) -> BoxFuture<'_, Result<Pipes, McpError>> {
        Box::pin(async move {
            if let Some(name) = program.executor.clone() {
                return longarm_tools::launch_on_executor(&self.0, &name, program).await;
            }
            let Program { command, args, env, folder, .. } = program;
            let started =
                Tethered::unconfined(&["executor"], command, args, env, folder.unwrap_or_default().into());
            let Tethered { stdin, stdout, stderr, lifeline } = started
                .await
                .map_err(|error| McpError::NotSent(format!("no process can be started: {error}")))?;
            let (stdin, stdout, stderr) = (Box::new(stdin), Box::new(stdout), Box::new(stderr));
            Ok(Pipes { stdin, stdout, stderr, lifeline: Box::new(lifeline) })
        })
    }
}
