//! Makes a room show its posts, oldest first and one request at a time. What was sent is recorded afterwards,
//! so a crash in between repeats that one message where the platform has no idempotency key.

use std::time::Duration;

use longarm_agent::AgentError;
use longarm_store::{FileId, StoreError, StoredPost, UserName, derived_id};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use uuid::Uuid;

use super::{Body, files};
use crate::{
    holder::{Held, pause},
    office::{decode, encode},
    platform::{Address, Block, Media, Message, PlatformError, Upload},
};

/// How often a room that refuses the bot is tried again, unless someone there writes first.
const BLOCKED_RETRY: Duration = Duration::from_secs(300);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// One of the platform's messages that show a post. This is a stored format.
#[derive(Clone, Serialize, Deserialize)]
struct Shown {
    id: String,
    /// Of the [`Message`] that it shows. Nil for a file.
    digest: Uuid,
}

enum Setback {
    Platform(PlatformError),
    Store(StoreError),
}

impl From<PlatformError> for Setback {
    fn from(error: PlatformError) -> Self {
        Self::Platform(error)
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// Returns once the room has nothing that is due.
pub(crate) async fn drain(held: &Held, room: &str) -> Result<(), AgentError> {
    let (store, platform, mut failures) = (held.database(), held.platform.name(), 0);
    while let Some(post) = store.next_post(platform, room).await? {
        let limits = held.platform.limits();
        let gap = if post.place.person().is_some() { limits.direct_gap } else { limits.group_gap };
        if post.expired {
            let why = post.error.as_deref().unwrap_or("it could not be sent");
            store.finish_post(&post, Some(&format!("given up after `channels.keep`: {why}"))).await?;
            continue;
        }
        let busy = held.channels.busy().await;
        let sent = Sending { held, post: &post, gap }.advance().await;
        drop(busy);
        let (wait, fault) = match sent {
            Ok(requested) => {
                failures = 0;
                sleep(if requested { gap } else { Duration::ZERO }).await;
                continue;
            }
            Err(Setback::Store(error)) if error.is_unavailable() => return Err(error.into()),
            Err(Setback::Platform(PlatformError::RateLimited(wait))) => {
                (wait.max(gap).min(LONGEST_WAIT), None)
            }
            Err(Setback::Platform(PlatformError::Unavailable(why))) => {
                held.log(&why);
                failures += 1;
                (pause(failures - 1).max(gap), Some(why))
            }
            Err(Setback::Platform(PlatformError::Blocked(why))) => {
                held.log(&format!("{room} refuses messages, which are kept: {why}"));
                return Ok(store.delay_post(post.id, BLOCKED_RETRY, Some(&why), true).await?);
            }
            Err(Setback::Platform(PlatformError::Revoked(why))) => {
                let _ = held.refusal.set(why);
                return std::future::pending().await;
            }
            Err(Setback::Platform(PlatformError::Moved(new))) if new != room => {
                return Ok(store.move_room(platform, room, &new).await?);
            }
            Err(Setback::Platform(error)) => {
                give_up(held, &post, &error.to_string(), gap).await?;
                continue;
            }
            Err(Setback::Store(error)) => {
                give_up(held, &post, &error.to_string(), gap).await?;
                continue;
            }
        };
        store.delay_post(post.id, wait, fault.as_deref(), false).await?;
        sleep(wait).await;
    }
    Ok(())
}

async fn give_up(held: &Held, post: &StoredPost, why: &str, gap: Duration) -> Result<(), StoreError> {
    held.log(&format!("a message to {} was given up: {why}", post.place.room));
    held.database().finish_post(post, Some(why)).await?;
    sleep(gap).await;
    Ok(())
}

struct Sending<'a> {
    held: &'a Held,
    post: &'a StoredPost,
    gap: Duration,
}

impl Sending<'_> {
    /// Sends or edits the first message that is not as it should be, and returns whether there was one.
    async fn advance(&self) -> Result<bool, Setback> {
        let (store, post) = (self.held.database(), self.post);
        let (body, mut shown): (Body, Vec<Shown>) =
            (decode("a post", &post.body)?, decode("a post", &post.shown)?);
        let mut messages = body.messages(post.outcome.as_deref(), &self.held.platform.limits());
        let uploaded = match &body {
            Body::File { id, user, media, caption } if shown.is_empty() => {
                self.send_file(*id, user, *media, caption.as_deref()).await?
            }
            Body::Speech { user, text } if shown.is_empty() => self.speak(user, text).await?,
            _ => None,
        };
        let requested = uploaded.is_some();
        shown.extend(uploaded.map(|id| Shown { id, digest: Uuid::nil() }));
        if shown.first().is_some_and(|first| first.digest.is_nil()) {
            self.record(&shown).await?;
            store.finish_post(post, None).await?;
            return Ok(requested);
        }
        // A draft may have been longer than the reply that followed it.
        let blank = Message { blocks: vec![Block::Plain("…".into())], ..Message::default() };
        messages.resize(messages.len().max(shown.len()), blank);
        let digests = Vec::from_iter(messages.iter().map(|message| derived_id(&[encode(message)])));
        let stale = |index: &usize| shown.get(*index).is_none_or(|it| it.digest != digests[*index]);
        let stale = Vec::from_iter((0..messages.len()).filter(stale).take(2));
        if let Some(&index) = stale.first() {
            let id = self.show(&messages[index], index, shown.get(index).map(|it| it.id.as_str())).await?;
            shown.splice(index..shown.len().min(index + 1), [Shown { id, digest: digests[index] }]);
            self.record(&shown).await?;
        }
        if stale.len() < 2 {
            store.finish_post(post, None).await?;
        }
        Ok(!stale.is_empty())
    }

    /// Rides out an outage of the database, since to give up would be to send the message again.
    async fn record(&self, shown: &[Shown]) -> Result<(), StoreError> {
        loop {
            match self.held.database().show_post(self.post.id, &encode(&shown)).await {
                Err(error) if error.is_unavailable() => sleep(pause(0)).await,
                recorded => return recorded,
            }
        }
    }

    async fn address(&self) -> Result<Address, PlatformError> {
        let address = self.held.address(&self.post.place).await?;
        self.held.pace().await;
        Ok(address)
    }

    /// The same on every attempt at one message.
    fn key(&self, part: &str) -> String {
        derived_id(&[self.post.id.as_bytes(), part.as_bytes()]).simple().to_string()[..24].into()
    }

    /// Returns the id of the message that shows it: `old`, unless that is gone.
    async fn show(
        &self,
        message: &Message,
        index: usize,
        mut old: Option<&str>,
    ) -> Result<String, PlatformError> {
        let (platform, mut message) = (&self.held.platform, message.clone());
        // A replacement must not be taken for a repeat of the message that it replaces.
        let key = self.key(&format!("{index} {}", old.unwrap_or_default()));
        loop {
            let to = self.address().await?;
            let shown = match old {
                Some(id) => platform.edit(&to, id, &message).await.map(|()| id.to_owned()),
                None => platform.send(&to, &message, &key).await,
            };
            match shown {
                Err(PlatformError::BadMarkup(_) | PlatformError::Rejected(_)) if !message.plain => {
                    message.plain = true
                }
                Err(PlatformError::Gone | PlatformError::Rejected(_)) if old.is_some() => old = None,
                shown => return shown,
            }
            sleep(self.gap).await;
        }
    }

    /// Sends a file as what it is, or else as a document, or else as a link. `None` if there is no such file.
    async fn send_file(
        &self,
        id: FileId,
        user: &UserName,
        media: Option<Media>,
        caption: Option<&str>,
    ) -> Result<Option<String>, Setback> {
        let (channels, store) = (&self.held.channels, self.held.database());
        let Some(file) = store.sent_file(id).await?.map(|it| it.about).filter(|file| file.user == *user)
        else {
            return Ok(None);
        };
        if (1..=self.held.platform.limits().upload_bytes).contains(&file.size) {
            let _room = channels.uploads().acquire().await;
            if let Some(id) =
                self.upload(files::load(store, &file, media, caption.map(Into::into)).await?).await?
            {
                return Ok(Some(id));
            }
        }
        let link = Message { blocks: files::link(channels, &file, caption)?, ..Message::default() };
        Ok(Some(self.show(&link, 0, None).await?))
    }

    /// `None` leaves the words to be sent as text.
    async fn speak(&self, user: &UserName, text: &str) -> Result<Option<String>, Setback> {
        let Some(voice) = &self.held.channels.office.voice else { return Ok(None) };
        let _room = self.held.channels.uploads().acquire().await;
        match voice.speak(user, text).await {
            Ok(note) => Ok(self.upload(note).await?),
            Err(why) => {
                self.held.log(&format!("a voice note is sent as text: {why}"));
                Ok(None)
            }
        }
    }

    /// `None` if the platform will not take it in any form.
    async fn upload(&self, mut file: Upload) -> Result<Option<String>, PlatformError> {
        loop {
            match self.held.platform.upload(&self.address().await?, &file, &self.key("file")).await {
                Err(PlatformError::TooLarge | PlatformError::Rejected(_)) => sleep(self.gap).await,
                sent => return sent.map(Some),
            }
            if std::mem::replace(&mut file.media, Media::Document) == Media::Document {
                return Ok(None);
            }
        }
    }
}
