//! Puts incoming files in the workspace's `uploads` folder. While the executor is away they wait in the database.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use longarm_agent::{AgentError, Scope};
use longarm_fleet::{FleetError, Link, RouteError, is_link_failure};
use longarm_proto::UploadStart;
use longarm_store::{ConversationId, FileId, KeptUpload, NewFile, StoreError, derived_id};
use longarm_tools::{Piece, RemoteFile, size};
use ring::digest::{SHA256, digest};
use tonic::{Code, Status};

use crate::{holder::Held, outbound::read_file};

const PIECE_BYTES: usize = 256 << 10;
const MAX_NAMESAKES: u32 = 1000;
/// Between two waits for an executor, each of which takes up to `calls.offline_wait`.
const PAUSE: Duration = Duration::from_secs(3);

/// Why a file is not in the workspace.
#[derive(Clone)]
pub(super) enum Unsaved {
    /// It can be once the executor is back.
    Away,
    Refused(String),
}

pub(super) async fn reach(held: &Held, scope: &Scope) -> Result<Link, Unsaved> {
    held.channels.executors.reach_for(scope, None).await.map_err(|error| match error {
        RouteError::NoneOnline { .. }
        | RouteError::Store(_)
        | RouteError::Fleet(
            FleetError::Offline { .. }
            | FleetError::NoRelay { .. }
            | FleetError::Stopping
            | FleetError::Store(_),
        ) => Unsaved::Away,
        error if error.retry_after().is_some() => Unsaved::Away,
        error => Unsaved::Refused(error.to_string()),
    })
}

/// Returns its path and size, in words.
pub(super) async fn save(
    link: &Link,
    scope: &Scope,
    file: &KeptUpload,
    data: &Bytes,
) -> Result<String, Unsaved> {
    match put(|path| RemoteFile::new(link, scope, path), file.id.to_string(), &file.name, data).await {
        Ok(path) => Ok(format!("{path} ({})", size(file.size))),
        Err(status) if is_link_failure(&status) => Err(Unsaved::Away),
        Err(status) => Err(Unsaved::Refused(status.message().into())),
    }
}

/// Stores a file for [`hand_over`]. Returns false if there is no room. A repeat changes nothing.
pub(super) async fn keep(
    held: &Held,
    scope: &Scope,
    file: &KeptUpload,
    data: &Bytes,
) -> Result<bool, StoreError> {
    let (store, config) = (held.database(), &held.channels.office.config);
    if store.kept_bytes(file.id).await? + file.size > config.max_kept_bytes {
        return Ok(false);
    }
    let bytes = NewFile {
        id: file.id,
        conversation: Some(file.conversation),
        user: scope.user.name.clone(),
        name: file.name.clone(),
        media_type: "application/octet-stream".into(),
        caption: None,
        size: file.size,
    };
    store.begin_file(&bytes).await?;
    for (index, piece) in data.chunks(PIECE_BYTES).enumerate() {
        store.add_file_piece(file.id, (index * PIECE_BYTES) as u64, piece).await?;
    }
    store.keep_upload(held.platform.name(), file, config.keep.get()).await.map(|()| true)
}

/// Waits a while for a conversation's executor, and takes to it the files that were kept. The model hears of them
/// in one message, and so can go on with what it was asked.
pub(crate) async fn hand_over(held: &Held, conversation: ConversationId) -> Result<(), AgentError> {
    let (store, agent) = (held.database(), &held.channels.agent);
    // The message that a file came with is posted meanwhile.
    tokio::time::sleep(PAUSE).await;
    let scope = agent.scope(conversation).await?;
    let link = reach(held, &scope).await;
    let (mut ended, mut arrived) = (Vec::<FileId>::new(), Vec::new());
    let id = |what: &str, file: FileId| derived_id(&[what, &file.to_string()]).into();
    for (file, expired) in store.kept_uploads(held.platform.name(), conversation).await? {
        let saved = match &link {
            Ok(link) => {
                let _room = held.channels.downloads().acquire().await;
                match read_file(store, file.id, file.size).await {
                    Ok(data) => save(link, &scope, &file, &data).await,
                    Err(error) if error.is_unavailable() => return Err(error.into()),
                    Err(_) => Err(Unsaved::Refused("it is older than `retention.files`".into())),
                }
            }
            Err(unsaved) => Err(unsaved.clone()),
        };
        let lost = match saved {
            Ok(path) => {
                arrived.extend(file.awaited.then_some((file.id, path)));
                None
            }
            Err(Unsaved::Away) if !expired => break,
            Err(Unsaved::Away) => Some("its executor was offline for longer than `channels.keep`".into()),
            Err(Unsaved::Refused(why)) => Some(why),
        };
        if let Some(why) = lost.filter(|_| file.awaited) {
            let text = format!("`{}` was not saved: {why}", file.name);
            once(agent.announce(conversation, id("lost", file.id), &text).await)?;
        }
        ended.push(file.id);
    }
    if let Some((last, _)) = arrived.last() {
        let paths = Vec::from_iter(arrived.iter().map(|(_, path)| path.as_str())).join(", ");
        let text = format!("The executor is back, and what the user attached is now saved: {paths}");
        once(agent.inform(conversation, id("arrived", *last), &text).await.map(drop))?;
    }
    if !ended.is_empty() {
        store.release_uploads(&ended).await?;
    }
    Ok(())
}

/// A repeat may be worded otherwise than the message that stands.
fn once(said: Result<(), AgentError>) -> Result<(), AgentError> {
    if matches!(said, Err(AgentError::KeyReused)) { Ok(()) } else { said }
}

fn numbered(name: &str, number: u32) -> String {
    let (stem, extension) = name.split_at(name.find('.').unwrap_or(name.len()));
    if number == 1 { name.into() } else { format!("{stem}-{number}{extension}") }
}

/// Uploads under the first name that no other file has, and returns its path. A repeat finds its own upload.
async fn put(
    at: impl Fn(&str) -> RemoteFile,
    id: String,
    name: &str,
    data: &Bytes,
) -> Result<String, Status> {
    for number in 1..=MAX_NAMESAKES {
        let path = format!("uploads/{}", numbered(name, number));
        let file = at(&path);
        let target = file.upload_target(id.clone(), true);
        match file.describe(false).await {
            Err(status) if status.code() == Code::NotFound => {}
            Err(status) => return Err(status),
            Ok(_) if file.upload_state(target.clone()).await.is_ok_and(|it| it.complete) => return Ok(path),
            Ok(_) => continue,
        }
        let mut pieces =
            Vec::from_iter(data.chunks(PIECE_BYTES).map(|piece| Ok(Piece::Data(data.slice_ref(piece)))));
        let whole = data.clone();
        let checksum =
            tokio::task::spawn_blocking(move || Bytes::copy_from_slice(digest(&SHA256, &whole).as_ref()));
        pieces.push(checksum.await.map(Piece::Checksum).map_err(|error| Status::internal(error.to_string())));
        file.upload(UploadStart { target: Some(target), ..UploadStart::default() }, stream::iter(pieces))
            .await?;
        return Ok(path);
    }
    Err(Status::already_exists(format!("uploads/ has {MAX_NAMESAKES} files of that name")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_goes_before_the_whole_extension() {
        assert_eq!(numbered("logs.tar.gz", 2), "logs-2.tar.gz");
    }
}
