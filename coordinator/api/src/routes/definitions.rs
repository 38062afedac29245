//! Agents, projects and tool groups.

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, put},
};
use longarm_agent::{Defined, Kind};
use serde_json::{Value, json};

use super::Reply;
use crate::{
    Api,
    error::ApiError,
    extract::{Body, Path},
};

const KINDS: [(Kind, &str); 2] = [(Kind::Agent, "agents"), (Kind::Project, "projects")];

pub fn changing() -> Router<Api> {
    KINDS.into_iter().fold(Router::new(), |router, (kind, key)| {
        let one = put(move |State(api), Path(name), Body(body)| define(api, kind, name, Some(body)))
            .delete(move |State(api), Path(name)| define(api, kind, name, None));
        router.route(&format!("/v1/{key}/{{name}}"), one)
    })
}

pub fn reading() -> Router<Api> {
    let mut router = Router::new().route("/v1/groups", get(groups));
    for (kind, key) in KINDS {
        let one = get(move |State(api), Path(name)| show(api, kind, name));
        let all = get(async move |State(api): State<Api>| {
            Reply::Ok(Json(json!({ key: api.agent.list(kind).await? })))
        });
        router = router.route(&format!("/v1/{key}"), all).route(&format!("/v1/{key}/{{name}}"), one);
    }
    router
}

async fn show(api: Api, kind: Kind, name: String) -> Reply<Defined> {
    let found = api.agent.list(kind).await?.into_iter().find(|it| it.name == name);
    found.map(Json).ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, format!("{name:?} is not defined")))
}

async fn define(api: Api, kind: Kind, name: String, definition: Option<Value>) -> Reply<Value> {
    api.agent.define(kind, &name, definition).await?;
    Ok(Json(json!({ "name": name })))
}

async fn groups(State(api): State<Api>) -> Reply<Value> {
    let groups = api.agent.definitions().await?.groups.into_iter();
    let groups = groups
        .map(|(name, group)| json!({"name": name, "description": group.description, "tools": group.tools}));
    Ok(Json(json!({"groups": groups.collect::<Vec<_>>()})))
}
