//! The part of the channels that is there before the agent is: it knows the bots, and queues posts for them.

use std::{ops::Deref, sync::Arc};

use longarm_agent::{AgentError, Approval, Registry};
use longarm_store::{NewPost, Place, Store, StoreError, derived_id};
pub(crate) use longarm_store::{decode, encode};
use uuid::Uuid;

use crate::{
    Bot, ChannelsConfig, ConfigError, Voice, messaging,
    outbound::{Body, prompts},
    platform::Platform,
};

/// The signal that a bot may have work.
pub(crate) const DUE: &str = "chat.due";
/// A question may stay open for 30 days, and its post is needed to answer it.
const PROMPT_KEEP: u32 = 31 * 86_400;

pub struct OfficeParts {
    pub(crate) config: ChannelsConfig,
    pub(crate) bots: Vec<Bot>,
    pub(crate) store: Store,
    pub(crate) voice: Option<Arc<dyn Voice>>,
}

#[derive(Clone)]
pub struct PostOffice(Arc<OfficeParts>);

impl Deref for PostOffice {
    type Target = OfficeParts;

    fn deref(&self) -> &OfficeParts {
        &self.0
    }
}

impl PostOffice {
    pub fn new(
        config: &ChannelsConfig,
        store: Store,
        voice: Option<Arc<dyn Voice>>,
    ) -> Result<Self, ConfigError> {
        Ok(Self(Arc::new(OfficeParts { bots: config.bots()?, config: config.clone(), store, voice })))
    }

    /// Adds the `messaging` tools.
    pub fn register(&self, registry: &mut Registry) {
        messaging::register(registry, self);
    }

    pub(crate) fn platforms(&self) -> Vec<&'static str> {
        self.bots.iter().map(|bot| bot.platform.name()).collect()
    }

    pub(crate) fn platform(&self, name: &str) -> Option<&dyn Platform> {
        self.bots.iter().map(|bot| &*bot.platform).find(|platform| platform.name() == name)
    }

    pub(crate) fn post(&self, id: Uuid, place: &Place, body: &Body) -> NewPost {
        let subject = body.subject();
        NewPost {
            id,
            place: place.clone(),
            body: encode(body),
            replaces: false,
            subject,
            run: None,
            keep: self.config.keep.get().max(if subject.is_some() { PROMPT_KEEP } else { 0 }),
        }
    }

    pub(crate) async fn queue(&self, posts: &[NewPost]) -> Result<(), StoreError> {
        self.store.add_posts(posts).await?;
        self.store.signal(DUE, "");
        Ok(())
    }

    /// As [`Self::queue`], for what could go on for ever while nothing is delivered. The posts share a room.
    pub(crate) async fn queue_unprompted(&self, posts: &[NewPost]) -> Result<(), AgentError> {
        let (max, Some(first)) = (self.config.max_queued, posts.first()) else { return Ok(()) };
        if self.store.pending_posts(&first.place).await? >= max.get().into()
            && self.store.post(first.id).await?.is_none()
        {
            return Err(AgentError::Invalid(format!(
                "{max} messages already wait for that chat (`channels.max_queued`)\n  `longarm channels` shows why."
            )));
        }
        Ok(self.queue(posts).await?)
    }

    /// Only an owner answers an approval, so the owner is shown those of anyone else.
    pub(crate) async fn escalation(&self, approval: &Approval) -> Result<Option<NewPost>, StoreError> {
        if self.store.user(&approval.user).await?.is_some_and(|user| user.is_owner()) {
            return Ok(None);
        }
        let chat = self.store.chat_of_user(&Default::default(), &self.platforms()).await?;
        let (id, lead) =
            (derived_id(&["escalation", &approval.id().to_string()]), format!("For {}", approval.user));
        Ok(chat.map(|chat| self.post(id, &chat.place, &prompts::approval(approval, Some(&lead)))))
    }
}
