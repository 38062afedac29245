//! What comes in. An update is stored, and then handled until that is recorded. Every effect has an id derived
//! from the update's, so handling it again after a crash changes nothing.

mod attachments;
mod message;
pub(crate) mod pairing;
mod press;
mod uploads;

use std::time::Duration;

use longarm_agent::AgentError;
use longarm_store::{NewUpdate, Place, Store, StoreError, StoredUpdate, derived_id};
use longarm_telemetry::{Span, SpanKind, within};
use uuid::Uuid;

pub(crate) use self::uploads::hand_over;
use crate::{
    holder::Held,
    office::{DUE, decode, encode},
    outbound::Body,
    platform::{Block, Event, Incoming, Platform, PlatformError, Update},
    split::shorten,
};

const MAX_PENDING: u32 = 10_000;
/// An album is whole once no part of it has come for this long.
const ALBUM_WAIT: Duration = Duration::from_millis(1500);
const MAX_NAME: usize = 80;

pub(crate) async fn store(
    store: &Store,
    platform: &dyn Platform,
    updates: Vec<Update>,
    cursor: Option<String>,
) -> Result<(), PlatformError> {
    let updates = Vec::from_iter(updates.iter().map(|update| {
        // A press is answered at once, even while a message of its chat waits for an executor.
        let kind = if matches!(update.event, Event::Press(_)) { "press" } else { "message" };
        NewUpdate {
            id: derived_id(&["update", platform.name(), &platform.bot(), &update.id]),
            lane: format!("{kind} {} {}", update.at.chat, update.at.topic.as_deref().unwrap_or_default()),
            body: encode(update),
        }
    }));
    match store.store_updates(platform.name(), &updates, cursor.as_deref(), MAX_PENDING).await {
        Ok(true) if updates.is_empty() => {}
        Ok(true) => store.signal(DUE, ""),
        Ok(false) => {
            return Err(PlatformError::Unavailable(format!("{MAX_PENDING} updates wait to be handled")));
        }
        Err(error) => return Err(PlatformError::Unavailable(error.to_string())),
    }
    Ok(())
}

/// Handles a lane's updates in order, until there are none.
pub(crate) async fn drain(held: &Held, lane: &str) -> Result<(), AgentError> {
    let store = held.database();
    loop {
        let pending = store.pending_updates(held.platform.name(), lane).await?;
        let Some((first, rest)) = pending.split_first() else { return Ok(()) };
        let mut update: Update = match decode("an update", &first.body) {
            Ok(update) => update,
            Err(error) => {
                store.finish_updates(&[first.id]).await?;
                return Err(error.into());
            }
        };
        let (mut ids, mut newest) = (vec![first.id], first.age);
        if let Event::Message(whole @ Incoming { album: Some(_), .. }) = &mut update.event {
            for part in rest.iter().filter(|part| join_album(whole, &update.from.id, part)) {
                ids.push(part.id);
                newest = part.age;
            }
            if newest < ALBUM_WAIT {
                tokio::time::sleep(ALBUM_WAIT - newest).await;
                continue;
            }
        }
        let _busy = held.channels.busy().await;
        let arrival = Arrival::new(held, first.id, &update);
        let handled = if first.doubtful { arrival.decline().await } else { arrival.traced().await };
        match handled {
            Ok(()) => {}
            Err(AgentError::Store(error)) if error.is_unavailable() => return Err(error.into()),
            Err(AgentError::Stopping) => return Err(AgentError::Stopping),
            Err(AgentError::Store(error)) => held.log(&format!("an update was dropped: {error}")),
            Err(refusal) => arrival.reply("refusal", format!("That was not taken: {refusal}")).await?,
        }
        store.finish_updates(&ids).await?;
    }
}

/// Adds `part` to `whole` if it is of the same album.
fn join_album(whole: &mut Incoming, sender: &str, part: &StoredUpdate) -> bool {
    let Ok(Update { from, event: Event::Message(part), .. }) = decode("an update", &part.body) else {
        return false;
    };
    let belongs = part.album == whole.album && from.id == sender;
    if belongs {
        whole.text = format!("{}\n{}", whole.text, part.text).trim().to_owned();
        whole.addressed |= part.addressed;
        whole.quote = whole.quote.take().or(part.quote);
        whole.attachments.extend(part.attachments);
    }
    belongs
}

/// One update, being handled.
struct Arrival<'a> {
    held: &'a Held,
    id: Uuid,
    update: &'a Update,
    place: Place,
}

impl<'a> Arrival<'a> {
    fn new(held: &'a Held, id: Uuid, update: &'a Update) -> Self {
        let room = match update.group {
            Some(_) => update.at.chat.clone(),
            None => Place::direct(&update.from.id),
        };
        // Only a message shows whose chat it is.
        if update.group.is_none() && matches!(update.event, Event::Message(_)) {
            held.know_direct_chat(&update.from.id, &update.at.chat);
        }
        let topic = update.at.topic.clone().unwrap_or_default();
        Self { held, id, update, place: Place { platform: held.platform.name().into(), room, topic } }
    }

    /// Handles it at the start of a trace, which the turn that it wakes continues.
    async fn traced(&self) -> Result<(), AgentError> {
        let platform = self.held.platform.name();
        let mut span = Span::under(None, SpanKind::Consumer, format_args!("process {platform}"));
        span.set("messaging.system", platform);
        span.set("messaging.operation.name", "process");
        span.set("messaging.operation.type", "process");
        within(span.context(), self.handle()).await.inspect_err(|_| span.fail("not_taken"))
    }

    async fn handle(&self) -> Result<(), AgentError> {
        let (store, Place { platform, room, .. }) = (self.held.database(), &self.place);
        let user = store.account_user(platform, &self.update.from.id).await?;
        match &self.update.event {
            Event::Message(message) => self.message(user, message).await,
            Event::Press(press) => self.press(user, press).await,
            Event::Moved(new) => Ok(store.move_room(platform, room, new).await?),
        }
    }

    /// Tells a user that a message which came with a backup is not acted on, since it may have been already.
    async fn decline(&self) -> Result<(), AgentError> {
        const NOTICE: &str = "longarm was restored from a backup that was taken just as a message of yours \
            arrived. It may have been acted on since, so it was left. Send it again if it was not.";
        let is_for_the_agent = match &self.update.event {
            Event::Message(message) => self.update.group.is_none() || message.addressed,
            Event::Press(_) => return Ok(()),
            Event::Moved(_) => return self.handle().await,
        };
        let user = self.held.database().account_user(&self.place.platform, &self.update.from.id).await?;
        if is_for_the_agent && user.is_some() {
            self.reply("restored", NOTICE).await?;
        }
        Ok(())
    }

    fn derived(&self, part: &str) -> Uuid {
        derived_id(&[self.id.as_bytes(), part.as_bytes()])
    }

    /// In a group, an answer says which message it is for.
    fn reply_to(&self) -> Option<&str> {
        match &self.update.event {
            Event::Message(message) if self.update.group.is_some() => Some(&message.id),
            _ => None,
        }
    }

    /// `key` tells one update's replies apart.
    async fn reply(&self, key: &str, text: impl Into<String>) -> Result<(), StoreError> {
        let office = &self.held.channels.office;
        let body = Body::text(Block::Plain(text.into()), self.reply_to());
        office.queue(&[office.post(self.derived(key), &self.place, &body)]).await
    }
}

/// A name that someone chose, on one short line.
fn one_line(name: &str) -> String {
    let words = name.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty());
    shorten(&Vec::from_iter(words).join(" "), MAX_NAME)
}
