//! A server's OAuth tokens. They are stored encrypted, and one replica at a time renews them.

mod assertion;
mod discovery;
mod endpoint;
mod login;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

pub use login::Login;
use longarm_config::Secret;
use parking_lot::Mutex;
use rmcp::transport::WWWAuthenticateParams;
use serde_json::json;
use tokio::time::{sleep, timeout};

use self::endpoint::{Client, Grant};
use crate::{GrantType, McpError, OAuthConfig, ServerConfig, digest, servers::Shared};

/// How long a renewal may take, and how long others leave it alone.
const RENEWAL: Duration = Duration::from_secs(25);
const LEASE: Duration = Duration::from_secs(40);
const LOOK_AGAIN: Duration = Duration::from_millis(150);

pub(crate) struct Tokens {
    /// Names its row, so tokens never go to another URL than the one that they were given for.
    pub key: String,
    name: String,
    url: String,
    config: OAuthConfig,
    shared: Arc<Shared>,
    known: Mutex<Known>,
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Known {
    /// `None` until the database has been asked.
    grant: Option<Option<Grant>>,
    /// The server's last `WWW-Authenticate`.
    challenge: Option<String>,
    /// The scopes that it found lacking.
    lacking: BTreeSet<String>,
}

impl Tokens {
    pub fn new(name: &str, config: &ServerConfig, shared: Arc<Shared>) -> Self {
        let (url, config) = (config.url.as_ref().map_or("", Secret::expose).to_owned(), config.oauth.clone());
        let secrets = [&config.client_secret, &config.private_key, &config.refresh_token];
        let key = digest(&json!([name, url, config, secrets.map(|it| it.as_ref().map(Secret::expose))]));
        Self {
            key,
            name: name.into(),
            url,
            config,
            shared,
            known: Mutex::default(),
            renewing: Default::default(),
        }
    }

    /// The token to send, if there is any.
    pub async fn current(self: &Arc<Self>) -> Result<Option<String>, McpError> {
        let known = self.known.lock().grant.clone();
        match known {
            Some(None) => Ok(None),
            Some(Some(grant)) if grant.is_fresh() => Ok(Some(grant.access)),
            _ => self.replace(None).await,
        }
    }

    /// A token other than `refused`, if one can be had without a person.
    pub async fn replace(self: &Arc<Self>, refused: Option<String>) -> Result<Option<String>, McpError> {
        let this = self.clone();
        // A new refresh token must be stored even if the request that needed it is cancelled.
        let renewal = self.shared.tasks.spawn(async move {
            let _alone = this.renewing.lock().await;
            let grant = this.obtain(refused).await?;
            this.known.lock().grant = Some(grant.clone());
            Ok(grant.map(|grant| grant.access))
        });
        renewal.await.map_err(McpError::not_sent)?
    }

    async fn obtain(&self, refused: Option<String>) -> Result<Option<Grant>, McpError> {
        let store = &self.shared.store;
        loop {
            let (stored, version) = self.load().await?;
            if stored.as_ref().is_some_and(|it| it.is_fresh() && Some(&it.access) != refused.as_ref()) {
                return Ok(stored);
            }
            let can_refresh = stored.as_ref().is_some_and(|grant| grant.refresh.is_some());
            if !can_refresh && self.config.grant() == GrantType::AuthorizationCode {
                return Ok(stored.filter(|grant| Some(&grant.access) != refused.as_ref()));
            }
            if !store.claim_mcp_login(&self.key, version, LEASE).await? {
                sleep(LOOK_AGAIN).await;
                continue;
            }
            let renewed = timeout(RENEWAL, self.renew(stored.clone())).await;
            let renewed =
                renewed.unwrap_or_else(|_| Err(McpError::not_sent("its token endpoint did not answer")));
            let kept = match &renewed {
                Ok(grant) => Some(grant),
                Err(McpError::Login(_)) => None,
                Err(_) => stored.as_ref(),
            };
            // The old refresh token may be spent, so a short outage is worth waiting out.
            if self.save(kept, Some(version)).await.is_err() {
                timeout(LEASE, store.until_healthy()).await.ok();
                self.save(kept, Some(version)).await?;
            }
            return renewed.map(Some);
        }
    }

    async fn renew(&self, stored: Option<Grant>) -> Result<Grant, McpError> {
        let (client, mut scopes, refresh) = match stored {
            Some(Grant { client, scopes, refresh, .. }) => (client, scopes, refresh),
            None => {
                let (client, scopes) = self.configured_client().await?;
                (client, scopes, self.config.refresh_token.as_ref().map(|it| it.expose().to_owned()))
            }
        };
        let Some(refresh) = refresh.filter(|_| self.config.grant() != GrantType::ClientCredentials) else {
            scopes.extend(self.known.lock().lacking.clone());
            let scope = Vec::from_iter(scopes.clone()).join(" ");
            let form = [("grant_type", "client_credentials"), ("scope", &scope)];
            return self.request(client, &form, scopes).await;
        };
        let form = [("grant_type", "refresh_token"), ("refresh_token", &refresh)];
        let grant = self.request(client, &form, scopes).await?;
        Ok(Grant { refresh: grant.refresh.or(Some(refresh)), ..grant })
    }

    async fn configured_client(&self) -> Result<(Client, BTreeSet<String>), McpError> {
        let OAuthConfig { client_id, client_secret, token_url, scope, .. } = &self.config;
        let (id, secret) = (client_id.clone(), client_secret.as_ref().map(|it| it.expose().to_owned()));
        if let Some(token_url) = token_url.clone() {
            return Ok((Client { token_url, id, secret, ..Client::default() }, words(scope.as_deref())));
        }
        let (manager, client) = self.discover().await?;
        Ok((Client { id, secret, ..client }, self.scopes(&manager).await))
    }

    async fn load(&self) -> Result<(Option<Grant>, i64), McpError> {
        let login = self.shared.store.mcp_login(&self.shared.vault, &self.key).await?;
        Ok((login.tokens.and_then(|tokens| serde_json::from_slice(&tokens).ok()), login.version))
    }

    async fn save(&self, grant: Option<&Grant>, over: Option<i64>) -> Result<(), McpError> {
        let (Shared { store, vault, .. }, tokens) = (&*self.shared, grant.map(|it| json!(it).to_string()));
        Ok(store.save_mcp_login(vault, &self.key, tokens.as_ref().map(String::as_bytes), over).await?)
    }

    /// Notes a refusal, and returns whether another token may do better.
    pub fn challenged(&self, challenge: &str, lacks_scope: bool) -> bool {
        let mut known = self.known.lock();
        known.challenge = Some(challenge.to_owned()).filter(|it| !it.is_empty());
        if lacks_scope && let Ok(url) = self.url.parse() {
            known.lacking = words(WWWAuthenticateParams::parse(challenge, &url).scope.as_deref());
        }
        !lacks_scope || self.config.grant() == GrantType::ClientCredentials && !known.lacking.is_empty()
    }

    /// What to say when the server takes no token that can be had.
    pub fn refusal(&self) -> McpError {
        let lacking = Vec::from_iter(self.known.lock().lacking.clone()).join(" ");
        match self.config.grant() {
            GrantType::AuthorizationCode if lacking.is_empty() => self.needs_login("it needs a login"),
            GrantType::AuthorizationCode => {
                self.needs_login(&format!("it needs a login with the scope {lacking:?}"))
            }
            _ => McpError::not_sent("it refuses the token\n  Check its `oauth` settings, such as `scope`."),
        }
    }

    fn needs_login(&self, why: &str) -> McpError {
        McpError::Login(format!("{why}\n  An owner runs `longarm mcp login {}`.", self.name))
    }

    pub fn forget(&self) {
        self.known.lock().grant = None;
    }

    /// The tokens in memory, for masking.
    pub fn in_use(&self) -> Vec<String> {
        let grant = self.known.lock().grant.clone().flatten();
        grant.into_iter().flat_map(|grant| [Some(grant.access), grant.refresh]).flatten().collect()
    }
}

fn words(scope: Option<&str>) -> BTreeSet<String> {
    scope.unwrap_or_default().split_whitespace().map(Into::into).collect()
}
