//! Finds a running Ollama, and a model in it that can call tools.

use std::time::Duration;

use reqwest::{Client, Method, Url};
use serde_json::json;

use crate::{
    ModelError,
    endpoint::{Endpoint, read_json},
    wire::items,
};

pub(crate) const PORT: u16 = 11434;
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_MODELS_EXAMINED: usize = 20;

pub(crate) struct Found {
    pub base_url: String,
    pub model: String,
    pub vision: bool,
}

/// Picks `wanted`, else the first listed model that can call tools. `host` is `OLLAMA_HOST`.
pub(crate) async fn find(
    client: &Client,
    host: Option<&str>,
    wanted: Option<&str>,
) -> Result<Found, ModelError> {
    let none = |ollama| ModelError::NoModel { ollama };
    let url =
        address(host.unwrap_or_default()).ok_or_else(|| none("OLLAMA_HOST is not an address".into()))?;
    let (root, shown) = (url.as_str().trim_end_matches('/'), url.origin().ascii_serialization());
    let listing = read_json(client.get(format!("{root}/api/tags")).timeout(TIMEOUT)).await;
    let listing = listing.map_err(|_| none(format!("no Ollama answers at {shown}")))?;
    let listed = items(&listing["models"]).iter().filter_map(|model| model["name"].as_str());
    let candidates: Vec<&str> = match wanted {
        Some(wanted) => vec![wanted],
        None => listed.take(MAX_MODELS_EXAMINED).collect(),
    };
    for model in candidates {
        let show = client.post(format!("{root}/api/show")).json(&json!({"model": model})).timeout(TIMEOUT);
        let details = read_json(show).await.unwrap_or_default();
        let capabilities = items(&details["capabilities"]);
        let can = |what: &str| capabilities.iter().any(|it| it == what);
        // Older servers do not list capabilities.
        if wanted.is_some() || can("tools") || capabilities.is_empty() && !model.contains("embed") {
            return Ok(Found {
                base_url: format!("{root}/v1"),
                model: model.to_owned(),
                vision: can("vision"),
            });
        }
    }
    Err(none(format!("the Ollama at {shown} has no model that can call tools (`ollama pull` fetches one)")))
}

/// The context window that a loaded model was given, if the server is an Ollama that says.
pub(crate) async fn window(endpoint: &Endpoint, model: &str) -> Option<u64> {
    if !endpoint.is_ollama() {
        return None;
    }
    let loaded = read_json(endpoint.request(Method::GET, "../api/ps").timeout(TIMEOUT)).await.ok()?;
    let names = [model.to_owned(), format!("{model}:latest")];
    let loaded = items(&loaded["models"]).iter().find(|it| names.iter().any(|name| it["name"] == **name))?;
    loaded["context_length"].as_u64()
}

/// Reads `OLLAMA_HOST`, in which the scheme, the host and the port are each optional.
fn address(host: &str) -> Option<Url> {
    let mut url = if host.contains("://") {
        Url::parse(host).ok()?
    } else {
        let local = if host.is_empty() || host.starts_with(':') { "127.0.0.1" } else { "" };
        // A scheme with no default port keeps a written `:80` apart from no port at all.
        let port = Url::parse(&format!("tcp://{local}{host}")).ok()?.port().unwrap_or(PORT);
        let mut url = Url::parse(&format!("http://{local}{host}")).ok()?;
        url.set_port(Some(port)).ok()?;
        url
    };
    // The same variable tells the server where to listen.
    if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
        url.set_host(Some("127.0.0.1")).ok()?;
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_part_of_the_address_may_be_left_out() {
        for (host, url) in [
            ("", "http://127.0.0.1:11434/"),
            ("0.0.0.0", "http://127.0.0.1:11434/"),
            (":9000", "http://127.0.0.1:9000/"),
            ("gpu.example", "http://gpu.example:11434/"),
            ("gpu.example:80", "http://gpu.example/"),
            ("https://gpu.example/ollama", "https://gpu.example/ollama"),
        ] {
            assert_eq!(super::address(host).unwrap().as_str(), url);
        }
    }
}
