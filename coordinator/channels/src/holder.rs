//! One replica holds each bot. It receives, and runs a task for each lane of updates, each room with posts to
//! send, and each conversation at work. All of that is rows, so whoever takes over goes on from there.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use async_trait::async_trait;
use longarm_agent::{AgentError, TURN_DUE, Watch};
use longarm_store::{ChatWork, Feed, Place, Signal, Signals, Store};
use parking_lot::Mutex;
use tokio::{
    sync::{SetOnce, mpsc},
    task::{Id, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};

use crate::{
    Channels, inbound,
    office::DUE,
    outbound,
    platform::{Address, Inbox, Platform, PlatformError, Update},
};

/// The poll behind signals that were lost, and posts that were put off.
const POLL: Duration = Duration::from_secs(5);
/// Whatever happens within this is served by one pass.
const SETTLE: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The same fault is logged again only after it has not been seen for this long.
const QUIET: Duration = Duration::from_secs(600);
/// Of each kind.
const MAX_TASKS: usize = 256;
const MAX_DIRECT_CHATS: usize = 10_000;

/// What the tasks of a held bot share.
pub(crate) struct Held {
    pub channels: Channels,
    pub platform: Arc<dyn Platform>,
    /// Conversations that were watched before their message was posted, so that no streamed word is missed.
    pub watched: mpsc::Sender<(Feed, Watch)>,
    /// Set when the platform refuses the bot, which ends the hold.
    pub refusal: SetOnce<String>,
    direct_chats: Mutex<HashMap<String, String>>,
    next_request: Mutex<Instant>,
    logged: Arc<Logged>,
}

/// Each fault that was logged lately, and when it was last seen.
type Logged = Mutex<HashMap<String, Instant>>;

/// The pause after some failures in a row.
pub(crate) fn pause(failures: u32) -> Duration {
    Duration::from_secs(1 << failures.min(6)).min(LONGEST_PAUSE).mul_f64(1.0 - fastrand::f64() / 4.0)
}

pub(crate) async fn run(channels: Channels, platform: Arc<dyn Platform>) -> Infallible {
    let (store, name, logged) = (channels.office.store.clone(), platform.name(), Arc::<Logged>::default());
    let mut signals = store.signals();
    loop {
        if !store.hold_bot(name, &platform.bot()).await.unwrap_or(false) {
            let vacancy = async { while matches!(signals.next().await, Signal::Message { .. }) {} };
            let _ = timeout(POLL, vacancy).await;
            continue;
        }
        let (watched, early) = mpsc::channel(MAX_TASKS);
        let held = Arc::new(Held {
            channels: channels.clone(),
            platform: platform.clone(),
            watched,
            refusal: SetOnce::new(),
            direct_chats: Mutex::default(),
            next_request: Mutex::new(Instant::now()),
            logged: logged.clone(),
        });
        let refusal = tokio::select! {
            () = held.dispatch(&mut signals, early) => continue,
            refusal = held.receive() => refusal,
            refusal = held.refusal.wait() => refusal.clone(),
        };
        held.log(&refusal);
        while store.bot_failed(name, &refusal, true).await.is_err() {
            sleep(RETRY).await;
        }
        match platform.retry_refused() {
            Some(wait) => sleep(wait).await,
            None => std::future::pending().await,
        }
    }
}

impl Held {
    pub fn database(&self) -> &Store {
        &self.channels.office.store
    }

    /// Logs a fault once, however often it is met.
    pub fn log(&self, fault: &str) {
        let mut logged = self.logged.lock();
        logged.retain(|_, seen| seen.elapsed() < QUIET);
        if logged.len() < MAX_TASKS && logged.insert(fault.into(), Instant::now()).is_none() {
            tracing::warn!("{}: {fault}", self.platform.name());
        }
    }

    /// Waits for a turn under the limit that all chats share.
    pub async fn pace(&self) {
        let at = {
            let mut next = self.next_request.lock();
            let at = Instant::now().max(*next);
            *next = at + Duration::from_secs(1) / self.platform.limits().per_second.max(1);
            at
        };
        sleep_until(at).await;
    }

    pub fn know_direct_chat(&self, person: &str, chat: &str) {
        let mut known = self.direct_chats.lock();
        if known.len() >= MAX_DIRECT_CHATS {
            known.clear();
        }
        known.insert(person.into(), chat.into());
    }

    pub async fn address(&self, place: &Place) -> Result<Address, PlatformError> {
        let topic = Some(place.topic.clone()).filter(|topic| !topic.is_empty());
        let Some(person) = place.person() else { return Ok(Address { chat: place.room.clone(), topic }) };
        let known = self.direct_chats.lock().get(person).cloned();
        let chat = match known {
            Some(chat) => chat,
            None => self.platform.direct_chat(person).await?,
        };
        self.know_direct_chat(person, &chat);
        Ok(Address { chat, topic })
    }

    /// Receives until the platform refuses the bot, and returns why it did.
    async fn receive(&self) -> String {
        let mut failures = 0_u32;
        loop {
            let began = Instant::now();
            let error = tokio::select! {
                Err(error) = self.platform.receive(self) => error,
                () = self.cut_off() => {
                    self.regain().await;
                    continue;
                }
            };
            failures = if began.elapsed() > LONGEST_PAUSE { 0 } else { failures + 1 };
            let wait = match error {
                PlatformError::Revoked(why) => return why,
                PlatformError::RateLimited(wait) => wait.max(pause(0)),
                error => {
                    self.log(&error.to_string());
                    let _ = self.database().bot_failed(self.platform.name(), &error.to_string(), false).await;
                    pause(failures.saturating_sub(1))
                }
            };
            sleep(wait).await;
        }
    }

    /// Returns when the database is out of reach. Nothing can be stored then, and a peer may take the bot.
    async fn cut_off(&self) {
        while self.database().is_healthy() {
            sleep(RETRY).await;
        }
    }

    async fn regain(&self) {
        self.database().until_healthy().await;
        while !matches!(self.database().chat_work(self.platform.name()).await, Ok(Some(_))) {
            sleep(RETRY).await;
        }
    }

    /// Returns once another replica holds the bot.
    async fn dispatch(self: &Arc<Self>, signals: &mut Signals, mut early: mpsc::Receiver<(Feed, Watch)>) {
        let mut crew = Crew::default();
        loop {
            let work = self.database().chat_work(self.platform.name()).await;
            while let Ok((feed, watch)) = early.try_recv() {
                crew.start(self, ChatWork::Feed(feed.conversation), Some((feed, watch)));
            }
            match work {
                Ok(Some(work)) => work.into_iter().for_each(|work| crew.start(self, work, None)),
                Ok(None) => return,
                Err(error) if error.is_unavailable() => {}
                Err(error) => self.log(&error.to_string()),
            }
            let due = async {
                while matches!(signals.next().await, Signal::Message { topic, .. } if ![DUE, TURN_DUE].contains(&&*topic))
                {
                }
            };
            let mut ended = tokio::select! {
                _ = timeout(POLL, due) => None,
                Some(ended) = crew.tasks.join_next_with_id() => Some(ended),
            };
            let settle = async {
                loop {
                    signals.next().await;
                }
            };
            let _: Result<(), _> = timeout(SETTLE, settle).await;
            while let Some(task) = ended.take().or_else(|| crew.tasks.try_join_next_with_id()) {
                if task.is_err() {
                    sleep(RETRY).await;
                }
                crew.working.remove(&task.map_or_else(|error| error.id(), |(id, ())| id));
            }
        }
    }
}

#[derive(Default)]
struct Crew {
    tasks: JoinSet<()>,
    working: HashMap<Id, ChatWork>,
}

impl Crew {
    /// Does nothing if the work has a task already.
    fn start(&mut self, held: &Arc<Held>, work: ChatWork, watched: Option<(Feed, Watch)>) {
        let kind = std::mem::discriminant(&work);
        let mut alike = self.working.values().filter(|it| std::mem::discriminant(*it) == kind);
        if alike.clone().count() >= MAX_TASKS || alike.any(|it| *it == work) {
            return;
        }
        let (held, given) = (held.clone(), work.clone());
        let task = self.tasks.spawn(async move {
            let done = match &given {
                ChatWork::Updates(lane) => inbound::drain(&held, lane).await,
                ChatWork::Posts(room) => outbound::drain(&held, room).await,
                ChatWork::Feed(conversation) => outbound::follow(&held, *conversation, watched).await,
                ChatWork::Uploads(conversation) => inbound::hand_over(&held, *conversation).await,
            };
            if let Err(error) = done {
                if !matches!(&error, AgentError::Store(error) if error.is_unavailable()) {
                    held.log(&error.to_string());
                }
                sleep(RETRY).await;
            }
        });
        self.working.insert(task.id(), work);
    }
}

#[async_trait]
impl Inbox for Held {
    async fn cursor(&self) -> Result<Option<String>, PlatformError> {
        let cursor = self.database().bot_cursor(self.platform.name()).await;
        cursor.map_err(|error| PlatformError::Unavailable(error.to_string()))
    }

    async fn store(&self, updates: Vec<Update>, cursor: Option<String>) -> Result<(), PlatformError> {
        inbound::store(self.database(), &*self.platform, updates, cursor).await
    }

    async fn connected(&self, name: &str) {
        while self.database().bot_connected(self.platform.name(), name).await.is_err() {
            sleep(RETRY).await;
        }
    }
}
