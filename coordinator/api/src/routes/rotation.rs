//! Rotating the certificate authority and the secret key. No route gives a key back.

use axum::{Json, extract::State, http::StatusCode};
use longarm_store::{KeyRotated, RotationError};

use super::Reply;
use crate::{
    Api,
    error::ApiError,
    extract::Body,
    table::Routes,
    wire::{AuthorityState, RetireAuthorities, SecretKeyRotated, SecretKeyState},
};

pub(super) fn routes() -> Routes {
    Routes::new("Executors")
        .get("/v1/authority", "Read the certificate authority's state", authority)
        .owners_only()
        .post("/v1/authority/rotate", "Replace the certificate authority", rotate_authority)
        .owners_only()
        .replayed()
        .post("/v1/authority/retire", "Stop honouring former certificate authorities", retire)
        .owners_only()
        .merge(secret_key_routes())
}

fn secret_key_routes() -> Routes {
    Routes::new("Secrets")
        .get("/v1/secret-key", "Read the secret key's id", secret_key)
        .owners_only()
        .post("/v1/secret-key/rotate", "Seal every stored value under a new secret key", rotate_secret_key)
        .owners_only()
        .replayed()
}

async fn authority(State(api): State<Api>) -> Reply<AuthorityState> {
    Ok(Json(api.fleet.authority_state().await?))
}

async fn rotate_authority(State(api): State<Api>) -> Reply<AuthorityState> {
    Ok(Json(api.fleet.rotate_authority().await?))
}

async fn retire(State(api): State<Api>, Body(request): Body<RetireAuthorities>) -> Reply<AuthorityState> {
    Ok(Json(api.fleet.retire_authorities(request.force).await?))
}

async fn secret_key(State(api): State<Api>) -> Json<SecretKeyState> {
    let (id, next_id) = api.vault.current_and_next();
    Json(SecretKeyState { id, next_id })
}

async fn rotate_secret_key(State(api): State<Api>) -> Reply<SecretKeyRotated> {
    let KeyRotated { values, file } = match api.store.rotate_secret_key(&api.vault).await {
        Ok(rotated) => rotated,
        Err(RotationError::Store(error)) => return Err(error.into()),
        Err(refusal) => return Err(ApiError::new(StatusCode::CONFLICT, refusal)),
    };
    let file = file.map(|file| file.display().to_string());
    Ok(Json(SecretKeyRotated { id: api.vault.current_and_next().0, values, file }))
}
