//! The channels as the rest of the coordinator sees them.

use std::{convert::Infallible, net::SocketAddr, ops::Deref, sync::Arc, time::Duration};

use futures_util::future::join_all;
use jiff::Timestamp;
use longarm_agent::{Agent, AgentError};
use longarm_store::{BotRecord, Chat, FileId, StoreError, UserName, Vault};
use longarm_tools::Executors;
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, Semaphore};

use crate::{
    Commands, PostOffice, holder,
    inbound::{self, pairing},
    platform::PlatformError,
};

const LINK_PURPOSE: &str = "link to a file";
/// How many files are in memory at once, on their way in and on their way out.
const TRANSFERS: usize = 3;
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);

pub struct Parts {
    pub office: PostOffice,
    pub agent: Agent,
    pub executors: Executors,
    pub vault: Vault,
    /// Where the HTTP API listens.
    pub http: SocketAddr,
}

#[derive(Clone)]
pub struct Channels(Arc<(Parts, [Semaphore; 2], RwLock<()>)>);

impl Deref for Channels {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0.0
    }
}

impl Channels {
    /// Links the accounts that the settings name. Of replicas whose settings differ, the last to start decides.
    pub async fn new(parts: Parts) -> Result<Self, StoreError> {
        for bot in &parts.office.bots {
            parts.office.store.set_configured_owners(bot.platform.name(), &bot.owners).await?;
        }
        let transfers = [Semaphore::new(TRANSFERS), Semaphore::new(TRANSFERS)];
        Ok(Self(Arc::new((parts, transfers, RwLock::default()))))
    }

    /// Holds each bot that no other replica does, until it is dropped.
    pub async fn run(self) {
        let expire = async {
            loop {
                tokio::time::sleep(EXPIRE_EVERY / 6).await;
                if let Err(error) = self.office.store.expire_chat_records().await {
                    tracing::debug!("{error}");
                }
                tokio::time::sleep(EXPIRE_EVERY).await;
            }
        };
        let bots = self.office.bots.iter().map(|bot| holder::run(self.clone(), bot.platform.clone()));
        let _: (Vec<Infallible>, Infallible) = tokio::join!(join_all(bots), expire);
    }

    /// Waits until no message is half sent or half taken in, and lets none begin while the guard lasts. To
    /// drop [`Self::run`] then repeats nothing.
    pub async fn hush(&self) -> RwLockWriteGuard<'_, ()> {
        self.0.2.write().await
    }

    /// Holds [`Self::hush`] off.
    pub(crate) async fn busy(&self) -> RwLockReadGuard<'_, ()> {
        self.0.2.read().await
    }

    /// Lets go of the bots that `next` lacks, for a replica that still has them to take.
    pub async fn let_go_of_all_but(&self, next: &Self) -> Result<(), StoreError> {
        for name in self.office.platforms().into_iter().filter(|name| next.office.platform(name).is_none()) {
            self.office.store.bot_failed(name, "it was taken out of longarm.yaml", true).await?;
        }
        Ok(())
    }

    pub(crate) fn downloads(&self) -> &Semaphore {
        &self.0.1[0]
    }

    pub(crate) fn uploads(&self) -> &Semaphore {
        &self.0.1[1]
    }

    pub fn commands(&self) -> Commands<'_> {
        Commands { agent: &self.agent, executors: &self.executors, store: &self.office.store }
    }

    /// Each platform that is switched on here.
    pub async fn status(&self) -> Result<Vec<(&'static str, BotRecord)>, StoreError> {
        let mut all = Vec::new();
        for platform in self.office.platforms() {
            all.push((platform, self.office.store.bot(platform).await?));
        }
        Ok(all)
    }

    pub async fn chats(&self) -> Result<Vec<Chat>, StoreError> {
        self.office.store.chats(&self.office.platforms()).await
    }

    /// A new code that links one account to `user`, and when it expires.
    pub async fn pairing_code(&self, user: &UserName) -> Result<(String, Timestamp), AgentError> {
        if self.office.bots.is_empty() {
            return Err(AgentError::Conflict(
                "there is no bot to pair with\n  Set `channels.telegram.token` or `channels.discord.token` in \
                 longarm.yaml."
                    .into(),
            ));
        }
        let (code, lifetime) = (pairing::new_code()?, self.office.config.code_lifetime.get());
        let expires = self.office.store.add_pairing_code(&code, user, lifetime).await?;
        Ok((pairing::shown(&code), expires))
    }

    /// Stores what a platform's webhook brings. Acknowledge the request only once this succeeds.
    pub async fn webhook(
        &self,
        name: &str,
        headers: &http::HeaderMap,
        body: &[u8],
    ) -> Result<(), AgentError> {
        let refusal = || AgentError::Forbidden("this is not a request from a platform's webhook".into());
        let platform = self.office.platform(name).ok_or_else(refusal)?;
        let stored = async {
            let Some(updates) = platform.webhook(headers, body).await? else { return Ok(false) };
            inbound::store(&self.office.store, platform, updates, None).await.map(|()| true)
        };
        match stored.await {
            Ok(true) => Ok(()),
            Ok(false) => Err(refusal()),
            Err(PlatformError::Rejected(why)) => Err(AgentError::Invalid(why)),
            Err(error) => {
                Err(AgentError::Overloaded { why: error.to_string(), retry_after: Duration::from_secs(5) })
            }
        }
    }

    /// A URL that gives a file to whoever has it, and when it stops doing so.
    pub(crate) fn link(&self, file: FileId) -> Result<(String, Timestamp), StoreError> {
        let config = &self.office.config;
        let expires = Timestamp::now() + Duration::from_secs(config.link_lifetime.get().into());
        let sealed = self.vault.seal(
            LINK_PURPOSE,
            &[&file.uuid().as_bytes()[..], &expires.as_second().to_be_bytes()].concat(),
        )?;
        let base = config.public_url.clone().unwrap_or_else(|| format!("http://{}", self.http));
        Ok((format!("{}/v1/links/{}", base.trim_end_matches('/'), hex::encode(sealed)), expires))
    }

    /// The file that a link's last part stands for, unless it has expired.
    pub fn linked_file(&self, token: &str) -> Option<FileId> {
        let plain = self.vault.open(LINK_PURPOSE, &hex::decode(token).ok()?).ok()?;
        let (file, expires) = plain.split_first_chunk()?;
        let in_time = Timestamp::now().as_second() <= i64::from_be_bytes(expires.try_into().ok()?);
        in_time.then(|| uuid::Uuid::from_bytes(*file).into())
    }
}
