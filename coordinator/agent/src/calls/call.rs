//! One call, as its tool sees it.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use longarm_store::{CallId, Lease, NewCall, StoreError, StoredCall, StoredMessage};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use super::{Chunk, Watcher};
use crate::{
    FamilyConfig, Preview, Registered, Registry, Request, Scope, ToolError, agent::Shared, error::encode,
};

/// How much of one call's output a turn shows as it comes.
const PREVIEW_BYTES: usize = 64 << 10;

/// What makes a call durable.
pub(crate) enum Home {
    Turn(Lease),
    /// The row is written with the call's first progress, which saves a commit.
    Direct(NewCall),
}

pub struct Call {
    pub id: CallId,
    pub scope: Scope,
    pub watcher: Watcher,
    /// Messages that its turn has yet to read, as of this attempt.
    pub unread: Vec<StoredMessage>,
    /// How much of the result's text a model will be shown.
    pub result_bytes: usize,
    pub(crate) request: Request,
    pub(super) shared: Arc<Shared>,
    pub(super) cancel: CancellationToken,
    home: Home,
    /// The tool, once it has been looked up.
    pub(crate) found: OnceLock<Arc<Registered>>,
    /// The span of its turn, or of the request that made it.
    pub(crate) made_in: Option<longarm_telemetry::Context>,
    stored: Mutex<Option<StoredCall>>,
    began: Instant,
    previewed: AtomicUsize,
    /// Makes a stop wait until the result is stored.
    fragile: OnceLock<TaskTrackerToken>,
}

impl Scope {
    /// The row for a call that is made in this scope.
    pub(crate) fn new_call(&self, id: CallId, request: &Request, registry: &Registry) -> NewCall {
        let known = registry.built_in_for(&request.name, self).map(Arc::as_ref);
        NewCall {
            id,
            tool: known.map_or_else(|| request.name.escape_debug().collect(), |tool| tool.name().into()),
            request: encode(request),
            user: self.user.name.clone(),
            agent: self.persona.agent.clone(),
            summary: request.audit_line(known),
            trace: crate::observe::trace_to_store(),
        }
    }
}

impl Call {
    pub(crate) fn new(shared: Arc<Shared>, id: CallId, scope: Scope, request: Request, home: Home) -> Self {
        Self {
            id,
            scope,
            watcher: if matches!(home, Home::Turn(_)) { Watcher::Conversation } else { Watcher::Nobody },
            unread: Vec::new(),
            result_bytes: shared.config.cognition.max_result_bytes.get() as usize,
            request,
            shared,
            cancel: CancellationToken::new(),
            home,
            found: OnceLock::new(),
            made_in: longarm_telemetry::current(),
            stored: Mutex::default(),
            began: Instant::now(),
            previewed: AtomicUsize::new(0),
            fragile: OnceLock::new(),
        }
    }

    pub(crate) fn cancelled_by(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// Whether a model may read the result, which must then show no secret.
    pub fn is_for_a_model(&self) -> bool {
        self.scope.conversation.is_some() || self.request.over_mcp
    }

    /// What the tool last saved, in this process or another.
    pub fn progress(&self) -> Option<String> {
        self.read(|stored| stored.progress.clone())?
    }

    /// Commits what the tool is about to do, before it does it. If someone else saved first, theirs stands.
    /// The tool must act on what this returns.
    pub async fn save(&self, progress: &str, executors: &[String]) -> Result<String, ToolError> {
        let from = self.progress();
        if self.is_unrecorded() {
            self.open(Some(progress), executors).await?;
        }
        if self.progress() == from && from.as_deref() != Some(progress) {
            let lease = if let Home::Turn(lease) = self.home { Some(lease) } else { None };
            self.remember(
                self.shared.store.advance_call(self.id, lease, from.as_deref(), progress, executors).await?,
            );
        }
        let unfinished =
            self.read(|stored| stored.progress.clone().filter(|_| stored.result.is_none())).flatten();
        unfinished.ok_or_else(|| ToolError::for_model("the call already has its result"))
    }

    /// Takes the call's only run. `false` means that an earlier attempt had it, with an unknown outcome.
    pub async fn claim(&self) -> Result<bool, ToolError> {
        let mark = uuid::Uuid::now_v7().to_string();
        Ok(self.progress().is_none() && self.save(&mark, &[]).await? == mark)
    }

    /// Has a stop wait for this call. Fails if it is too late for one that has not begun.
    pub(super) fn hold_up_stop(&self) -> Result<(), ToolError> {
        let fragile = &self.shared.line.fragile;
        self.fragile.get_or_init(|| fragile.token());
        if fragile.is_closed() && self.progress().is_none() {
            return Err(ToolError::restarting());
        }
        Ok(())
    }

    /// The tools that this call's maker may use.
    pub async fn tools(&self) -> Result<Vec<Arc<Registered>>, ToolError> {
        Ok(self.shared.registry.offered(&self.scope).await?)
    }

    /// The names of [`Self::tools`], and of those that the same grants give only to an automation.
    pub async fn automation_tools(&self) -> Result<Vec<String>, ToolError> {
        let mut scope = self.scope.clone();
        scope.settings.automation = true;
        Ok(self.shared.registry.offered(&scope).await?.iter().map(|tool| tool.name().into()).collect())
    }

    /// One of [`Self::tools`], by name or alias.
    pub async fn tool(&self, name: &str) -> Result<Arc<Registered>, ToolError> {
        let registry = &self.shared.registry;
        let tool = registry.look_up(name, &self.scope).await?;
        let tool = tool.ok_or_else(|| ToolError::ForModel(registry.no_such_tool(name)))?;
        registry.allows(&tool, &self.scope).map_err(ToolError::ForModel)?;
        Ok(tool)
    }

    /// The tool that is called, granted or not.
    pub(super) async fn own_tool(&self) -> Result<Option<&Registered>, ToolError> {
        if self.found.get().is_none()
            && let Some(tool) = self.shared.registry.look_up(&self.request.name, &self.scope).await?
        {
            self.found.get_or_init(|| tool);
        }
        Ok(self.found.get().map(Arc::as_ref))
    }

    /// Lets the tool free what it kept for this call, whose result is now stored.
    pub(crate) fn release(&self) {
        if let (Some(tool), Some(progress)) = (self.found.get(), self.progress()) {
            tool.handler.release(self.id, &progress);
        }
    }

    /// The global settings of a family of tools, and those of each agent that limits this call. All of them hold.
    pub fn limits(&self, family: &str) -> impl Iterator<Item = &FamilyConfig> {
        self.shared.registry.config.get(family).into_iter().chain(self.scope.persona.overrides(family))
    }

    /// Whether a person approved what this call's tool asked. A rule's question does not count.
    pub fn is_approved(&self) -> bool {
        let own = Some(super::approvals::id(self.id, false));
        self.read(|stored| stored.approval == own && stored.decision.is_some_and(|it| it.approves()))
            .unwrap_or(false)
    }

    /// How long the call has waited for an executor, counting this attempt, since it last saved progress.
    pub fn waited(&self) -> Duration {
        self.read(|stored| stored.waited).unwrap_or_default() + self.began.elapsed()
    }

    /// Resolves when the call should stop. The tool's `stop` has run before this is seen.
    pub async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }

    /// Where the [`Watcher`] needs an executor's output from.
    pub fn offset(&self, executor: &str) -> u64 {
        match &self.watcher {
            Watcher::Client { offsets, .. } => offsets.lock().get(executor).copied().unwrap_or(0),
            _ => 0,
        }
    }

    /// Passes output to the [`Watcher`]. A client's pace holds this back.
    pub async fn emit(&self, chunk: Chunk) {
        match (&self.watcher, self.scope.conversation.zip(self.scope.turn)) {
            (Watcher::Client { offsets, chunks }, _) => {
                let (executor, offset) = (chunk.executor.clone(), chunk.next_offset);
                let _ = chunks.send(chunk).await;
                offsets.lock().insert(executor, offset);
            }
            (Watcher::Conversation, Some((conversation, turn))) => {
                let room = PREVIEW_BYTES
                    .saturating_sub(self.previewed.fetch_add(chunk.data.len(), Ordering::Relaxed));
                let Chunk { executor, stream, data, .. } = chunk;
                let text = String::from_utf8_lossy(&data[..room.min(data.len())]);
                let preview = |_, text| Preview::Output {
                    turn,
                    call: self.id,
                    executor: executor.clone(),
                    stream,
                    text,
                };
                self.shared.news.preview(conversation, &text, preview);
            }
            _ => {}
        }
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&StoredCall) -> T) -> Option<T> {
        self.stored.lock().as_ref().map(read)
    }

    pub(crate) fn remember(&self, stored: StoredCall) {
        if stored.cancel_requested {
            self.cancel.cancel();
        }
        *self.stored.lock() = Some(stored);
    }

    pub(crate) async fn reload(&self) -> Result<(), StoreError> {
        if let Some(stored) = self.shared.store.call(self.id).await? {
            self.remember(stored);
        }
        Ok(())
    }

    pub(super) fn is_unrecorded(&self) -> bool {
        self.stored.lock().is_none()
    }

    /// Writes a direct call's row, unless it has one.
    pub(super) async fn open(&self, progress: Option<&str>, executors: &[String]) -> Result<(), ToolError> {
        let Home::Direct(new) = &self.home else { return Ok(()) };
        let stored = self.shared.store.open_call(new, self.scope.conversation, progress, executors).await?;
        if !self.matches(&stored) {
            return Err(ToolError::IdTaken);
        }
        // If two attempts raced, the one that came back last may hold the older row.
        if stored.progress.is_some() || self.is_unrecorded() {
            self.remember(stored);
        }
        Ok(())
    }

    /// Whether a row with this call's id records this very request.
    pub(super) fn matches(&self, stored: &StoredCall) -> bool {
        // The text is compared first, since a long fraction may not be read back as the same number.
        stored.conversation == self.scope.conversation
            && (stored.request == encode(&self.request)
                || serde_json::from_str::<Request>(&stored.request).is_ok_and(|it| it == self.request))
    }
}
