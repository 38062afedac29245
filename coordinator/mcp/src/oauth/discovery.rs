//! Finds a server's authorization server from its metadata.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use rmcp::transport::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::{Host, Url};

use super::{Client, Tokens, words};
use crate::{McpError, clip};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// Gives `rmcp` the coordinator's own roots and proxies.
struct Fetcher(reqwest::Client);

impl OAuthHttpClient for Fetcher {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let request = reqwest::RequestBuilder::from_parts(self.0.clone(), request.request.try_into()?);
            Ok(fetch(request).await?)
        })
    }
}

pub(super) async fn fetch(request: reqwest::RequestBuilder) -> Result<http::Response<Vec<u8>>, String> {
    let cause = |error: reqwest::Error| longarm_http::cause(&error.without_url());
    let mut response = request.timeout(TIMEOUT).send().await.map_err(cause)?;
    let mut reply = http::Response::new(Vec::new());
    (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
    // Probing the MCP endpoint itself may open a stream that never ends.
    let is_stream =
        reply.headers().get("content-type").is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
    while !is_stream && let Some(chunk) = response.chunk().await.map_err(cause)? {
        reply.body_mut().extend_from_slice(&chunk);
        if reply.body().len() > MAX_REPLY_BYTES {
            return Err(format!("its reply has over {MAX_REPLY_BYTES} bytes"));
        }
    }
    Ok(reply)
}

pub(super) fn failure(error: AuthError) -> McpError {
    McpError::NotSent(format!("OAuth cannot be set up: {}", clip(&error.to_string(), 500)))
}

impl Tokens {
    /// A manager that holds the metadata, and a client that lacks only its id and secret.
    pub(super) async fn discover(&self) -> Result<(AuthorizationManager, Client), McpError> {
        let mut resource = Url::parse(&self.url).map_err(McpError::not_sent)?;
        resource.set_query(None);
        resource.set_fragment(None);
        let fetcher = Arc::new(Fetcher(self.shared.http().await?));
        let manager = AuthorizationManager::new_with_oauth_http_client(resource.clone(), fetcher).await;
        let mut manager = manager.map_err(failure)?;
        manager.set_allow_missing_issuer(true);
        let challenge = self.known.lock().challenge.clone();
        let found = Box::pin(manager.resolve_metadata_from_challenge(challenge.as_deref())).await;
        let metadata = found.map_err(failure)?.metadata;
        for endpoint in [&metadata.authorization_endpoint, &metadata.token_endpoint] {
            if !Url::parse(endpoint).is_ok_and(|endpoint| is_as_safe(&endpoint, &resource)) {
                return Err(McpError::not_sent(
                    "its authorization server names an endpoint that is not HTTPS",
                ));
            }
        }
        let methods = metadata.additional_fields.get("token_endpoint_auth_methods_supported");
        let client = Client {
            token_url: metadata.token_endpoint.clone(),
            issuer: metadata.issuer.clone(),
            resource: Some(resource.into()),
            is_basic: methods
                .and_then(|it| it.as_array())
                .is_none_or(|all| all.contains(&"client_secret_basic".into())),
            takes_documents: metadata.additional_fields.get("client_id_metadata_document_supported")
                == Some(&true.into()),
            ..Client::default()
        };
        manager.set_metadata(metadata);
        Ok((manager, client))
    }

    /// The scopes in the settings, or else those that the server asks for.
    pub(super) async fn scopes(&self, manager: &AuthorizationManager) -> BTreeSet<String> {
        match &self.config.scope {
            Some(scope) => words(Some(scope)),
            None => manager.select_initial_scopes(&[]).await.into_iter().collect(),
        }
    }
}

/// Plain HTTP will do on this machine, or where the server itself is reached that way.
fn is_as_safe(endpoint: &Url, resource: &Url) -> bool {
    let is_loopback = match endpoint.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    endpoint.scheme() == "https"
        || endpoint.scheme() == "http" && (is_loopback || resource.scheme() == "http")
}
