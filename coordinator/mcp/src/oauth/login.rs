//! A person's login in a browser, with PKCE. What links its two halves is sealed in a ticket that the person's
//! client keeps, so any replica can finish it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use rmcp::transport::{InMemoryStateStore, StateStore, auth::OAuthClientConfig};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{Client, Tokens, discovery::failure, words};
use crate::{GrantType, McpError, Server, clip};

const LIFETIME: Duration = Duration::from_secs(900);

pub struct Login {
    /// For the person to open.
    pub url: String,
    pub ticket: String,
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    client: Client,
    redirect_uri: String,
    state: String,
    verifier: String,
    must_name_issuer: bool,
    scopes: BTreeSet<String>,
    expires: Timestamp,
}

impl Server {
    /// `scope` is asked for beside the usual ones.
    pub async fn begin_login(
        self: &Arc<Self>,
        redirect_uri: &str,
        scope: Option<&str>,
    ) -> Result<Login, McpError> {
        let config = self.config();
        let has_header = config.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        if let Some(mistake) = &self.definition.mistake {
            return Err(McpError::not_sent(mistake));
        }
        if config.url.is_none() || has_header || config.oauth.grant() != GrantType::AuthorizationCode {
            return Err(McpError::not_sent("it takes no login, since its credentials are in its settings"));
        }
        // Its refusal says where to log in, and for what.
        if self.tokens.known.lock().challenge.is_none() {
            self.connect().await.ok();
        }
        self.tokens.begin(redirect_uri, scope).await.map_err(|error| self.masked(error))
    }

    /// `redirected_to` is the address at which the browser ended up.
    pub async fn finish_login(&self, ticket: &str, redirected_to: &str) -> Result<(), McpError> {
        self.tokens.finish(ticket, redirected_to).await.map_err(|error| self.masked(error))?;
        self.reset_everywhere();
        Ok(())
    }

    pub async fn log_out(&self) -> Result<(), McpError> {
        self.tokens.save(None, None).await?;
        self.reset_everywhere();
        Ok(())
    }
}

impl Tokens {
    async fn begin(&self, redirect_uri: &str, more: Option<&str>) -> Result<Login, McpError> {
        let (mut manager, client) = self.discover().await?;
        let mut scopes = self.scopes(&manager).await;
        let lacking = self.known.lock().lacking.clone();
        if !lacking.is_empty() || more.is_some() {
            scopes.extend(self.load().await?.0.into_iter().flat_map(|grant| grant.scopes));
            scopes.extend(lacking.into_iter().chain(words(more)));
        }
        let wanted = Vec::from_iter(scopes.iter().map(String::as_str));
        let document = self.config.client_metadata_url.as_ref().filter(|_| client.takes_documents);
        let (id, secret) = match self.config.client_id.as_ref().or(document) {
            Some(id) => {
                manager.configure_client(OAuthClientConfig::new(id, redirect_uri)).map_err(failure)?;
                (id.clone(), self.config.client_secret.as_ref().map(|it| it.expose().to_owned()))
            }
            None => {
                let registered =
                    manager.register_client("longarm", redirect_uri, &wanted).await.map_err(|error| {
                        failure(error).reworded(|why| {
                            format!("{why}\n  Register a client there, and set `oauth.client_id`.")
                        })
                    })?;
                (registered.client_id, registered.client_secret)
            }
        };
        let states = InMemoryStateStore::new();
        manager.set_state_store(states.clone());
        let url = manager.get_authorization_url(&wanted).await.map_err(failure)?;
        let mut query = query(&url)?;
        let state = query.remove("state").unwrap_or_default();
        let begun = states.load(&state).await.map_err(failure)?;
        let begun =
            begun.ok_or_else(|| McpError::not_sent("its authorization endpoint sets a state of its own"))?;
        let ticket = Ticket {
            client: Client { id: Some(id), secret, resource: query.remove("resource"), ..client },
            redirect_uri: redirect_uri.into(),
            state,
            verifier: begun.pkce_verifier,
            must_name_issuer: begun.require_issuer,
            scopes,
            expires: Timestamp::now() + LIFETIME,
        };
        let sealed = self.shared.vault.seal(&self.purpose(), json!(ticket).to_string().as_bytes())?;
        Ok(Login { url, ticket: BASE64_URL_SAFE_NO_PAD.encode(sealed) })
    }

    async fn finish(&self, ticket: &str, redirected_to: &str) -> Result<(), McpError> {
        let refuse = |why: &str| McpError::NotSent(format!("{why}\n  Log in again."));
        let ticket = self
            .open_ticket(ticket)
            .ok_or_else(|| refuse("the login has expired, or is for other settings"))?;
        let query = query(redirected_to)?;
        if query.get("state") != Some(&ticket.state) {
            return Err(refuse("that address belongs to another login"));
        }
        let is_issuer = |named: &String| ticket.client.issuer.as_ref().is_none_or(|issuer| issuer == named);
        if !query.get("iss").map_or(!ticket.must_name_issuer, is_issuer) {
            return Err(refuse("the answer came from another authorization server"));
        }
        let Some(code) = query.get("code") else {
            let said =
                query.get("error_description").or(query.get("error")).map_or("no code", String::as_str);
            return Err(refuse(&format!("the login was refused: {}", clip(said, 300))));
        };
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &ticket.redirect_uri),
            ("code_verifier", &ticket.verifier),
        ];
        let grant = self.request(ticket.client, &form, ticket.scopes).await?;
        self.known.lock().lacking.clear();
        self.save(Some(&grant), None).await
    }

    fn open_ticket(&self, ticket: &str) -> Option<Ticket> {
        let plain =
            self.shared.vault.open(&self.purpose(), &BASE64_URL_SAFE_NO_PAD.decode(ticket).ok()?).ok()?;
        serde_json::from_slice(&plain).ok().filter(|ticket: &Ticket| ticket.expires > Timestamp::now())
    }

    fn purpose(&self) -> String {
        format!("mcp ticket {}", self.key)
    }
}

fn query(address: &str) -> Result<HashMap<String, String>, McpError> {
    let url = Url::parse(address.trim()).map_err(|_| McpError::not_sent("that is not a whole address"))?;
    Ok(url.query_pairs().into_owned().collect())
}
