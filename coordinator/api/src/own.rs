//! Ids that are the caller's. What is another user's looks, even to an owner, as if it did not exist.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use longarm_agent::AgentError;
use longarm_store::{CallId, ConversationId, FileId, TurnId, User, UserName};
use serde::de::DeserializeOwned;

use crate::{Api, auth::Caller, error::ApiError, extract::Path};

/// The id in the request's path.
pub(crate) struct Own<Id>(pub Id);

/// The id of something that belongs to one user.
pub(crate) trait Owned: Copy + Send + Sync {
    fn user(self, api: &Api) -> impl Future<Output = Result<Option<UserName>, AgentError>> + Send;

    fn missing(self) -> ApiError;
}

impl<Id: Owned> Own<Id> {
    pub async fn check(api: &Api, user: &User, id: Id) -> Result<Self, ApiError> {
        match id.user(api).await? {
            Some(name) if name == user.name => Ok(Self(id)),
            _ => Err(id.missing()),
        }
    }
}

impl<Id: Owned + DeserializeOwned> FromRequestParts<Api> for Own<Id> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, ApiError> {
        let (Caller(user), Path(id)) = (Caller::of(parts)?, Path::from_request_parts(parts, api).await?);
        Self::check(api, &user, id).await
    }
}

impl Owned for ConversationId {
    async fn user(self, api: &Api) -> Result<Option<UserName>, AgentError> {
        match api.agent.settings(self).await {
            Err(AgentError::NotFound(_)) => Ok(None),
            settings => Ok(Some(settings?.user)),
        }
    }

    fn missing(self) -> ApiError {
        ApiError::missing("conversation", self)
    }
}

impl Owned for TurnId {
    async fn user(self, api: &Api) -> Result<Option<UserName>, AgentError> {
        match api.store.turn(self).await? {
            Some(turn) => turn.conversation.user(api).await,
            None => Ok(None),
        }
    }

    fn missing(self) -> ApiError {
        ApiError::missing("turn", self)
    }
}

impl Owned for CallId {
    async fn user(self, api: &Api) -> Result<Option<UserName>, AgentError> {
        api.agent.call_user(self).await
    }

    fn missing(self) -> ApiError {
        ApiError::missing("call", self)
    }
}

impl Owned for FileId {
    async fn user(self, api: &Api) -> Result<Option<UserName>, AgentError> {
        Ok(api.store.sent_file(self).await?.map(|file| file.about.user))
    }

    fn missing(self) -> ApiError {
        let why = format!("there is no file {self}\n  Sent files are deleted after `retention.files`.");
        ApiError::new(StatusCode::NOT_FOUND, why)
    }
}
