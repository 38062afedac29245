//! Requests to the REST API, within its rate limits.
//!
//! The routes and the limiter are twilight's. Its client is not used: it repeats a request at once, and for
//! ever, after a global 429, and it takes no proxy from the environment.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use longarm_http::{Method, Reply, Request, Retry, Service};
use parking_lot::Mutex;
use reqwest::multipart::Form;
use serde::de::DeserializeOwned;
use serde_json::Value;
use twilight_http::routing::Route;
use twilight_http_ratelimiting::{Endpoint, Permit, RateLimitHeaders, RateLimiter};

use super::{DiscordConfig, wire};
use crate::platform::PlatformError;

const USER_AGENT: &str = concat!("DiscordBot (longarm, ", env!("CARGO_PKG_VERSION"), ")");
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(180);
/// A request that would wait longer for its turn goes back to its caller.
const MAX_QUEUED: Duration = Duration::from_secs(6);
const LONGEST_PAUSE: f64 = 24.0 * 3600.0;
const MAX_REASON_CHARS: usize = 200;

pub const BAD_TOKEN: &str =
    "Discord refuses the bot's token\n  Reset it in the developer portal, and set `channels.discord.token`.";

/// The error codes that change what happens next.
pub mod code {
    pub const UNKNOWN_MESSAGE: u64 = 10_008;
    pub const UNKNOWN_WEBHOOK: u64 = 10_015;
    pub const TOO_LARGE: u64 = 40_005;
    pub const DIRECT_MESSAGES_CLOSED: u64 = 50_007;
    pub const MISSING_PERMISSIONS: u64 = 50_013;
    pub const INVALID_FORM: u64 = 50_035;
    pub const THREAD_ARCHIVED: u64 = 50_083;
    pub const REPLY_NEEDS_HISTORY: u64 = 160_002;
    pub const THREAD_LOCKED: u64 = 160_005;
}

pub struct Rest {
    base: String,
    authorization: String,
    service: Service,
    /// It runs a task, so it is made on first use.
    limiter: OnceLock<RateLimiter>,
    /// The end of a pause that holds for every route.
    paused: Mutex<Option<Instant>>,
    /// Discord bans an address that keeps sending a bad token.
    revoked: AtomicBool,
}

pub enum Body<'a> {
    None,
    Json(&'a Value),
    Form(Form),
}

/// A failure, with its HTTP status and Discord's code for it. Each is 0 where there is none.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub code: u64,
    pub error: PlatformError,
}

impl From<PlatformError> for Refusal {
    fn from(error: PlatformError) -> Self {
        Self { status: 0, code: 0, error }
    }
}

impl From<Refusal> for PlatformError {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

impl Rest {
    pub fn new(config: &DiscordConfig) -> Self {
        let once = Retry { attempts: 1, ..Retry::default() };
        Self {
            base: config.base_url(),
            authorization: format!("Bot {}", config.bare_token()),
            service: Service::new("Discord", "channels.discord.api_url")
                .retry(once)
                .hiding(config.bare_token()),
            limiter: OnceLock::new(),
            paused: Mutex::default(),
            revoked: AtomicBool::new(false),
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, route: Route<'_>, body: Body<'_>) -> Result<T, Refusal> {
        let permit = self.wait_for_turn(&route).await?;
        let request = self.request(&route, body).header("authorization", &self.authorization);
        let reply = exchange(request).await?;
        let json: Value = reply.json().unwrap_or_default();
        let pause = (reply.status == 429).then(|| pause_asked(&reply, &json));
        permit.complete(bucket(&reply, pause));
        if reply.status == 401 {
            self.revoked.store(true, Ordering::Relaxed);
            return Err(PlatformError::Revoked(BAD_TOKEN.into()).into());
        }
        // A 429 that names no bucket comes from the proxy in front of the API, and holds for every route too.
        if let Some(pause) = pause
            && (json["global"] == true || reply.header(RateLimitHeaders::BUCKET).is_none())
        {
            *self.paused.lock() = Some(Instant::now() + pause);
        }
        judge(&reply, &json)?;
        wire::read(json)
            .map_err(|error| PlatformError::Unavailable(reply.malformed(error).to_string()).into())
    }

    /// Answers an interaction. Its own token is the credential, and the bot's limits do not hold it up.
    pub async fn respond(&self, route: Route<'_>, body: &Value) -> Result<(), Refusal> {
        let reply = exchange(self.request(&route, Body::Json(body))).await?;
        judge(&reply, &reply.json().unwrap_or_default())
    }

    async fn wait_for_turn(&self, route: &Route<'_>) -> Result<Permit, PlatformError> {
        let path = route.to_string().split('?').next().unwrap_or_default().to_owned();
        let turn =
            self.limiter.get_or_init(RateLimiter::default).acquire(Endpoint { method: route.method(), path });
        let permit = tokio::time::timeout(MAX_QUEUED, turn).await;
        if self.revoked.load(Ordering::Relaxed) {
            return Err(PlatformError::Revoked(BAD_TOKEN.into()));
        }
        let paused = *self.paused.lock();
        match paused.and_then(|until| until.checked_duration_since(Instant::now())) {
            Some(left) => Err(PlatformError::RateLimited(left)),
            None => permit.map_err(|_| PlatformError::RateLimited(Duration::from_secs(1))),
        }
    }

    fn request(&self, route: &Route<'_>, body: Body<'_>) -> Request {
        let method: Method = route.method().name().parse().unwrap_or_default();
        let start = |service: Service| {
            // Whether to repeat it is the outbox's decision, and a nonce makes that safe.
            service
                .request(method, &format!("{}/{route}", self.base))
                .header("user-agent", USER_AGENT)
                .repeatable()
        };
        match body {
            Body::None => start(self.service.clone()),
            Body::Json(json) => start(self.service.clone()).json(json),
            Body::Form(form) => start(self.service.clone().timeout(UPLOAD_TIMEOUT)).multipart(form),
        }
    }
}

async fn exchange(request: Request) -> Result<Reply, PlatformError> {
    request.exchange().await.map_err(|error| PlatformError::Unavailable(error.to_string()))
}

fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.clamp(0.0, LONGEST_PAUSE)).ok()
}

fn pause_asked(reply: &Reply, json: &Value) -> Duration {
    let asked = json["retry_after"].as_f64().or_else(|| reply.header("retry-after")?.parse().ok());
    asked.and_then(seconds).unwrap_or(Duration::from_secs(5))
}

fn bucket(reply: &Reply, pause: Option<Duration>) -> Option<RateLimitHeaders> {
    let number = |name| reply.header(name)?.parse::<f64>().ok();
    let (remaining, reset_after) = match pause {
        Some(pause) => (0.0, pause),
        None => (number(RateLimitHeaders::REMAINING)?, seconds(number(RateLimitHeaders::RESET_AFTER)?)?),
    };
    Some(RateLimitHeaders {
        bucket: reply.header(RateLimitHeaders::BUCKET)?.into(),
        limit: number(RateLimitHeaders::LIMIT)? as u16,
        remaining: remaining as u16,
        reset_at: Instant::now() + reset_after,
    })
}

fn judge(reply: &Reply, json: &Value) -> Result<(), Refusal> {
    let (status, code) = (reply.status.as_u16(), json["code"].as_u64());
    let reason: String =
        json["message"].as_str().unwrap_or("no reason").chars().take(MAX_REASON_CHARS).collect();
    let said = format!("Discord answered {status} ({reason})");
    let error = match (status, code) {
        (200..=299, _) => return Ok(()),
        (429, _) => PlatformError::RateLimited(pause_asked(reply, json)),
        (413, _) | (_, Some(code::TOO_LARGE)) => PlatformError::TooLarge,
        // What has no code is not the API's own verdict on the request.
        (408 | 500.., _) | (_, None) => PlatformError::Unavailable(said),
        (_, Some(code::DIRECT_MESSAGES_CLOSED)) => PlatformError::Blocked(format!(
            "{said}\n  The user has blocked the bot, takes no direct messages, or shares no server with it."
        )),
        (403, _) | (_, Some(code::THREAD_ARCHIVED | code::THREAD_LOCKED)) => PlatformError::Blocked(format!(
            "{said}\n  Check that the bot may see the channel and write in it."
        )),
        _ => PlatformError::Rejected(said),
    };
    Err(Refusal { status, code: code.unwrap_or(0), error })
}
