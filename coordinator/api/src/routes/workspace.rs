//! Uploads to and downloads from a workspace. The bytes stream through, and only the executor opens a path.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use longarm_agent::{Scope, Settings, Shell};
use longarm_fleet::is_link_failure;
use longarm_proto::{ChecksumKind, FileKind, UploadStart, UploadState};
use longarm_store::ConversationId;
use longarm_tools::{Download, Piece, RemoteFile};
use longarm_transfer::{Algorithm, Hasher};
use tonic::{Code, Status};
use uuid::Uuid;

use super::Reply;
use crate::{
    Api,
    auth::{Caller, refuse_guest},
    byte_range::{self, ByteRange, Served},
    error::ApiError,
    extract::{Path, Query, discard},
    own::Own,
    table::Routes,
    wire::{Checksum, Entries, Entry, EntryKind, FileQuery, Upload, split_trailer},
};

pub(super) fn routes() -> Routes {
    Routes::new("Files")
        .get("/v1/workspace/entries", "List what is at a path", entries)
        .get("/v1/workspace/file", "Download a file", download)
        .with(byte_range::describe)
        .put("/v1/workspace/file", "Upload a file", upload)
        .takes("application/octet-stream")
        .get("/v1/workspace/upload", "Find where to resume an upload", upload_state)
        .get("/v1/workspace/checksum", "Read a file's checksum", checksum)
        .put("/v1/conversations/{id}/uploads/{name}", "Upload a file for a conversation", attach)
        .takes("application/octet-stream")
}

async fn find(api: &Api, Caller(user): &Caller, query: &FileQuery) -> Result<RemoteFile, ApiError> {
    let scope = match query.conversation {
        Some(id) => api.agent.scope(Own::check(api, user, id).await?.0).await?,
        None => {
            let shell = query.shell_folder.clone().map(|folder| Shell { folder, ..Shell::default() });
            Scope::of(user.clone(), Settings { shell, ..Settings::default() })
        }
    };
    let link = api.executors.reach_for(&scope, query.executor.as_deref()).await?;
    Ok(RemoteFile::new(&link, &scope, &query.path))
}

async fn entries(State(api): State<Api>, caller: Caller, Query(query): Query<FileQuery>) -> Reply<Entries> {
    let file = find(&api, &caller, &query).await?;
    let shallow = query.children && !query.recursive;
    let found = if shallow { file.children().await? } else { file.describe(query.recursive).await? };
    let entries = found.into_iter().map(|info| {
        let kind = match info.kind() {
            FileKind::File => EntryKind::File,
            FileKind::Folder => EntryKind::Folder,
            FileKind::Other => EntryKind::Other,
        };
        Entry { path: info.path, kind, size: info.size, executable: info.executable }
    });
    Ok(Json(Entries { executor: file.executor().into(), entries: entries.collect() }))
}

async fn checksum(State(api): State<Api>, caller: Caller, Query(query): Query<FileQuery>) -> Reply<Checksum> {
    let mut download = find(&api, &caller, &query).await?.download(u64::MAX, "").await?;
    loop {
        if let Piece::Checksum(sha256) = download.next().await? {
            return Ok(Json(Checksum { size: download.info.size, sha256: hex::encode(sha256) }));
        }
    }
}

async fn download(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<FileQuery>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let file = find(&api, &caller, &query).await?;
    if let Some(algorithm) = query.checksum_follows {
        return with_checksum(
            file.download_with(algorithm, query.offset, "").await?,
            algorithm,
            query.offset,
        );
    }
    if query.offset > 0 {
        return Err(ApiError::invalid(
            "a download takes `offset` only with `checksum_follows`\n  Send a Range header.",
        ));
    }
    let asked = ByteRange::asked(&headers).map_or(0, |range| range.start);
    let mut download = file.download(asked, "").await?;
    let (name, info) = (download.name().to_owned(), download.info.clone());
    let served = Served {
        name: &name,
        media_type: "application/octet-stream",
        size: info.size,
        version: &info.version,
    };
    let range = served.range(&headers)?;
    if range.start != asked {
        download = file.download(range.start, &info.version).await?;
    }
    let to_the_end = range.end == info.size;
    let bytes =
        stream::try_unfold((download, range.end - range.start), move |(mut download, left)| async move {
            if left == 0 {
                return Ok::<_, Status>(None);
            }
            let data = next_data(&mut download, left, to_the_end).await?;
            let left = left - data.len() as u64;
            Ok(Some((data, (download, left))))
        });
    served.reply(range, bytes)
}

fn with_checksum(download: Download, algorithm: Algorithm, offset: u64) -> Result<Response, ApiError> {
    let (name, version) = (download.name().to_owned(), download.info.version.clone());
    let size = download.info.size.saturating_sub(offset).saturating_add(algorithm.length() as u64);
    let bytes = stream::try_unfold(Some(download), |download| async {
        let Some(mut download) = download else { return Ok::<_, Status>(None) };
        Ok(Some(match download.next().await? {
            Piece::Data(data) => (data, Some(download)),
            Piece::Checksum(checksum) => (checksum, None),
        }))
    });
    let served = Served { name: &name, media_type: "application/octet-stream", size, version: &version };
    served.reply(ByteRange { start: 0, end: size }, bytes)
}

/// The file's last bytes wait for its checksum, which does not come if it was rewritten meanwhile.
async fn next_data(download: &mut Download, left: u64, to_the_end: bool) -> Result<Bytes, Status> {
    let Piece::Data(mut data) = download.next().await? else {
        return Err(Status::data_loss("the file ended early"));
    };
    data.truncate(left.try_into().unwrap_or(usize::MAX));
    if to_the_end && data.len() as u64 == left {
        download.next().await?;
    }
    Ok(data)
}

async fn upload_state(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<FileQuery>,
) -> Reply<Upload> {
    let id = resumable_id(&query)?
        .ok_or_else(|| ApiError::invalid("an upload is found by its `sha256` or its `upload_id`"))?;
    let file = find(&api, &caller, &query).await?;
    Ok(report(&file, file.upload_state(file.upload_target(id, false)).await?))
}

async fn upload(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<FileQuery>,
    body: Body,
) -> Reply<Upload> {
    let mut chunks = body.into_data_stream();
    let uploaded = async {
        refuse_guest(&caller.0)?;
        let (given, id) = (given_checksum(&query)?, resumable_id(&query)?);
        if id.is_none() && query.offset > 0 {
            return Err(ApiError::invalid(
                "an upload can only be resumed if it has a `sha256` or an `upload_id`",
            ));
        }
        let file = find(&api, &caller, &query).await?;
        let id = id.unwrap_or_else(|| Uuid::now_v7().to_string());
        let start = UploadStart {
            target: Some(file.upload_target(id, false)),
            offset: query.offset,
            executable: query.executable,
            checksum_kind: ChecksumKind::from(query.checksum_follows.unwrap_or_default()).into(),
        };
        let body = (&mut chunks)
            .map_err(|error| ApiError::invalid(format!("the request's body was cut off: {error}")));
        let pieces = match query.checksum_follows {
            Some(algorithm) => split_trailer(body, algorithm).left_stream(),
            None => add_checksum(body, given).right_stream(),
        };
        let state = file.upload(start, pieces).await;
        // A drain waits only a minute for an upload, and may have moved the workspace without this one.
        if query.conversation.is_some() && find(&api, &caller, &query).await?.executor() != file.executor() {
            let why = "the workspace moved to another executor during the upload\n  Send it again.";
            return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why));
        }
        Ok(report(&file, state?))
    };
    let uploaded = uploaded.await;
    if uploaded.is_err() {
        discard(&mut chunks).await;
    }
    uploaded
}

/// The checksum is the one that was given, or else the body's own.
fn add_checksum(
    body: impl Stream<Item = Result<Bytes, ApiError>> + Unpin,
    given: Option<Vec<u8>>,
) -> impl Stream<Item = Result<Piece, ApiError>> {
    stream::try_unfold(Some((body, Hasher::new(Algorithm::Sha256), given)), |reading| async move {
        let Some((mut body, mut hasher, given)) = reading else { return Ok(None) };
        let Some(data) = body.try_next().await? else {
            let sha256 = given.unwrap_or_else(|| hasher.checksum());
            return Ok(Some((Piece::Checksum(sha256.into()), None)));
        };
        if given.is_none() {
            hasher.update(&data);
        }
        Ok(Some((Piece::Data(data), Some((body, hasher, given)))))
    })
}

/// An upload for a conversation, to its workspace's `uploads` folder.
async fn attach(
    api: State<Api>,
    caller: Caller,
    Path((id, name)): Path<(ConversationId, String)>,
    Query(query): Query<FileQuery>,
    body: Body,
) -> Reply<Upload> {
    if name.contains(['/', '\\']) || matches!(&*name, "." | "..") {
        return Err(ApiError::new(StatusCode::BAD_REQUEST, format!("{name:?} is not a file's name")));
    }
    upload(
        api,
        caller,
        Query(FileQuery { path: format!("uploads/{name}"), conversation: Some(id), ..query }),
        body,
    )
    .await
}

/// What a later request can find the upload by. Only one whose sender gives the checksum can be resumed.
fn resumable_id(query: &FileQuery) -> Result<Option<String>, ApiError> {
    match (given_checksum(query)?, query.checksum_follows.is_some(), &query.upload_id) {
        (given, false, None) => Ok(given.map(hex::encode)),
        (None, true, name) => Ok(name.as_ref().map(|name| format!("named {name}"))),
        _ => Err(ApiError::invalid(
            "give either `sha256`, or `checksum_follows` with or without an `upload_id`",
        )),
    }
}

fn given_checksum(query: &FileQuery) -> Result<Option<Vec<u8>>, ApiError> {
    let parse =
        |text: &String| hex::decode(text).ok().filter(|bytes| bytes.len() == Algorithm::Sha256.length());
    query
        .sha256
        .as_ref()
        .map(|text| parse(text).ok_or_else(|| ApiError::invalid("sha256 must be 64 hex digits")))
        .transpose()
}

fn report(file: &RemoteFile, state: UploadState) -> Json<Upload> {
    let UploadState { path, received, complete, sha256, .. } = state;
    let sha256 = (!sha256.is_empty()).then(|| hex::encode(sha256));
    Json(Upload { executor: file.executor().into(), path, received, complete, sha256 })
}

/// What an executor said about a file.
impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        let code = match status.code() {
            _ if is_link_failure(&status) => {
                let why = "the link to the executor was lost\n  Send the request again.";
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, why);
            }
            Code::InvalidArgument | Code::OutOfRange => StatusCode::BAD_REQUEST,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::FailedPrecondition | Code::Aborted => StatusCode::CONFLICT,
            Code::DataLoss => StatusCode::UNPROCESSABLE_ENTITY,
            Code::ResourceExhausted => StatusCode::INSUFFICIENT_STORAGE,
            Code::DeadlineExceeded => StatusCode::REQUEST_TIMEOUT,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self::new(code, status.message())
    }
}
