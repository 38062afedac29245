//! `present_files`: gives the user finished work from the workspace's `outputs` folder.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_toolspec::{Arguments, Effect, Spec, ToolArgs, rename};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    reach::persist,
    sending::{Sender, announce},
};

const MAX_FILES: usize = 50;

/// Give the user finished files. They must be in the workspace's `outputs` folder.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    filepaths: Vec<String>,
    caption: Option<String>,
    /// Name or label selector.
    executor: Option<String>,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("present_files", "files", Effect::Keyed);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        rename(arguments, "message", "caption");
        Ok(())
    }
}

pub struct PresentFiles(pub Sender);

impl Tool for PresentFiles {
    type Args = Args;

    async fn call(&self, call: &Call, args: Args) -> Result<Output, ToolError> {
        if !(1..=MAX_FILES).contains(&args.filepaths.len()) {
            return Err(ToolError::for_model(format!("`filepaths` must name from 1 to {MAX_FILES} files.")));
        }
        let (args, Sender(executors)) = (&args, &self.0);
        persist(executors, call, &[args.executor.as_deref()], |links| async move {
            let mut files = Vec::new();
            for path in &args.filepaths {
                let found = self.0.find(call, &links[0], path).await?;
                // The executor gives the real path, so `..` and links cannot get round this.
                if !found.info.path.starts_with("outputs/") {
                    return Ok(Output::failure(format!(
                        "{path} is not in outputs/, so nothing was sent. Move it there, or use `send_file`."
                    )));
                }
                files.push(found);
            }
            let mut sent = Vec::new();
            for found in files {
                sent.push(
                    self.0.store(call, found, args.caption.as_deref().filter(|_| sent.is_empty())).await?,
                );
            }
            Ok(announce(&sent))
        })
        .await
    }
}
