//! The calls that find, copy and delete a private workspace on executors.

use std::time::Duration;

use futures_util::stream;
use longarm_proto::files_client::FilesClient;
use longarm_proto::workspace_part::Part;
use longarm_proto::{FindWorkspaceReply, WorkspaceName};
use longarm_store::Workspace;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tonic::Status;

use crate::Link;

/// An executor that makes no progress for this long has failed, whatever its link says.
const STALL: Duration = Duration::from_secs(120);
const PARTS_IN_FLIGHT: usize = 4;

pub(super) async fn find(link: &Link, workspace: &Workspace) -> Result<FindWorkspaceReply, Status> {
    Ok(unstalled(FilesClient::new(link.channel()).find_workspace(name(workspace))).await?.into_inner())
}

/// Whether it holds no file or folder, and nothing runs in it.
pub(super) async fn is_vacant(link: &Link, workspace: &Workspace) -> Result<bool, Status> {
    if find(link, workspace).await?.in_use {
        return Ok(false);
    }
    let mut parts =
        unstalled(FilesClient::new(link.channel()).export_workspace(name(workspace))).await?.into_inner();
    // The first part is the name.
    unstalled(parts.message()).await?;
    Ok(matches!(unstalled(parts.message()).await?.and_then(|part| part.part), Some(Part::Sha256(_))))
}

pub(super) async fn remove(link: &Link, workspace: &Workspace) -> Result<(), Status> {
    unstalled(FilesClient::new(link.channel()).remove_workspace(name(workspace))).await.map(drop)
}

/// Streams a workspace from one executor to another. The copy takes effect with its last part, the
/// checksum, which is sent only if `may_commit` then says so.
pub(super) async fn copy(
    from: &Link,
    to: &Link,
    workspace: &Workspace,
    may_commit: impl Future<Output = bool>,
) -> Result<(), Status> {
    let (sender, mut receiver) = mpsc::channel(PARTS_IN_FLIGHT);
    let mut importer = FilesClient::new(to.channel());
    let import = importer.import_workspace(stream::poll_fn(move |context| receiver.poll_recv(context)));
    let export = async move {
        let mut exporter = FilesClient::new(from.channel());
        let mut parts = unstalled(exporter.export_workspace(name(workspace))).await?.into_inner();
        // A part that cannot be sent means that the import has ended, and its status says why.
        let send = |part| unstalled(async { Ok(sender.send(part).await.is_ok()) });
        while let Some(part) = unstalled(parts.message()).await? {
            if matches!(part.part, Some(Part::Sha256(_))) {
                if !may_commit.await {
                    return Err(Status::aborted("this replica no longer holds the move"));
                }
                return send(part).await.map(drop);
            }
            if !send(part).await? {
                return Ok(());
            }
        }
        Err(Status::data_loss("the export ended without its checksum"))
    };
    tokio::try_join!(export, import).map(drop)
}

fn name(workspace: &Workspace) -> WorkspaceName {
    WorkspaceName { conversation: workspace.conversation.to_string() }
}

async fn unstalled<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
    let stalled = |_| Status::deadline_exceeded(format!("no progress for {} s", STALL.as_secs()));
    timeout(STALL, call).await.map_err(stalled)?
}
