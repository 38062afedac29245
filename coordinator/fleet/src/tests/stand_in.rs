//! An executor's side of the protocol, one step at a time.

use std::sync::Arc;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use longarm_link::{
    Invite, LinkError, Services, Stream,
    certificate::{COORDINATOR_NAME, Claims, Key, Role},
    dial::Dialer,
    greeting, tls,
};
use longarm_proto::{
    enrolment_server::{Enrolment, EnrolmentServer},
    executor_server::{Executor, ExecutorServer},
    greeting::Purpose,
    *,
};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::{Request, Response, Status};

use crate::Fleet;

/// How far its clock is ahead of the coordinator's.
pub const CLOCK_AHEAD_MS: i64 = 7 * 24 * 3_600_000;
pub const CHUNK_BYTES: usize = 32 << 10;

/// Dropping it breaks the link.
pub type Connection = AbortOnDropHandle<Result<(), LinkError>>;

#[derive(Clone)]
pub struct StandIn {
    key: Arc<Key>,
    certificate: Vec<u8>,
    /// Another value makes it another process.
    pub instance: &'static [u8],
    pub heard: watch::Sender<Heard>,
}

#[derive(Default)]
pub struct Heard {
    pub runs: Vec<RunRequest>,
    pub acknowledged: Vec<AcknowledgeRequest>,
    pub refreshes: Vec<RefreshRequest>,
}

impl StandIn {
    pub fn new() -> Self {
        let key = Arc::new(Key::generate().unwrap());
        Self { key, certificate: Vec::new(), instance: b"first", heard: watch::Sender::default() }
    }

    /// Returns the name that it was given.
    pub async fn redeem(&mut self, fleet: &Fleet, invite: &Invite) -> Result<String, LinkError> {
        self.get_certificate(fleet, Purpose::Redeem(Redeem { secret: invite.secret.to_vec().into() })).await
    }

    pub async fn renew(&mut self, fleet: &Fleet) -> Result<String, LinkError> {
        self.get_certificate(fleet, Purpose::Renew(Renew {})).await
    }

    async fn get_certificate(&mut self, fleet: &Fleet, purpose: Purpose) -> Result<String, LinkError> {
        let client = tls::Client::enrolling(fleet.trust().current.fingerprint(), &self.key)?;
        self.certificate =
            greeting::request_certificate(&mut dial(fleet, client).await?, purpose).await?.into();
        let Some(Role::Executor(name)) = self.claims().role else { panic!("not an executor's certificate") };
        Ok(name)
    }

    pub fn claims(&self) -> Claims {
        Claims::read(&self.certificate).unwrap()
    }

    pub async fn greet(&self, fleet: &Fleet, purpose: Purpose) -> Result<Stream, LinkError> {
        let authority = fleet.trust().current.fingerprint();
        let client = tls::Client::certified(authority, &self.key, self.certificate.clone().into())?;
        let mut stream = dial(fleet, client).await?;
        greeting::request_admission(&mut stream, purpose).await.map(|()| stream)
    }

    pub async fn attach(&self, fleet: &Fleet) -> Result<Connection, LinkError> {
        let stream = self.greet(fleet, Purpose::Attach(Attach { instance: self.instance.into() })).await?;
        let services = Services::default()
            .with(ExecutorServer::new(self.clone()))
            .with(EnrolmentServer::new(self.clone()));
        Ok(AbortOnDropHandle::new(tokio::spawn(longarm_link::serve(
            stream,
            services,
            CancellationToken::new(),
        ))))
    }

    pub async fn until_heard(&self, condition: impl FnMut(&Heard) -> bool) {
        super::soon(self.heard.subscribe().wait_for(condition)).await.unwrap();
    }
}

pub async fn dial(fleet: &Fleet, client: tls::Client) -> Result<Stream, LinkError> {
    client.handshake(COORDINATOR_NAME, Dialer::direct().open(&fleet.address().into()).await?).await
}

#[tonic::async_trait]
impl Executor for StandIn {
    type RunStream = BoxStream<'static, Result<RunEvent, Status>>;
    type WatchStream = BoxStream<'static, Result<WatchEvent, Status>>;

    async fn hello(&self, _: Request<HelloRequest>) -> Result<Response<HelloReply>, Status> {
        Ok(Response::new(HelloReply {
            incarnation: "one".into(),
            clock_ms: jiff::Timestamp::now().as_millisecond() + CLOCK_AHEAD_MS,
            labels: [("pool".into(), "claimed".into()), ("os".into(), "linux".into())].into(),
            ..HelloReply::default()
        }))
    }

    async fn judge(&self, _: Request<RunRequest>) -> Result<Response<longarm_proto::JudgeReply>, Status> {
        Err(Status::unimplemented("a stand-in has no policy"))
    }

    /// The tool's name is the number of chunks to print.
    async fn run(&self, request: Request<RunRequest>) -> Result<Response<Self::RunStream>, Status> {
        let request = request.into_inner();
        self.heard.send_modify(|heard| heard.runs.push(request.clone()));
        let chunks: u64 = request.tool.parse().map_err(|_| Status::invalid_argument("not a number"))?;
        let output = (request.offset..chunks).map(|index| {
            let data = bytes::Bytes::from_static(&[0; CHUNK_BYTES]);
            run_event::Event::Output(Output { data, next_offset: index + 1, ..Output::default() })
        });
        let events =
            output.chain([run_event::Event::Result(CallResult { ok: true, ..CallResult::default() })]);
        Ok(Response::new(stream::iter(events).map(|event| Ok(RunEvent { event: Some(event) })).boxed()))
    }

    async fn inspect(
        &self,
        _: Request<longarm_proto::InspectRequest>,
    ) -> Result<Response<longarm_proto::InspectReply>, Status> {
        Err(Status::unimplemented("the fleet never asks"))
    }

    async fn cancel(&self, _: Request<CancelRequest>) -> Result<Response<CancelReply>, Status> {
        Ok(Response::new(CancelReply {}))
    }

    async fn acknowledge(
        &self,
        request: Request<AcknowledgeRequest>,
    ) -> Result<Response<AcknowledgeReply>, Status> {
        self.heard.send_modify(|heard| heard.acknowledged.push(request.into_inner()));
        Ok(Response::new(AcknowledgeReply {}))
    }

    /// Reports one ended process, once.
    async fn watch(&self, _: Request<WatchRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let ended = ProcessEnded { process_id: "build".into(), ..ProcessEnded::default() };
        let event = WatchEvent { event: Some(watch_event::Event::ProcessEnded(ended)) };
        Ok(Response::new(stream::iter([Ok(event)]).chain(stream::pending()).boxed()))
    }
}

#[tonic::async_trait]
impl Enrolment for StandIn {
    async fn refresh(&self, request: Request<RefreshRequest>) -> Result<Response<RefreshReply>, Status> {
        self.heard.send_modify(|heard| heard.refreshes.push(request.into_inner()));
        Ok(Response::new(RefreshReply {}))
    }
}
