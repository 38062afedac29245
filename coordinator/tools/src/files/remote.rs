//! One path on an executor. Each method is one attempt over one link, and can start from an offset.

use std::pin::pin;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use longarm_agent::Scope;
use longarm_fleet::Link;
use longarm_proto::{
    ChecksumKind, DescribeRequest, DownloadEvent, DownloadRequest, FileInfo, FileKind, FilePath,
    MAX_MESSAGE_BYTES, UploadPart, UploadStart, UploadState, UploadTarget, download_event::Event,
    files_client::FilesClient, upload_part::Part,
};
use longarm_transfer::Algorithm;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming};

use crate::Executors;

pub(super) fn client(link: &Link) -> FilesClient<longarm_link::Channel> {
    FilesClient::new(link.channel()).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub struct RemoteFile {
    link: Link,
    file: FilePath,
}

/// A file travels as data and then a checksum.
pub enum Piece {
    Data(Bytes),
    /// Of the whole file, whatever the offset.
    Checksum(Bytes),
}

impl RemoteFile {
    pub fn new(link: &Link, scope: &Scope, path: &str) -> Self {
        let context = Some(Executors::context(scope, Executors::follows_owner(link)));
        Self { link: link.clone(), file: FilePath { context, path: path.into() } }
    }

    pub fn executor(&self) -> &str {
        self.link.name()
    }

    /// What is at the path, and then everything below it.
    pub async fn describe(&self, recursive: bool) -> Result<Vec<FileInfo>, Status> {
        self.list(DescribeRequest { recursive, ..DescribeRequest::default() }).await
    }

    /// What is at the path, and then what is directly in it.
    pub async fn children(&self) -> Result<Vec<FileInfo>, Status> {
        self.list(DescribeRequest { children: true, ..DescribeRequest::default() }).await
    }

    async fn list(&self, depth: DescribeRequest) -> Result<Vec<FileInfo>, Status> {
        let request = DescribeRequest { file: Some(self.file.clone()), ..depth };
        client(&self.link).describe(request).await?.into_inner().try_collect().await
    }

    /// As with `cp`, a file that is sent to a folder keeps its own name.
    pub async fn or_inside(mut self, name: &str) -> Result<Self, Status> {
        let is_folder = self.file.path.ends_with('/')
            || match self.describe(false).await {
                Err(status) if status.code() == Code::NotFound => false,
                found => found?.first().is_some_and(|found| found.kind() == FileKind::Folder),
            };
        if is_folder {
            let separator = if self.file.path.is_empty() { "" } else { "/" };
            self.file.path = format!("{}{separator}{name}", self.file.path);
        }
        Ok(self)
    }

    /// An offset past the end gives only the SHA-256. With a `version`, any other is `Aborted`.
    pub async fn download(&self, offset: u64, version: &str) -> Result<Download, Status> {
        self.download_with(Algorithm::Sha256, offset, version).await
    }

    pub async fn download_with(
        &self,
        checksum: Algorithm,
        offset: u64,
        version: &str,
    ) -> Result<Download, Status> {
        let (file, checksum_kind) = (Some(self.file.clone()), ChecksumKind::from(checksum).into());
        let request = DownloadRequest { file, offset, version: version.into(), checksum_kind };
        let mut events = client(&self.link).download(request).await?.into_inner();
        match events.message().await?.and_then(|first| first.event) {
            Some(Event::Info(info)) => Ok(Download { info, events }),
            _ => Err(cut_short()),
        }
    }

    /// Uploads with the same `id` continue each other. With `once`, a repeat of a finished one does nothing.
    pub fn upload_target(&self, id: String, once: bool) -> UploadTarget {
        UploadTarget { file: Some(self.file.clone()), upload_id: id, once }
    }

    pub async fn upload_state(&self, target: UploadTarget) -> Result<UploadState, Status> {
        Ok(client(&self.link).upload_status(target).await?.into_inner())
    }

    /// If `pieces` fails, the executor keeps what it has got, and that error is returned.
    pub async fn upload<E: From<Status>>(
        &self,
        start: UploadStart,
        pieces: impl Stream<Item = Result<Piece, E>>,
    ) -> Result<UploadState, E> {
        let (sender, parts) = mpsc::channel(2);
        let feed = async move {
            let (mut pieces, mut part) = (pin!(pieces), Part::Start(start));
            while sender.send(UploadPart { part: Some(part) }).await.is_ok() {
                part = match pieces.try_next().await? {
                    Some(Piece::Data(data)) => Part::Data(data),
                    Some(Piece::Checksum(checksum)) => Part::Checksum(checksum),
                    None => break,
                };
            }
            Ok::<_, E>(())
        };
        let mut client = client(&self.link);
        let mut reply = pin!(client.upload(ReceiverStream::new(parts)));
        let reply = tokio::select! {
            reply = &mut reply => reply,
            fed = feed => {
                let reply = reply.await;
                fed?;
                reply
            }
        };
        Ok(reply?.into_inner())
    }
}

pub struct Download {
    pub info: FileInfo,
    events: Streaming<DownloadEvent>,
}

impl Download {
    /// The checksum is the last piece.
    pub async fn next(&mut self) -> Result<Piece, Status> {
        match self.events.message().await?.and_then(|next| next.event) {
            Some(Event::Data(data)) => Ok(Piece::Data(data)),
            Some(Event::Checksum(checksum)) => Ok(Piece::Checksum(checksum)),
            Some(Event::Info(_)) | None => Err(cut_short()),
        }
    }

    /// The file's own name.
    pub fn name(&self) -> &str {
        self.info.path.rsplit('/').next().unwrap_or_default()
    }
}

fn cut_short() -> Status {
    Status::unavailable("the download ended before its checksum")
}
