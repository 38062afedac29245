//! A server that offers models: its address, its credentials, and what to say when it fails.

use std::{fmt, time::Duration};

use longarm_config::Secret;
use reqwest::{
    Client, Method, RequestBuilder, Response, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;

use crate::{
    Api, Fault, ModelConfig, ModelError,
    failure::Failure,
    ollama,
    providers::{Environment, OLLAMA_HOST, Provider},
    wire,
};

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_LISTING_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_DETAIL_CHARS: usize = 500;

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub api: Api,
    /// Set where the address is a known provider's own.
    pub provider: Option<&'static Provider>,
    client: Client,
    pub base: Url,
    headers: HeaderMap,
    secrets: Vec<Secret>,
    /// Where the user sets things, for messages: `models.NAME`, the address and the key.
    setting: String,
    url_source: String,
    key_source: String,
}

/// An address, and how it was chosen.
pub(crate) struct Address<'a> {
    pub url: &'a str,
    pub source: String,
    /// The provider whose key variable may be sent there, though the address is not its own.
    pub stands_for: Option<&'static Provider>,
}

impl Endpoint {
    pub fn new(
        client: Client,
        name: &str,
        config: &ModelConfig,
        address: Address<'_>,
        environment: &Environment,
    ) -> Result<Self, ModelError> {
        let setting = format!("models.{name}");
        let mut base = parse_url(&address)?;
        let provider = Provider::at(&base);
        let owner = provider.or(address.stands_for);
        // Most servers that stand in for OpenAI have Chat Completions and not Responses.
        let usual = provider.or(owner.filter(|owner| owner.api == Api::Anthropic)).map(|it| it.api);
        let api = config.api.or(usual).unwrap_or(Api::OpenaiChat);
        base.set_path(&base_path(base.path(), api));

        let given = config.api_key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty());
        let (key, key_source) = match owner {
            Some(owner) if given.is_none() => (environment.get(owner.key), owner.key.to_owned()),
            _ => (given, format!("{setting}.api_key")),
        };
        let mut headers = HeaderMap::new();
        for (header, value) in wire::of(api).headers(key) {
            add_header(&mut headers, header, &value, &key_source)?;
        }
        for (header, value) in &config.headers {
            add_header(&mut headers, header, value.expose(), &format!("{setting}.headers.{header}"))?;
        }
        let secrets = key.into_iter().chain(base.password()).map(Secret::new);
        let secrets = secrets.chain(config.headers.values().cloned()).collect();
        Ok(Self {
            api,
            provider,
            client,
            base,
            headers,
            secrets,
            setting,
            url_source: address.source,
            key_source,
        })
    }

    pub fn is_ollama(&self) -> bool {
        self.url_source == OLLAMA_HOST || self.base.port() == Some(ollama::PORT)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        self.client.request(method, url).headers(self.headers.clone())
    }

    /// The names of the models that the server lists.
    pub async fn list(&self) -> Result<Vec<String>, Failure> {
        let listing = read_json(self.request(Method::GET, "models").timeout(LISTING_TIMEOUT)).await?;
        let models = wire::items(if listing.is_array() { &listing } else { &listing["data"] });
        Ok(models.iter().filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
    }

    /// Puts a failure into words that are safe to show. `subject` is such as `the model "x"`.
    pub fn explain(&self, subject: &str, failure: &Failure, tries: u32) -> ModelError {
        let Self { setting, url_source, key_source, .. } = self;
        let tries = if tries > 1 { format!(" ({tries} tries)") } else { String::new() };
        let cause =
            format!("{subject} at {self} {}{tries}: {}", failure.fault.summary(), self.detail(failure));
        let fix = match (failure.fault, failure.retry_after) {
            (Fault::RateLimited | Fault::Server, Some(wait)) if wait.as_secs() > 0 => {
                format!("It asks for a wait of {} s. Try again after that.", wait.as_secs())
            }
            (Fault::RateLimited | Fault::Server | Fault::Interrupted, _) => {
                format!("Try again later, or raise {setting}.retries.")
            }
            (Fault::Unreachable, _) => {
                format!("Check that the server is running, and that {url_source} is right.")
            }
            (Fault::Untrusted, _) => {
                "Add its authority to the system's certificates, or name it in SSL_CERT_FILE.".to_owned()
            }
            (Fault::Silent, _) => format!("If the model is only slow, raise {setting}.timeout."),
            (Fault::Auth, _) => {
                format!("Set {key_source} to a valid key. For a variable, then restart with `longarm down`.")
            }
            (Fault::Payment, _) => "Add credit or raise the spending limit at the provider.".to_owned(),
            (Fault::ContextOverflow, _) => {
                "Start a new conversation, or give the model a larger context window.".to_owned()
            }
            (Fault::NotFound | Fault::Malformed, _) => format!(
                "Check {setting}.model, that {url_source} is the API's address (it usually ends in /v1), \
                 and that the server speaks {} ({setting}.api).",
                self.api
            ),
            (Fault::Rejected, _) => {
                format!("Check that the model can call tools, and the settings in {setting}.")
            }
            (Fault::TooLarge, _) => format!("Set {setting}.max_output_tokens."),
        };
        ModelError::Failed { fault: failure.fault, cause, fix }
    }

    /// A failure's own words as one short line, with no credential in it.
    pub fn detail(&self, failure: &Failure) -> String {
        // A placeholder key such as "x" would blot out ordinary words.
        let secrets = self.secrets.iter().map(Secret::expose).filter(|secret| secret.len() >= 6);
        let detail =
            secrets.fold(failure.detail.clone(), |detail, secret| detail.replace(secret, "[hidden]"));
        detail
            .trim()
            .chars()
            .map(|it| if it.is_control() { ' ' } else { it })
            .take(MAX_DETAIL_CHARS)
            .collect()
    }
}

/// The address without user, password or query, any of which may be a credential.
impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.base.path().trim_end_matches('/');
        write!(formatter, "{}{path}", self.base.origin().ascii_serialization())
    }
}

/// Sends a request, and returns its response if the status is a success.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await.map_err(Failure::transport)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let (status, headers) = (response.status(), response.headers().clone());
    let body = read_up_to(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    Err(Failure::status(status, &headers, &String::from_utf8_lossy(&body)))
}

pub(crate) async fn read_json(request: RequestBuilder) -> Result<Value, Failure> {
    let body = read_up_to(send(request).await?, MAX_LISTING_BYTES).await?;
    serde_json::from_slice(&body).map_err(|_| Failure::new(Fault::Malformed, "the answer is not JSON"))
}

async fn read_up_to(mut response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await.map_err(Failure::transport)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn parse_url(address: &Address<'_>) -> Result<Url, ModelError> {
    let url = Url::parse(address.url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| ModelError::Config {
        setting: address.source.clone(),
        problem: "is not an http or https URL".to_owned(),
        fix: "Write it in full, such as http://127.0.0.1:11434/v1.".to_owned(),
    })
}

/// People paste a route's whole address, and Anthropic's own clients leave out the `/v1`.
fn base_path(path: &str, api: Api) -> String {
    let path = path.trim_end_matches('/');
    let path = path.strip_suffix(&format!("/{}", wire::of(api).path())).unwrap_or(path);
    if api == Api::Anthropic && !path.ends_with("/v1") { format!("{path}/v1") } else { path.to_owned() }
}

fn add_header(headers: &mut HeaderMap, name: &str, value: &str, setting: &str) -> Result<(), ModelError> {
    let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
        return Err(ModelError::Config {
            setting: setting.to_owned(),
            problem: "has a character that an HTTP header cannot hold".to_owned(),
            fix: "Look for a line break or a space that was pasted with it.".to_owned(),
        });
    };
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(())
}
