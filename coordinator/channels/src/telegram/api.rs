//! frankenstein's requests over the shared HTTP client, and what Telegram's errors mean. The token is part of
//! every URL, so no error here shows one.

use std::{fmt::Debug, path::PathBuf, time::Duration};

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use frankenstein::AsyncTelegramApi;
use longarm_config::Secret;
use reqwest::{Client, RequestBuilder, Response, StatusCode, multipart::Form};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{ConfigError, platform::PlatformError, split::shorten};

/// Longer than a long poll.
const TIMEOUT: Duration = Duration::from_secs(45);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: u64 = 16 << 20;
const USUAL_RETRY: u64 = 5;

pub(super) struct Api {
    client: Client,
    base: String,
    token: Secret,
}

impl Api {
    pub fn new(base: &str, token: &str) -> Result<Self, ConfigError> {
        let client = longarm_http::client().map_err(|error| ConfigError(error.to_string()))?;
        Ok(Self { client, base: base.trim_end_matches('/').into(), token: token.into() })
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.client.post(format!("{}/bot{}/{method}", self.base, self.token.expose()))
    }

    pub async fn upload<T: DeserializeOwned>(&self, method: &str, form: Form) -> Result<T, PlatformError> {
        self.exchange(self.post(method).multipart(form).timeout(TRANSFER_TIMEOUT)).await
    }

    pub async fn download(&self, path: &str, limit: u64) -> Result<Bytes, PlatformError> {
        let url = format!("{}/file/bot{}/{path}", self.base, self.token.expose());
        let response = self.send(self.client.get(url).timeout(TRANSFER_TIMEOUT)).await?;
        match response.status() {
            status if status.is_success() => self.read(response, limit).await,
            StatusCode::NOT_FOUND => Err(PlatformError::Rejected("Telegram no longer has it".into())),
            status => Err(PlatformError::Unavailable(format!("Telegram answers {status}"))),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, PlatformError> {
        request.send().await.map_err(|error| self.unreachable(error))
    }

    fn unreachable(&self, error: reqwest::Error) -> PlatformError {
        let cause = self.scrub(&longarm_http::cause(&error.without_url()));
        PlatformError::Unavailable(format!(
            "Telegram cannot be reached at `channels.telegram.api_url`: {cause}"
        ))
    }

    fn scrub(&self, text: &str) -> String {
        shorten(&text.replace(self.token.expose(), "[secret]"), 300)
    }

    async fn read(&self, mut response: Response, limit: u64) -> Result<Bytes, PlatformError> {
        let mut body = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            if (body.len() + chunk.len()) as u64 > limit {
                return Err(PlatformError::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body.freeze())
    }

    async fn exchange<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, PlatformError> {
        let response = self.send(request).await?;
        let status = response.status();
        let body = self.read(response, MAX_REPLY_BYTES).await?;
        let reply = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let code = reply["error_code"].as_u64().unwrap_or(status.as_u16().into());
        let description = self.scrub(reply["description"].as_str().unwrap_or_default());
        // A wrong token and an unknown method get the same answer, and only the first stops the bot.
        if matches!(code, 404 | 501) && self.knows_token().await {
            return Err(PlatformError::Rejected(format!(
                "the server lacks this method ({code} {description})"
            )));
        }
        if reply["ok"] == false || matches!(code, 413 | 429) {
            return Err(meaning(code, description, &reply["parameters"]));
        }
        let is_reply = status.is_success() && reply.is_object();
        serde_json::from_value(reply).ok().filter(|_| is_reply).ok_or_else(|| {
            PlatformError::Unavailable(format!(
                "`channels.telegram.api_url` answers {status}, with no reply of the Bot API's"
            ))
        })
    }

    async fn knows_token(&self) -> bool {
        let response = self.send(self.post("getMe").json(&json!({})).timeout(TIMEOUT)).await;
        response.is_ok_and(|response| response.status().is_success())
    }
}

fn meaning(error_code: u64, description: String, parameters: &Value) -> PlatformError {
    let lower = description.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if let Some(chat) = parameters["migrate_to_chat_id"].as_i64() {
        return PlatformError::Moved(chat.to_string());
    }
    match error_code {
        429 => {
            let seconds = parameters["retry_after"].as_u64().unwrap_or(USUAL_RETRY);
            PlatformError::RateLimited(Duration::from_secs(seconds.min(u16::MAX.into())))
        }
        401 | 404 => PlatformError::Revoked(format!(
            "Telegram refuses the token ({error_code} {description}). Get a new one from @BotFather, and set \
             `channels.telegram.token`."
        )),
        403 => PlatformError::Blocked(description),
        409 => PlatformError::Unavailable(format!(
            "another program uses this bot ({description}). Stop it, or give each its own bot."
        )),
        413 => PlatformError::TooLarge,
        400 if says(&["can't parse entities"]) => PlatformError::BadMarkup(description),
        400 if says(&["message to edit not found", "message can't be edited"]) => PlatformError::Gone,
        400 if says(&["file is too big"]) => PlatformError::TooLarge,
        400 if says(&["chat not found", "rights to send text", "no rights to send"]) => {
            PlatformError::Blocked(description)
        }
        400..500 => PlatformError::Rejected(description),
        _ => PlatformError::Unavailable(format!("Telegram answers {error_code}: {description}")),
    }
}

#[async_trait]
impl AsyncTelegramApi for Api {
    type Error = PlatformError;

    async fn request<Params, Output>(
        &self,
        method: &str,
        params: Option<Params>,
    ) -> Result<Output, PlatformError>
    where
        Params: Serialize + Debug + Send,
        Output: DeserializeOwned,
    {
        let request = match params {
            Some(params) => self.post(method).json(&params),
            None => self.post(method).json(&json!({})),
        };
        self.exchange(request.timeout(TIMEOUT)).await
    }

    /// frankenstein uploads from paths, and a coordinator opens none. [`Api::upload`] takes bytes.
    async fn request_with_form_data<Params, Output>(
        &self,
        method: &str,
        _: Params,
        _: Vec<(&str, PathBuf)>,
    ) -> Result<Output, PlatformError>
    where
        Params: Serialize + Debug + Send,
        Output: DeserializeOwned,
    {
        Err(PlatformError::Rejected(format!("{method} was given a path")))
    }
}
