//! Several gRPC services on one link.

use std::{
    convert::Infallible,
    future::ready,
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use http::{Request, Response};
use hyper::body::Incoming;
use tokio::sync::watch;
use tonic::{Status, body::Body, server::NamedService};
use tower_service::Service;

type Reply = BoxFuture<'static, Result<Response<Body>, Infallible>>;
type Handler = Arc<dyn Fn(Request<Incoming>) -> Reply + Send + Sync>;

/// Hands each request to the generated server that its path names.
#[derive(Clone, Default)]
pub struct Services {
    handlers: Arc<[(&'static str, Handler)]>,
    others: Option<watch::Receiver<Self>>,
}

impl Services {
    /// Serves whatever `current` holds when a request comes, so that it can change while the link stays.
    pub fn following(current: watch::Receiver<Self>) -> Self {
        Self { others: Some(current), ..Self::default() }
    }

    #[must_use]
    pub fn with<S>(self, server: S) -> Self
    where
        S: Service<Request<Incoming>, Response = Response<Body>, Error = Infallible, Future = Reply>,
        S: NamedService + Clone + Send + Sync + 'static,
    {
        let handler: Handler = Arc::new(move |request| server.clone().call(request));
        Self { handlers: self.handlers.iter().cloned().chain([(S::NAME, handler)]).collect(), ..self }
    }
}

impl Service<Request<Incoming>> for Services {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Reply;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Incoming>) -> Reply {
        let wanted = request.uri().path().split('/').nth(1).unwrap_or_default();
        match (self.handlers.iter().find(|(name, _)| *name == wanted), &self.others) {
            (Some((_, handler)), _) => handler(request),
            (None, Some(others)) => others.borrow().clone().call(request),
            (None, None) => {
                let status = Status::unimplemented(format!("it has no {wanted} service: upgrade it"));
                Box::pin(ready(Ok(status.into_http())))
            }
        }
    }
}
