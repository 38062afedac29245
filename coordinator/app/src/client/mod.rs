//! The CLI's side of the HTTP API. Requests are safe to repeat, so a coordinator may restart under them.

mod approver;
mod error;
mod events;
mod outage;

use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result};
pub use approver::{ApprovalArgs, Approver};
pub use error::ClientError;
pub use events::{Events, chunks};
use longarm_api::wire::Shell;
use longarm_telemetry::TRACEPARENT;
use longarm_toolspec::processes::is_toolchain_variable;
pub use outage::Outage;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::server::{self, Endpoint};

/// The server sends something on every open stream more often than this.
pub const STREAM_SILENCE: Duration = Duration::from_secs(40);

pub struct Client {
    http: reqwest::Client,
    endpoint: Endpoint,
    /// Until something has answered, a refused connection is a wrong address and not a restart.
    reached: AtomicBool,
}

impl Client {
    /// The coordinator at `LONGARM_URL`, or else the home folder's, which is started if need be.
    pub async fn connect() -> Result<Self> {
        Self::to(server::endpoint().await?)
    }

    pub fn to(endpoint: Endpoint) -> Result<Self> {
        // Following a redirect would turn a POST into a GET.
        let http = longarm_http::builder()?.redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(Self { http, reached: AtomicBool::new(endpoint.own_home), endpoint })
    }

    /// Whether the coordinator is the home folder's, which can be started on demand.
    pub fn is_own_home(&self) -> bool {
        self.endpoint.own_home
    }

    pub fn url(&self) -> &str {
        &self.endpoint.url
    }

    /// Whether the coordinator, and so its local executor, is on this machine.
    pub fn is_local(&self) -> bool {
        let is_loopback = |url: Url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
        self.endpoint.own_home || Url::parse(&self.endpoint.url).is_ok_and(is_loopback)
    }

    /// This shell's folder and toolchain, which mean nothing to a coordinator elsewhere.
    pub fn shell(&self) -> Result<Option<Shell>> {
        if !self.is_local() {
            return Ok(None);
        }
        let folder =
            env::current_dir().context("cannot read the current folder\n  `cd` to one that exists.")?;
        let folder =
            folder.to_str().context("the current folder's name is not UTF-8\n  Rename it.")?.to_owned();
        let env = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| is_toolchain_variable(name));
        Ok(Some(Shell { folder, env: env.collect() }))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        self.call(|| self.request(Method::GET, path)).await
    }

    /// Takes effect once, however often it has to be sent.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let key = Uuid::now_v7();
        self.call(|| self.keyed(path, key).json(body)).await
    }

    /// Sends a request until it is answered. An empty reply reads as `null`.
    pub async fn call<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T, ClientError> {
        let mut outage = Outage::default();
        let body = loop {
            let attempt =
                async { self.send(request()).await?.bytes().await.map_err(|error| self.lost(&error)) };
            match attempt.await {
                Ok(body) => break body,
                Err(error) => outage.wait(error).await?,
            }
        };
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .map_err(|error| self.strange(error))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.endpoint.url));
        // A traced CI job or script names its span in this variable.
        let parent = env::var("TRACEPARENT").ok().and_then(|text| longarm_telemetry::Context::parse(&text));
        let request = parent.iter().fold(request, |request, it| request.header(TRACEPARENT, it.to_string()));
        request.bearer_auth(self.endpoint.token.expose())
    }

    pub fn keyed(&self, path: &str, key: Uuid) -> RequestBuilder {
        self.request(Method::POST, path).header("Idempotency-Key", key.to_string())
    }

    /// One attempt. A reply that is not a success becomes an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = self.reply_to(request).await?;
        if response.status().is_success() { Ok(response) } else { Err(self.refusal(response).await) }
    }

    pub async fn refusal(&self, response: Response) -> ClientError {
        ClientError::from_response(&self.endpoint.url, response).await
    }

    /// One attempt, whatever the status of its reply.
    pub async fn reply_to(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) if self.reached.load(Ordering::Relaxed) && !error.is_builder() => {
                return Err(self.lost(&error));
            }
            Err(error) => return Err(self.first_failure(&error).await),
        };
        self.reached.store(true, Ordering::Relaxed);
        Ok(response)
    }

    /// Tells a wrong address from a coordinator that went away while it had the very first request.
    async fn first_failure(&self, error: &reqwest::Error) -> ClientError {
        if error.is_builder() || error.is_connect() {
            return ClientError::Unreachable {
                url: self.endpoint.url.clone(),
                cause: longarm_http::cause(error),
            };
        }
        match self.request(Method::GET, "/healthz").timeout(STREAM_SILENCE).send().await {
            Err(again) if !again.is_connect() => self.strange("it is not HTTP"),
            _ => {
                self.reached.store(true, Ordering::Relaxed);
                self.lost(error)
            }
        }
    }

    /// One attempt at a request whose reply starts at once, so that silence means a dead connection.
    pub async fn open_stream(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        tokio::time::timeout(STREAM_SILENCE, self.send(request))
            .await
            .map_err(|silence| self.lost(&silence))?
    }

    pub fn lost(&self, cause: &dyn std::error::Error) -> ClientError {
        ClientError::Lost { url: self.endpoint.url.clone(), cause: longarm_http::cause(cause) }
    }

    pub fn strange(&self, what: impl ToString) -> ClientError {
        ClientError::Strange { url: self.endpoint.url.clone(), what: what.to_string() }
    }
}

/// Text that a person typed, as one segment of a path.
pub fn segment(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
