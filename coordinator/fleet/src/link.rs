//! An open way to one executor, direct or through another replica.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime},
};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use longarm_link::{Channel, LinkError, Stream, in_time};
use longarm_proto::{
    AcknowledgeRequest, HelloReply, HelloRequest, MAX_MESSAGE_BYTES, ProcessEnded,
    executor_client::ExecutorClient,
};
use longarm_store::{ExecutorRecord, LinkId};
use parking_lot::{Mutex, MutexGuard};
use prost::Message;
use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{Fleet, FleetSettings};

const CLOCK_CHECK_EVERY: Duration = Duration::from_secs(30);
const ACKNOWLEDGE_AFTER: Duration = Duration::from_millis(50);
const ACKNOWLEDGE_BACKLOG: usize = 8192;

/// Where a call was sent. It is journalled before the call is first sent, and used for every repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub executor: String,
    /// The ledger that would know of the call.
    pub incarnation: String,
    /// On the executor's clock. After this, the call is never started.
    pub start_by_ms: i64,
}

/// A handle keeps the hello that it was made with. Those that are given out later may have a newer one.
#[derive(Clone)]
pub struct Link(Arc<Shared>, Arc<HelloReply>);

struct Shared {
    id: LinkId,
    record: Arc<ExecutorRecord>,
    channel: Channel,
    /// The executor's clock less this machine's. Wall clocks keep this true across a suspend.
    clock_offset_ms: AtomicI64,
    settings: Arc<ArcSwap<FleetSettings>>,
    acknowledgements: mpsc::Sender<Acknowledgement>,
    ended: Mutex<BTreeMap<String, ProcessEnded>>,
    closed: CancellationToken,
    /// When the executor's certificate expires. Only the replica that holds the link knows.
    expiry: Mutex<Option<SystemTime>>,
}

pub(crate) enum Acknowledgement {
    Call(String),
    Process(String),
}

impl Link {
    /// Starts gRPC on an admitted stream, and says hello.
    pub(crate) async fn open(
        fleet: &Fleet,
        id: LinkId,
        record: Arc<ExecutorRecord>,
        stream: Stream,
    ) -> Result<Self, LinkError> {
        let closed = fleet.inner.stopping.child_token();
        let unless_opened = closed.clone().drop_guard();
        let channel = Channel::open(stream, closed.clone()).await?;
        let hello = in_time(say_hello(&channel)).await?;
        let (acknowledgements, queue) = mpsc::channel(ACKNOWLEDGE_BACKLOG);
        let shared = Shared {
            id,
            record,
            channel,
            clock_offset_ms: clock_offset(&hello).into(),
            settings: fleet.inner.settings.clone(),
            acknowledgements,
            ended: Mutex::default(),
            closed: unless_opened.disarm(),
            expiry: Mutex::default(),
        };
        let link = Self(Arc::new(shared), Arc::new(hello));
        fleet.spawn(link.clone().upkeep(queue));
        Ok(link)
    }

    pub fn name(&self) -> &str {
        &self.0.record.name
    }

    /// Whether the executor is a coordinator's own child.
    pub fn is_local(&self) -> bool {
        self.0.record.local
    }

    pub fn hello(&self) -> &HelloReply {
        &self.1
    }

    /// For any generated client.
    pub fn channel(&self) -> Channel {
        self.0.channel.clone()
    }

    /// Binds a call that is about to be sent for the first time.
    pub fn binding(&self) -> Binding {
        let now =
            Timestamp::now().as_millisecond().saturating_add(self.0.clock_offset_ms.load(Ordering::Relaxed));
        Binding {
            executor: self.name().to_owned(),
            incarnation: self.1.incarnation.clone(),
            start_by_ms: now.saturating_add(i64::from(self.0.settings.load().config.start_within) * 1000),
        }
    }

    pub async fn closed(&self) {
        self.0.closed.cancelled().await;
    }

    pub fn is_closed(&self) -> bool {
        self.0.closed.is_cancelled()
    }

    pub(crate) fn close(&self) {
        self.0.closed.cancel();
    }

    /// Cancelled when the link closes. Cancelling it leaves the link open.
    pub(crate) fn lifetime(&self) -> CancellationToken {
        self.0.closed.child_token()
    }

    pub(crate) fn expiry(&self) -> MutexGuard<'_, Option<SystemTime>> {
        self.0.expiry.lock()
    }

    pub(crate) fn id(&self) -> LinkId {
        self.0.id
    }

    pub(crate) fn record(&self) -> &ExecutorRecord {
        &self.0.record
    }

    pub(crate) fn shared_hello(&self) -> Arc<HelloReply> {
        self.1.clone()
    }

    /// Says hello again. `None` if there is no answer, or nothing new in it.
    pub(crate) async fn renewed(&self) -> Option<Self> {
        let hello = in_time(say_hello(&self.0.channel)).await.ok()?;
        self.is_news(&hello).then(|| Self(self.0.clone(), Arc::new(hello)))
    }

    /// Takes the hello that the link's holder recorded.
    pub(crate) fn learn_from(&mut self, record: &ExecutorRecord) {
        let recorded = record.hello.as_deref().filter(|_| record.link == Some(self.id()));
        if let Some(Ok(hello)) = recorded.map(HelloReply::decode)
            && self.is_news(&hello)
        {
            self.1 = Arc::new(hello);
        }
    }

    /// A new incarnation takes a new link.
    fn is_news(&self, hello: &HelloReply) -> bool {
        hello.incarnation == self.1.incarnation
            && *hello != HelloReply { clock_ms: hello.clock_ms, ..self.hello().clone() }
    }

    pub fn client(&self) -> ExecutorClient<Channel> {
        ExecutorClient::new(self.channel()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// The ended processes that have been reported and not yet acknowledged.
    pub(crate) fn ended(&self) -> MutexGuard<'_, BTreeMap<String, ProcessEnded>> {
        self.0.ended.lock()
    }

    /// One that is lost only makes the executor keep its record for longer, so a full queue drops it.
    pub(crate) fn acknowledge(&self, acknowledgement: Acknowledgement) {
        let _ = self.0.acknowledgements.try_send(acknowledgement);
    }

    /// Whether the executor answers now. Its answer also corrects the clock.
    pub(crate) async fn answers(&self) -> bool {
        let Ok(hello) = say_hello(&self.0.channel).await else { return false };
        self.0.clock_offset_ms.store(clock_offset(&hello), Ordering::Relaxed);
        if hello.incarnation != self.1.incarnation {
            // Every call bound through this link from now on would be refused.
            self.close();
        }
        true
    }

    /// Its requests are boxed, or each link would keep the room for them while it is idle.
    async fn upkeep(self, queue: mpsc::Receiver<Acknowledgement>) {
        let check_clock = async {
            loop {
                sleep(CLOCK_CHECK_EVERY).await;
                Box::pin(self.answers()).await;
            }
        };
        tokio::select! {
            () = self.closed() => {}
            () = check_clock => {}
            () = self.send_acknowledgements(queue) => {}
        }
    }

    async fn send_acknowledgements(&self, mut queue: mpsc::Receiver<Acknowledgement>) {
        while let Some(first) = queue.recv().await {
            sleep(ACKNOWLEDGE_AFTER).await;
            let mut batch = AcknowledgeRequest::default();
            let rest = std::iter::from_fn(|| queue.try_recv().ok()).take(ACKNOWLEDGE_BACKLOG);
            for acknowledgement in rest.chain([first]) {
                match acknowledgement {
                    Acknowledgement::Call(id) => batch.call_ids.push(id),
                    Acknowledgement::Process(id) => batch.process_ids.push(id),
                }
            }
            if let Err(status) = Box::pin(self.client().acknowledge(batch)).await {
                tracing::debug!(executor = self.name(), "results were not acknowledged: {status}");
            }
        }
    }
}

async fn say_hello(channel: &Channel) -> Result<HelloReply, LinkError> {
    let request = HelloRequest { version: env!("CARGO_PKG_VERSION").to_owned(), capabilities: Vec::new() };
    match ExecutorClient::new(channel.clone()).max_decoding_message_size(64 << 10).hello(request).await {
        Ok(reply) => Ok(reply.into_inner()),
        Err(status) => Err(LinkError::Protocol(format!("it did not answer hello: {}", status.message()))),
    }
}

fn clock_offset(hello: &HelloReply) -> i64 {
    hello.clock_ms.saturating_sub(Timestamp::now().as_millisecond())
}
