//! The `Executor` gRPC service.

use std::{collections::HashSet, io, sync::Arc, time::Duration};

use futures_util::{
    FutureExt, Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use longarm_proto::{
    AcknowledgeReply, AcknowledgeRequest, Busy, CancelReply, CancelRequest, HelloReply, HelloRequest,
    InspectReply, InspectRequest, JudgeReply, Load, OutcomeUnknown, RunEvent, RunRequest, WatchEvent,
    WatchRequest, executor_server::Executor, run_event::Event, watch_event,
};
use tokio::{sync::watch, time::timeout};
use tonic::{Request, Response, Status};
use uuid::Uuid;

use crate::{
    calls::{self, Admission, Ticket, blocking},
    dispatch::{Dispatched, Dispatcher},
    ledger::now_ms,
    trace::Followed,
};

/// A reply's headers wait this long for its first event, so that a quick call is answered in one packet.
const HEADERS_WAIT: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Service(pub Arc<Dispatcher>);

#[tonic::async_trait]
impl Executor for Service {
    type RunStream = BoxStream<'static, Result<RunEvent, Status>>;
    type WatchStream = BoxStream<'static, Result<WatchEvent, Status>>;

    async fn hello(&self, _: Request<HelloRequest>) -> Result<Response<HelloReply>, Status> {
        let dispatcher = Arc::clone(&self.0);
        let tools = blocking(move || Ok(dispatcher.enabled_tools())).await?;
        let Dispatcher { config, folders, environment, sandbox, calls, .. } = &*self.0;
        let (os, arch) = (std::env::consts::OS.to_owned(), std::env::consts::ARCH.to_owned());
        let defaults = [("os".to_owned(), os.clone()), ("arch".to_owned(), arch.clone())];
        let workspace = (!folders.follows_owner()).then(|| folders.default_folder().to_string_lossy());
        Ok(Response::new(HelloReply {
            version: env!("CARGO_PKG_VERSION").into(),
            capabilities: Vec::new(),
            incarnation: calls.incarnation().borrow().clone(),
            clock_ms: now_ms(),
            labels: defaults.into_iter().chain(config.labels.clone()).collect(),
            capacity: config.capacity,
            workspace: workspace.unwrap_or_default().into_owned(),
            private_workspaces: config.private_workspaces,
            tools: tools
                .iter()
                .filter(|(_, lacks)| lacks.is_none())
                .map(|(tool, _)| (*tool).into())
                .collect(),
            lacks: tools.iter().filter_map(|&(tool, lacks)| Some((tool.into(), lacks?.into()))).collect(),
            sandbox: sandbox.level().into(),
            shell_mode: config.shell.mode.as_str().into(),
            path: environment.path().into(),
            os,
            arch,
        }))
    }

    async fn run(&self, request: Request<RunRequest>) -> Result<Response<Self::RunStream>, Status> {
        let (mut followed, request) = (Followed::begin(&request), request.into_inner());
        let (mode, offset) = (request.output(), request.offset);
        let ticket = Ticket {
            id: parse_id(&request.call_id)?,
            incarnation: request.incarnation.clone(),
            start_by_ms: request.start_by_ms,
            user: request.context.as_ref().map(|context| context.user.clone()).unwrap_or_default(),
            conversation: request
                .context
                .as_ref()
                .map(|context| context.conversation.clone())
                .unwrap_or_default(),
        };
        let only = |event| stream::iter([Ok(event)]).boxed();
        let dispatched =
            longarm_telemetry::within(followed.context(), self.0.dispatch(ticket, request)).await;
        let events = match dispatched.inspect_err(|_| followed.refuse()).map_err(ledger_failure)? {
            Dispatched::Read(result) => only(Event::Result(result)),
            Dispatched::NeedsApproval(question) => only(Event::NeedsApproval(question)),
            Dispatched::Keyed(Admission::Busy) => only(Event::Busy(Busy {})),
            Dispatched::Keyed(Admission::Unknown(reason)) => {
                only(Event::OutcomeUnknown(OutcomeUnknown { reason: reason.into() }))
            }
            Dispatched::Keyed(Admission::Known(call)) => calls::events(call, mode, offset).boxed(),
        };
        let mut events = events.inspect(move |event| followed.saw(event));
        let events = stream::iter(timeout(HEADERS_WAIT, events.next()).await.ok().flatten()).chain(events);
        Ok(Response::new(events.map_ok(|event| RunEvent { event: Some(event) }).boxed()))
    }

    async fn judge(&self, request: Request<RunRequest>) -> Result<Response<JudgeReply>, Status> {
        let (dispatcher, request) = (Arc::clone(&self.0), Arc::new(request.into_inner()));
        Ok(Response::new(blocking(move || Ok(dispatcher.judge(&request))).await?))
    }

    async fn inspect(&self, request: Request<InspectRequest>) -> Result<Response<InspectReply>, Status> {
        let Dispatcher { config, policy, calls, .. } = &*self.0;
        let (allow, deny) = policy.lists();
        Ok(Response::new(InspectReply {
            running: *calls.load().borrow(),
            processes: calls.processes_of(&request.get_ref().user),
            allow,
            deny,
            approvals: config.shell.approvals,
        }))
    }

    async fn cancel(&self, request: Request<CancelRequest>) -> Result<Response<CancelReply>, Status> {
        let CancelRequest { call_id, start_by_ms } = request.into_inner();
        self.0.calls.cancel(parse_id(&call_id)?, start_by_ms).await.map_err(ledger_failure)?;
        Ok(Response::new(CancelReply {}))
    }

    async fn acknowledge(
        &self,
        request: Request<AcknowledgeRequest>,
    ) -> Result<Response<AcknowledgeReply>, Status> {
        let AcknowledgeRequest { call_ids, process_ids } = request.into_inner();
        let parse = |ids: Vec<String>| ids.iter().filter_map(|id| id.parse().ok()).collect();
        self.0.calls.acknowledge(parse(call_ids), parse(process_ids)).await.map_err(ledger_failure)?;
        Ok(Response::new(AcknowledgeReply {}))
    }

    async fn watch(&self, _: Request<WatchRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let load =
            calls::lasting(self.0.calls.load()).map(|running| watch_event::Event::Load(Load { running }));
        let mut sent = HashSet::new();
        let news = changes(self.0.calls.news(), move |news| {
            sent.retain(|id| news.contains_key(id));
            let unsent = news.iter().filter(|(id, _)| sent.insert(**id));
            unsent.map(|(_, ended)| watch_event::Event::ProcessEnded(ended.clone())).collect::<Vec<_>>()
        });
        // Its end has the coordinator say hello again, and so learn the new labels, tools and capacity.
        let dispatcher = Arc::clone(&self.0);
        let replaced = async move { dispatcher.successor.wait().map(|_| ()).await };
        let events = stream::select(load, news.flat_map(stream::iter)).take_until(replaced);
        Ok(Response::new(events.map(|event| Ok(WatchEvent { event: Some(event) })).boxed()))
    }
}

/// What `look` makes of a value now, and after each change.
fn changes<T, U>(mut value: watch::Receiver<T>, look: impl FnMut(&T) -> U) -> impl Stream<Item = U> {
    value.mark_changed();
    stream::unfold((value, look), |(mut value, mut look)| async move {
        value.changed().await.ok()?;
        let seen = look(&value.borrow_and_update());
        Some((seen, (value, look)))
    })
}

fn parse_id(id: &str) -> Result<Uuid, Status> {
    id.parse().map_err(|_| Status::invalid_argument("a call's id must be a UUID"))
}

fn ledger_failure(error: io::Error) -> Status {
    Status::failed_precondition(format!(
        "the executor cannot use its ledger, so it started nothing: {error}\n  Check the disk that holds its home folder."
    ))
}
