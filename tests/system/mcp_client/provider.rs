//! A stand-in for a hosted MCP server and its authorization server. Refresh tokens work once.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::{Mutex, MutexGuard};
use ring::digest::{SHA256, digest};
use tokio::{net::TcpListener, task::JoinSet};

use super::*;

type Fields = HashMap<String, String>;

#[derive(Default)]
pub struct Records {
    /// Each access token that works, with its scopes.
    pub access: Fields,
    pub refresh: Fields,
    pub sessions: Vec<String>,
    /// The type of each request for a token, granted or not.
    pub grants: Vec<String>,
    pub calls: usize,
    authorizing: Fields,
    issued: usize,
}

#[derive(Clone)]
pub struct Provider {
    pub url: String,
    records: Arc<Mutex<Records>>,
}

impl Provider {
    /// It serves for as long as the set is kept.
    pub async fn start() -> Result<(Self, JoinSet<std::io::Result<()>>)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let resource = json!({"resource": format!("{url}/mcp"), "authorization_servers": [url], "scopes_supported": ["read"]});
        let metadata = json!({
            "issuer": url, "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"), "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"], "token_endpoint_auth_methods_supported": ["client_secret_post"],
        });
        let register = async |Json(it): Json<Value>| {
            Json(json!({"client_id": "new", "redirect_uris": it["redirect_uris"]}))
        };
        let (this, mut tasks) = (Self { url, records: Arc::default() }, JoinSet::new());
        let router = Router::new()
            .route("/.well-known/oauth-protected-resource/mcp", get(Json(resource)))
            .route("/.well-known/oauth-authorization-server", get(Json(metadata)))
            .route("/register", post(register))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
            .route("/mcp", post(mcp));
        tasks.spawn(axum::serve(listener, router.with_state(this.clone())).into_future());
        Ok((this, tasks))
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock()
    }
}

async fn authorize(State(provider): State<Provider>, Query(query): Query<Fields>) -> Redirect {
    let back = Redirect::to(&format!("{}?code=the-code&state={}", query["redirect_uri"], query["state"]));
    provider.records().authorizing = query;
    back
}

async fn token(State(provider): State<Provider>, body: String) -> Response {
    let parsed = reqwest::Url::parse(&format!("form:?{body}"));
    let form: Fields = parsed.iter().flat_map(|url| url.query_pairs().into_owned()).collect();
    let (field, mut records) = (|name: &str| form.get(name).cloned().unwrap_or_default(), provider.records());
    records.grants.push(field("grant_type"));
    let scope = match &*field("grant_type") {
        "refresh_token" => records.refresh.remove(&field("refresh_token")),
        "client_credentials" => (field("client_secret") == "the-client-secret").then(|| "read".into()),
        _ => {
            let asked = std::mem::take(&mut records.authorizing);
            let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, field("code_verifier").as_bytes()));
            let is_same = ["client_id", "redirect_uri", "resource"]
                .iter()
                .all(|key| asked.get(*key) == Some(&field(key)));
            asked.get("scope").cloned().filter(|_| is_same && asked["code_challenge"] == challenge)
        }
    };
    let Some(scope) = scope else {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response();
    };
    records.issued += 1;
    let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{}", records.issued));
    records.access.insert(access.clone(), scope.clone());
    records.refresh.insert(refresh.clone(), scope);
    Json(
        json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}),
    )
    .into_response()
}

async fn mcp(State(provider): State<Provider>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let header = |name: &str| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let (token, mut records) = (header("authorization").trim_start_matches("Bearer "), provider.records());
    let Some(scope) = records.access.get(token) else {
        let challenge = format!(
            r#"Bearer resource_metadata="{}/.well-known/oauth-protected-resource/mcp""#,
            provider.url
        );
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
    };
    if request["params"]["name"] == "write" && !scope.contains("write") {
        let challenge = r#"Bearer error="insufficient_scope", scope="write""#;
        return (StatusCode::FORBIDDEN, [("www-authenticate", challenge)]).into_response();
    }
    let mut session = header("mcp-session-id").to_owned();
    let result = match request["method"].as_str().unwrap_or_default() {
        "initialize" => {
            session = uuid::Uuid::now_v7().to_string();
            records.sessions.push(session.clone());
            let info = json!({"name": "hosted", "version": "1"});
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info})
        }
        _ if !records.sessions.contains(&session) => return StatusCode::NOT_FOUND.into_response(),
        "tools/list" => {
            json!({"tools": (["read", "write"].map(|name| json!({"name": name, "inputSchema": {}})))})
        }
        "tools/call" => {
            records.calls += 1;
            json!({"content": [{"type": "text", "text": format!("done with {token}")}]})
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    ([("mcp-session-id", session)], Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})))
        .into_response()
}
