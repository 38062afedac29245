//! Waits for work on a client's behalf, with progress, and answers before the client would give up.

use std::time::Duration;

use longarm_agent::{AgentError, Approval, Output};
use longarm_store::ApprovalId;
use rmcp::model::{CallToolResponse, ProgressNotificationParam};
use tokio::time::{Instant, sleep};

use super::{
    approval::{Dialog, Way, input_required},
    peer::Peer,
    reply,
    server::Context,
    work::{Standing, Tracker},
};

/// The time between reports of progress, which grows from the first of these to the second.
pub(super) const TICK: Duration = Duration::from_secs(1);
const SLOW_TICK: Duration = Duration::from_secs(5);
/// What a call gets to finish in after an approval that took all of `mcp_endpoint.wait`.
const AFTER_APPROVAL: Duration = Duration::from_secs(5);

const JOINED: &str = "This is the result of an identical earlier call, whose own answer had not reached you. \
It was not run a second time. Call again to run it anew.";

pub(super) struct Following<'a> {
    pub tracker: Tracker<'a>,
    /// How it stood a moment ago.
    pub known: Option<Standing>,
    /// Whether the client named the work by its id, and so already knows that it may need approval.
    pub by_id: bool,
    /// Whether an identical earlier call started it.
    pub joined: bool,
    /// An approval that the user was just shown, and did not answer.
    pub dismissed: Option<ApprovalId>,
}

impl<'a> Following<'a> {
    pub fn of(tracker: Tracker<'a>) -> Self {
        Self { tracker, known: None, by_id: false, joined: false, dismissed: None }
    }
}

/// Why a request stopped waiting.
enum Ending {
    Done(Output),
    Running(String),
    Unapproved(Approval),
    Elicit(Approval),
    Lost(AgentError),
}

impl Peer {
    /// Whatever becomes of the request, the work goes on.
    pub async fn follow(&self, mut following: Following<'_>, context: &Context) -> CallToolResponse {
        let (id, store) = (following.tracker.work.id(), &self.api.store);
        let ending = tokio::select! {
            biased;
            () = context.ct.cancelled() => Ending::Running("The client went away.".into()),
            ending = self.wait(&mut following, context) => ending,
            () = self.api.shutdown.now.cancelled() => Ending::Running("The coordinator is restarting.".into()),
        };
        let response = match ending {
            Ending::Done(mut output) => {
                output.notices.extend(following.joined.then(|| JOINED.to_owned()));
                let settled = async {
                    self.api.secrets.hide_in(&mut output).await?;
                    store.settle_mcp_call(id, (!following.by_id).then_some(self.request)).await
                };
                match settled.await {
                    Ok(()) => return reply::finished(id, output).into(),
                    Err(error) => reply::running(id, &error.to_string()).into(),
                }
            }
            Ending::Running(doing) => reply::running(id, &doing).into(),
            Ending::Unapproved(approval) => reply::unapproved(id, approval).into(),
            Ending::Elicit(approval) => input_required(id, approval).into(),
            Ending::Lost(error) => reply::refused(&error).into(),
        };
        if let Err(error) = store.leave_mcp_call(self.request).await {
            tracing::debug!("{error}");
        }
        response
    }

    async fn wait(&self, following: &mut Following<'_>, context: &Context) -> Ending {
        let began = Instant::now();
        let mut deadline = began + self.api.mcp_endpoint.wait();
        let (way, id) = (self.way_to_ask(context), following.tracker.work.id());
        let (mut dialog, mut reports) = (None::<Dialog>, 0.0);
        loop {
            let tick = (began.elapsed() / 5).clamp(TICK, SLOW_TICK);
            let standing = match following.known.take() {
                Some(standing) => Ok(standing),
                None => following.tracker.look(tick.min(deadline.duration_since(Instant::now()))).await,
            };
            let standing = match standing {
                Ok(standing) => standing,
                Err(AgentError::Store(error)) if error.is_unavailable() && Instant::now() < deadline => {
                    sleep(TICK).await;
                    continue;
                }
                Err(AgentError::Store(error)) => return Ending::Running(error.to_string()),
                Err(error) => return Ending::Lost(error),
            };
            let pending = if let Standing::Asking(approval) = &standing { Some(approval.id()) } else { None };
            if let Some(outdated) = dialog.take_if(|open| Some(open.approval) != pending) {
                outdated.close().await;
            }
            let late = Instant::now() >= deadline || self.api.shutdown.now.is_cancelled();
            let doing = match standing {
                Standing::Done(output) => return Ending::Done(output),
                Standing::Busy(doing) if late => return Ending::Running(doing),
                Standing::Busy(doing) => doing,
                Standing::Asking(approval) => {
                    match way.filter(|_| following.dismissed != pending) {
                        Some(Way::InResult) => return Ending::Elicit(approval),
                        Some(Way::OnStream) if dialog.is_none() => {
                            dialog = Some(Dialog::open(self, &approval).await)
                        }
                        Some(Way::OnStream) => {}
                        None if following.by_id && !late && following.dismissed != pending => {}
                        None => return Ending::Unapproved(approval),
                    }
                    format!("Waiting for approval {}.", approval.id())
                }
            };
            if let Some(token) = context.meta.get_progress_token() {
                reports += 1.0;
                let report = ProgressNotificationParam::new(token, reports);
                let _ = context
                    .peer
                    .notify_progress(report.with_message(format!("{doing} (call_id {id})")))
                    .await;
            }
            match &mut dialog {
                Some(open) => {
                    if open.is_dismissed_within(tick).await {
                        following.dismissed = pending;
                    }
                    deadline = deadline.max(Instant::now() + AFTER_APPROVAL);
                }
                None if pending.is_some() => sleep(TICK).await,
                None => {}
            }
        }
    }
}
