//! `self_restart`: restarts this replica once the call's result is stored, so that resuming never repeats it.

use std::{sync::Arc, time::Duration};

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_store::Store;
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

const GAP: Duration = Duration::from_secs(600);

/// How the tool reaches the process that it runs in.
#[derive(Clone)]
pub struct Restart {
    /// Says why the coordinator would not start again, if it would not.
    pub obstacle: Arc<dyn Fn() -> Option<String> + Send + Sync>,
    pub requested: CancellationToken,
}

/// Restart the coordinator, which reads its configuration again. No work is lost.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Must be true.
    confirm: bool,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("self_restart", "self", Effect::Keyed).top_level();
}

pub struct SelfRestart {
    pub store: Store,
    pub restart: Restart,
}

impl Tool for SelfRestart {
    type Args = Args;

    async fn call(&self, call: &Call, Args { confirm }: Args) -> Result<Output, ToolError> {
        if !confirm {
            return Err(ToolError::for_model("not restarted, since confirm is not true"));
        }
        let obstacle = self.restart.obstacle.clone();
        if let Some(why) =
            tokio::task::spawn_blocking(move || obstacle()).await.map_err(ToolError::for_model)?
        {
            return Err(ToolError::for_model(format!(
                "not restarted, since it would not start again: {why}"
            )));
        }
        if !self.store.claim_restart(call.id, call.scope.turn, GAP).await? {
            let minutes = GAP.as_secs() / 60;
            return Err(ToolError::for_model(format!(
                "not restarted: the limit is once a turn, and once in {minutes} minutes"
            )));
        }
        call.save("restart", &[]).await?;
        Ok(Output::new(
            "The coordinator restarts as this result is stored, and the turn then goes on.",
            json!({}),
        ))
    }

    fn release(&self, _: &str) {
        self.restart.requested.cancel();
    }
}
