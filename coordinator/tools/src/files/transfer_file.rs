//! `transfer_file`: streams a file from one executor to another, through the coordinator.

use futures_util::stream;
use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_fleet::Link;
use longarm_proto::UploadStart;
use longarm_toolspec::{Effect, Spec, ToolArgs, files::split_location};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tonic::Status;

use super::{
    Piece, RemoteFile,
    reach::{Progress, Setback, persist, size},
};
use crate::Executors;

/// Copy a file of any size from one executor to another.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// EXECUTOR:PATH
    from: String,
    /// EXECUTOR:PATH. A file that is there is replaced.
    to: String,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("transfer_file", "files", Effect::Keyed);
}

pub struct TransferFile(pub Executors);

impl Tool for TransferFile {
    type Args = Args;

    async fn call(&self, call: &Call, args: Args) -> Result<Output, ToolError> {
        let ((source, from), (destination, to)) = (split_location(&args.from), split_location(&args.to));
        persist(&self.0, call, &[source, destination], |links| copy(call, links, from, to)).await
    }
}

async fn copy(call: &Call, links: Vec<Link>, from: &str, to: &str) -> Result<Output, Setback> {
    let source = RemoteFile::new(&links[0], &call.scope, from);
    let name = from.rsplit('/').next().unwrap_or_default();
    let destination = RemoteFile::new(&links[1], &call.scope, to).or_inside(name).await?;
    let target = destination.upload_target(call.id.to_string(), true);
    let mut state = destination.upload_state(target.clone()).await?;
    if !state.complete {
        // If the source has changed since an earlier attempt, the checksum says so and the copy starts over.
        let download = source.download(state.received, "").await?;
        let (total, executable) = (download.info.size, download.info.executable);
        let offset = state.received.min(total);
        let progress = Progress::new(call, source.executor(), name, total, offset);
        let pieces = stream::try_unfold(Some((download, progress)), |reading| async {
            let Some((mut download, mut progress)) = reading else { return Ok::<_, Status>(None) };
            let piece = download.next().await?;
            let Piece::Data(data) = &piece else { return Ok(Some((piece, None))) };
            progress.advance(data.len()).await;
            Ok(Some((piece, Some((download, progress)))))
        });
        state = destination
            .upload(
                UploadStart { target: Some(target), offset, executable, ..UploadStart::default() },
                pieces,
            )
            .await?;
    }
    let (from, to) =
        (format!("{}:{from}", source.executor()), format!("{}:{}", destination.executor(), state.path));
    Ok(Output::new(
        format!("Copied {from} to {to} ({}, checksum verified).\n{}", size(state.received), state.notice)
            .trim_end(),
        json!({"from": from, "to": to, "size": state.received, "sha256": hex::encode(state.sha256)}),
    ))
}
