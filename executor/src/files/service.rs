//! The `Files` gRPC service.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures_util::{Stream, StreamExt, future::BoxFuture, stream, stream::BoxStream};
use longarm_proto::{
    CallContext, DescribeRequest, DownloadEvent, DownloadRequest, FileInfo, FilePath, FindWorkspaceReply,
    FinishTurnReply, FinishTurnRequest, RemoveWorkspaceReply, UndoReply, UndoRequest, UploadPart,
    UploadState, UploadTarget, WorkspaceName, WorkspacePart, WorkspaceSummary, download_event::Event,
    files_server, upload_part, workspace_part,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{
    Files, Workspace,
    error::{FileError, IoContext, Result},
    transfer::{
        archive::{self, Import},
        download::{self, Download},
        upload::Upload,
    },
    workspace::Place,
};

/// A sender that is silent for this long has gone, and must not keep another from resuming.
const IDLE_LIMIT: Duration = Duration::from_secs(120);

/// Knows which folder is whose workspace. `open` may block.
pub trait Workspaces: Send + Sync + 'static {
    fn open(&self, context: &CallContext) -> Result<Workspace, String>;

    /// False if the owner has switched the file tools off.
    fn allows_transfers(&self) -> bool;

    /// Where a conversation's private workspace is or would be.
    fn private_folder(&self, conversation: &str) -> Result<PathBuf, String>;

    /// Whether a command or background process of the conversation is running.
    fn in_use(&self, conversation: &str) -> bool;

    /// Drops whatever else was kept for a private workspace that has been deleted or replaced.
    fn discard<'a>(&'a self, folder: &'a Path) -> BoxFuture<'a, ()>;
}

#[derive(Clone)]
pub struct FileService {
    pub(super) files: Files,
    pub(super) workspaces: Arc<dyn Workspaces>,
}

type Reply<T> = Result<Response<T>, Status>;
type Items<T> = BoxStream<'static, Result<T, Status>>;

impl FileService {
    async fn locate(&self, file: Option<FilePath>) -> Result<Place> {
        let (workspaces, file) = (Arc::clone(&self.workspaces), file.unwrap_or_default());
        self.files
            .blocking(move |_| {
                if !workspaces.allows_transfers() {
                    return Err(FileError::SwitchedOff);
                }
                workspaces
                    .open(&file.context.unwrap_or_default())
                    .map_err(FileError::Invalid)?
                    .locate(&file.path)
            })
            .await
    }

    async fn find_upload(&self, target: UploadTarget) -> Result<Upload> {
        let place = self.locate(target.file.clone()).await?;
        self.files.blocking(move |shared| Upload::new(&shared.uploads, place, &target)).await
    }

    fn private_folder(&self, name: &WorkspaceName) -> Result<PathBuf> {
        self.workspaces.private_folder(&name.conversation).map_err(FileError::Invalid)
    }

    /// Runs one blocking step of a transfer, so that no thread waits for the network.
    async fn step<S: Send + 'static, T: Send + 'static>(
        &self,
        mut state: S,
        work: impl FnOnce(&mut S) -> Result<T> + Send + 'static,
    ) -> Result<(T, S)> {
        self.files.blocking(move |_| Ok((work(&mut state)?, state))).await
    }

    pub(super) async fn receive(
        &self,
        mut parts: impl Stream<Item = Result<UploadPart, Status>> + Unpin,
    ) -> Result<UploadState, Status> {
        use upload_part::Part;
        let Some(Part::Start(start)) = next(&mut parts).await?.and_then(|first| first.part) else {
            return Err(Status::invalid_argument("An upload must begin by naming its file."));
        };
        let algorithm = start.checksum_kind().into();
        let target = start.target.unwrap_or_default();
        let context = target.file.as_ref().and_then(|file| file.context.clone()).unwrap_or_default();
        let upload = self.find_upload(target).await?;
        let workspace = upload.place().workspace().clone();
        // The lock travels with the state, so that it outlasts a step whose caller has gone.
        let lock = self.files.0.locks.lock(upload.key()).await;
        let (state, upload) = self.step(upload, |upload| upload.state()).await?;
        if state.complete {
            return Ok(state);
        }
        let notice = self.files.before_change(workspace.clone(), &context).await.unwrap_or_default();
        let place = upload.place().clone();
        let mut receiving =
            self.files.blocking(move |_| Ok((upload.resume(start.offset, algorithm)?, lock))).await?;
        loop {
            match next(&mut parts).await?.and_then(|part| part.part) {
                Some(Part::Data(data)) => {
                    receiving = self.step(receiving, move |(to, _)| to.write(&data)).await?.1
                }
                Some(Part::Checksum(checksum)) => {
                    let turn = self.files.0.locks.lock(workspace.root()).await;
                    let finished = self.files.blocking(move |shared| {
                        let (_turn, (receiver, _lock)) = (turn, receiving);
                        if context.turn.is_empty() {
                            return receiver.finish(&checksum, start.executable);
                        }
                        let seen = shared.seen(&context.conversation);
                        seen.check_fresh(&place)?;
                        receiver.finish(&checksum, start.executable).inspect(|_| seen.note(&place))
                    });
                    return Ok(UploadState { notice, ..finished.await? });
                }
                Some(Part::Start(_)) => {
                    return Err(Status::invalid_argument("An upload names its file once."));
                }
                None => return Ok(receiving.0.state()),
            }
        }
    }

    pub(super) async fn import(
        &self,
        mut parts: impl Stream<Item = Result<WorkspacePart, Status>> + Unpin,
    ) -> Result<WorkspaceSummary, Status> {
        let first = next(&mut parts).await?.unwrap_or_default();
        let Some(workspace_part::Part::Name(name)) = &first.part else {
            return Err(Status::invalid_argument("An import must begin by naming its conversation."));
        };
        let folder = self.private_folder(name)?;
        let lock = Arc::new(self.files.0.locks.lock(&folder).await);
        let imported = async {
            let (folder, lock) = (folder.clone(), Arc::clone(&lock));
            let mut import = self.files.blocking(move |_| Ok((Import::begin(folder, &first)?, lock))).await?;
            while let Some(part) = next(&mut parts).await? {
                match self.step(import, |(import, _)| import.take(part)).await? {
                    (Some(summary), _) => return Ok(summary),
                    (None, state) => import = state,
                }
            }
            Err(Status::aborted("The workspace ended before its checksum, so it was discarded."))
        };
        let imported = imported.await;
        match imported {
            Ok(_) => self.workspaces.discard(&folder).await,
            Err(_) => drop(self.step(lock, move |_| archive::abandon_import(&folder)).await?),
        }
        imported
    }
}

async fn next<T>(parts: &mut (impl Stream<Item = Result<T, Status>> + Unpin)) -> Result<Option<T>, Status> {
    let part = tokio::time::timeout(IDLE_LIMIT, parts.next()).await;
    part.map_err(|_| Status::deadline_exceeded("The sender has stopped sending."))?.transpose()
}

#[tonic::async_trait]
impl files_server::Files for FileService {
    type DescribeStream = Items<FileInfo>;
    type DownloadStream = Items<DownloadEvent>;
    type ExportWorkspaceStream = Items<WorkspacePart>;

    async fn describe(&self, request: Request<DescribeRequest>) -> Reply<Self::DescribeStream> {
        let DescribeRequest { file, recursive, children } = request.into_inner();
        let place = self.locate(file).await?;
        let found = self.files.blocking(move |_| download::describe(&place, children, recursive)).await?;
        Ok(Response::new(stream::iter(found).map(Ok).boxed()))
    }

    async fn download(&self, request: Request<DownloadRequest>) -> Reply<Self::DownloadStream> {
        let algorithm = request.get_ref().checksum_kind().into();
        let DownloadRequest { file, offset, version, .. } = request.into_inner();
        let place = self.locate(file).await?;
        let download =
            self.files.blocking(move |_| Download::open(&place, offset, &version, algorithm)).await?;
        let info = stream::iter([Ok(Event::Info(download.info().clone()))]);
        let rest = stream::try_unfold((self.clone(), download), |(service, download)| async {
            let (event, download) = service.step(download, Download::next).await?;
            Ok::<_, Status>(event.map(|event| (event, (service, download))))
        });
        Ok(Response::new(info.chain(rest).map(|event| Ok(DownloadEvent { event: Some(event?) })).boxed()))
    }

    async fn upload_status(&self, request: Request<UploadTarget>) -> Reply<UploadState> {
        let upload = self.find_upload(request.into_inner()).await?;
        Ok(Response::new(self.files.blocking(move |_| upload.state()).await?))
    }

    async fn upload(&self, request: Request<Streaming<UploadPart>>) -> Reply<UploadState> {
        self.receive(request.into_inner()).await.map(Response::new)
    }

    async fn find_workspace(&self, request: Request<WorkspaceName>) -> Reply<FindWorkspaceReply> {
        let (service, name) = (self.clone(), request.into_inner());
        let found = self.files.blocking(move |_| {
            let Ok(folder) = service.private_folder(&name) else { return Ok(FindWorkspaceReply::default()) };
            let exists = folder.try_exists().doing("look at", &folder)?;
            Ok(FindWorkspaceReply { exists, in_use: service.workspaces.in_use(&name.conversation) })
        });
        Ok(Response::new(found.await?))
    }

    async fn export_workspace(&self, request: Request<WorkspaceName>) -> Reply<Self::ExportWorkspaceStream> {
        let name = request.into_inner();
        let folder = self.private_folder(&name)?;
        let (sender, parts) = mpsc::channel(4);
        // Dropping the stream fails the next send, which ends the thread.
        tokio::task::spawn_blocking(move || {
            let send = |part| sender.blocking_send(Ok(part)).map_err(|_| io::ErrorKind::BrokenPipe.into());
            if let Err(error) = archive::export(&folder, name, send) {
                sender.blocking_send(Err(error.into())).ok();
            }
        });
        Ok(Response::new(ReceiverStream::new(parts).boxed()))
    }

    async fn import_workspace(&self, request: Request<Streaming<WorkspacePart>>) -> Reply<WorkspaceSummary> {
        self.import(request.into_inner()).await.map(Response::new)
    }

    async fn remove_workspace(&self, request: Request<WorkspaceName>) -> Reply<RemoveWorkspaceReply> {
        if let Ok(folder) = self.private_folder(request.get_ref()) {
            let lock = self.files.0.locks.lock(&folder).await;
            let removed = self.files.blocking(move |shared| {
                shared.snapshots.forget(&folder);
                archive::remove(&folder).map(|()| (folder, lock))
            });
            let (folder, _lock) = removed.await?;
            self.workspaces.discard(&folder).await;
        }
        Ok(Response::new(RemoveWorkspaceReply {}))
    }

    async fn finish_turn(&self, request: Request<FinishTurnRequest>) -> Reply<FinishTurnReply> {
        let turn = request.into_inner().turn;
        match self
            .files
            .in_turns_workspace(&self.workspaces, turn, |shared, at, turn| shared.snapshots.finish(at, turn))
            .await
        {
            Ok(()) | Err(FileError::NoSnapshot) => Ok(Response::new(FinishTurnReply {})),
            Err(error) => Err(error.into()),
        }
    }

    async fn undo(&self, request: Request<UndoRequest>) -> Reply<UndoReply> {
        let UndoRequest { turn, dry_run } = request.into_inner();
        let undone = self.files.in_turns_workspace(&self.workspaces, turn, move |shared, workspace, turn| {
            shared.snapshots.undo(workspace, &shared.journals, turn, dry_run)
        });
        Ok(Response::new(undone.await?))
    }
}
