//! Users, their grants and approvals, and what they spend.

mod approvals;
mod grants;
mod money;
mod privacy;
mod schedules;
mod users;

use longarm_tests::prelude::*;

/// Creates or changes a user.
async fn set_user(owner: &Client, name: &str, user: Value) -> Result<()> {
    assert_eq!(status(owner, Method::PUT, &format!("/v1/users/{name}"), user).await?, 200);
    Ok(())
}

async fn token(owner: &Client, name: &str) -> Result<String> {
    Ok(text(&owner.post("/v1/tokens", json!({"user": name})).await?["token"]).into())
}

/// Adds a user, and returns a client with a token of theirs.
async fn add_user(owner: &Client, name: &str, user: Value) -> Result<Client> {
    set_user(owner, name, user).await?;
    Client::new(owner.url(), token(owner, name).await?)
}

async fn status(client: &Client, method: Method, path: &str, body: Value) -> Result<u16> {
    Ok(within(path, client.request(method, path).json(&body).send()).await??.status().as_u16())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// One field of each item in a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn assert_says(value: &Value, words: &str) {
    assert!(text(value).contains(words), "{value} lacks {words:?}");
}
