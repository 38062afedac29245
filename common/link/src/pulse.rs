//! Signs of life: one HTTP/2 stream on which each side sends a byte every few seconds.
//!
//! HTTP/2's own pings will not do. They are sent only by a side that hears nothing, and their answers wait
//! behind the data in flight, so the sender of a large file over a slow line would take its peer for dead.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tower_service::Service;

use crate::Channel;

pub const PATH: &str = "/longarm.link/Pulse";
const EVERY: Duration = Duration::from_secs(3);

/// Sends and discards beats until the connection ends.
pub async fn exchange(mut channel: Channel) {
    let Ok(request) = Request::post(PATH).body(Beats::new(None)) else { return };
    if let Ok(mut response) = channel.call(request).await {
        while let Some(Ok(_)) = response.body_mut().frame().await {}
    }
}

pub fn answer(request: Request<Incoming>) -> Response<tonic::body::Body> {
    Response::new(tonic::body::Body::new(Beats::new(Some(request.into_body()))))
}

struct Beats {
    ticks: Interval,
    /// The other side's. Their arrival has already been noted, beneath HTTP/2.
    discard: Option<Incoming>,
}

impl Beats {
    fn new(discard: Option<Incoming>) -> Self {
        let mut ticks = interval_at(Instant::now() + EVERY, EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { ticks, discard }
    }
}

impl Body for Beats {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        while let Some(Poll::Ready(frame)) = self.discard.as_mut().map(|body| Pin::new(body).poll_frame(cx)) {
            if !matches!(frame, Some(Ok(_))) {
                return Poll::Ready(None);
            }
        }
        self.ticks.poll_tick(cx).map(|_| Some(Ok(Frame::data(Bytes::from_static(&[0])))))
    }
}
