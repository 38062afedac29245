//! `send_file`: gives the user one file from the workspace.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_toolspec::{Arguments, Effect, Spec, ToolArgs, rename};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    reach::persist,
    sending::{Sender, announce},
};

/// Send a file from the workspace to the user.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
    caption: Option<String>,
    /// How a chat should show it.
    r#type: Option<Kind>,
    /// Name or label selector.
    executor: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[serde(alias = "photo")]
    Image,
    #[serde(alias = "file")]
    Document,
    Audio,
    Video,
    Animation,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("send_file", "files", Effect::Keyed);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        rename(arguments, "message", "caption");
        Ok(())
    }
}

pub struct SendFile(pub Sender);

impl Tool for SendFile {
    type Args = Args;

    async fn call(&self, call: &Call, args: Args) -> Result<Output, ToolError> {
        let (args, Sender(executors)) = (&args, &self.0);
        persist(executors, call, &[args.executor.as_deref()], |links| async move {
            let found = self.0.find(call, &links[0], &args.path).await?;
            let mut output = announce(&[self.0.store(call, found, args.caption.as_deref()).await?]);
            output.data["files"][0]["type"] = json!(args.r#type);
            Ok(output)
        })
        .await
    }
}
