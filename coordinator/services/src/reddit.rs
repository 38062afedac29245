//! Reddit's API, as an application with no user. Reddit has no route left that needs no credential.

use std::time::{Duration, Instant};

use longarm_config::Secret;
use longarm_http::{Fault, HttpError, Reply, Service, StatusCode};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    loose::{items, list, text},
    settings::{BaseUrl, Environment, fill, fill_key, under},
};

const MOST_PAGES: usize = 5;
const MOST_COMMENTS: usize = 200;

/// `read_reddit` and `read_reddit_post`. Without a client they search the web instead.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RedditConfig {
    /// Absent: `https://oauth.reddit.com`.
    pub base_url: Option<BaseUrl>,
    /// Where tokens are issued. Absent: `base_url` if that is set, else `https://www.reddit.com`.
    pub auth_url: Option<BaseUrl>,
    /// An approved OAuth client. Absent: `REDDIT_CLIENT_ID`.
    pub client_id: Option<String>,
    /// Absent: `REDDIT_CLIENT_SECRET`.
    pub client_secret: Option<Secret>,
}

impl RedditConfig {
    pub(crate) fn read(&mut self, env: Environment) -> Vec<&Option<Secret>> {
        fill(&mut self.client_id, &["REDDIT_CLIENT_ID"], env);
        fill_key(&mut self.client_secret, &["REDDIT_CLIENT_SECRET"], env);
        vec![&self.client_secret]
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Hot,
    New,
    Top,
    Rising,
    Controversial,
}

#[derive(Debug, Serialize)]
pub struct Post {
    pub title: String,
    pub author: String,
    pub score: i64,
    pub comments: i64,
    pub url: String,
    /// What a link post links to.
    pub link: Option<String>,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Comment {
    pub depth: usize,
    pub author: String,
    pub score: i64,
    pub text: String,
}

pub struct Reddit {
    config: RedditConfig,
    client: (String, Secret),
    /// With the time at which it is no longer used.
    token: Mutex<Option<(Secret, Instant)>>,
}

/// The name in `rust`, `r/rust` or a subreddit's URL.
pub fn subreddit_name(given: &str) -> Option<&str> {
    let given = given.trim().trim_start_matches('/');
    let rest = given.strip_prefix("r/").or_else(|| Some(given.split_once("/r/")?.1));
    let name = rest.map_or(given.trim_end_matches('/'), |rest| rest.split(['/', '?']).next().unwrap_or(rest));
    let is_name = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_+".contains(&it));
    ((1..=100).contains(&name.len()) && is_name).then_some(name)
}

/// The id in a post's URL, and the words of its title if they follow.
pub fn post_id(url: &str) -> Option<(&str, &str)> {
    let (_, rest) = ["/comments/", "redd.it/", "/gallery/"].iter().find_map(|mark| url.split_once(mark))?;
    let mut segments = rest.split(['?', '#']).next()?.trim().split('/');
    let id = segments
        .next()
        .filter(|id| (1..=13).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric()))?;
    Some((id, segments.next().unwrap_or_default()))
}

impl Reddit {
    /// `None` without a client's id and secret.
    pub fn new(config: RedditConfig) -> Option<Self> {
        let client =
            config.client_id.clone().filter(|id| !id.is_empty()).zip(config.client_secret.clone())?;
        Some(Self { config, client, token: Mutex::default() })
    }

    /// `subreddit` comes from [`subreddit_name`].
    pub async fn posts(&self, subreddit: &str, sort: Sort, limit: usize) -> Result<Vec<Post>, HttpError> {
        let path = format!("/r/{subreddit}/{}", format!("{sort:?}").to_lowercase());
        let (mut posts, mut after) = (Vec::new(), String::new());
        for _ in 0..MOST_PAGES {
            let reply = self.get(&path, limit - posts.len(), &after).await?;
            let json = reply.json::<Value>()?;
            // A subreddit that does not exist redirects to a list of ones with similar names.
            let page = list(&reply, &json, "/data/children")?.iter().filter(|child| child["kind"] != "t5");
            posts.extend(page.map(|child| post(&child["data"])));
            after = text(&json["data"]["after"]);
            if after.is_empty() || posts.len() >= limit {
                break;
            }
        }
        posts.truncate(limit);
        Ok(posts)
    }

    /// A post, and its best comments in reading order. `id` comes from [`post_id`].
    pub async fn thread(&self, id: &str) -> Result<(Post, Vec<Comment>), HttpError> {
        let reply = self.get(&format!("/comments/{id}"), MOST_COMMENTS, "").await?;
        let json = reply.json::<Value>()?;
        let first = list(&reply, &json, "/0/data/children")?.first();
        let first = first.ok_or_else(|| reply.failure(Fault::NotFound, "has no such post"))?;
        let mut comments = Vec::new();
        flatten(&json[1], 0, &mut comments);
        Ok((post(&first["data"]), comments))
    }

    async fn get(&self, path: &str, limit: usize, after: &str) -> Result<Reply, HttpError> {
        let url = under(&self.config.base_url, "https://oauth.reddit.com", path);
        let request = |token: Secret| {
            let request =
                service().get(&url).bearer(token.expose()).query("raw_json", 1).query("limit", limit);
            if after.is_empty() { request } else { request.query("after", after) }.exchange()
        };
        let kept = self.token.lock().clone();
        let reply = match kept.filter(|(_, until)| Instant::now() < *until) {
            Some((token, _)) => {
                Some(request(token).await?).filter(|it| it.status != StatusCode::UNAUTHORIZED)
            }
            None => None,
        };
        let reply = match reply {
            Some(reply) => reply,
            None => request(self.new_token().await?).await?,
        };
        reply
            .success()
            .map_err(|it| it.with_fix_for(&[403, 404], "It may be private, banned, removed or misspelt."))
    }

    async fn new_token(&self) -> Result<Secret, HttpError> {
        let base = if self.config.auth_url.is_some() { &self.config.auth_url } else { &self.config.base_url };
        let request =
            service().post(&under(base, "https://www.reddit.com", "/api/v1/access_token")).repeatable();
        let request = request.basic(&self.client.0, self.client.1.expose());
        let reply = request.form(&[("grant_type", "client_credentials")]).send().await?;
        let json = reply.json::<Value>()?;
        let token = json["access_token"].as_str().map(Secret::from);
        let token = token.ok_or_else(|| reply.failure(Fault::Auth, "issued no token"))?;
        let lasts = json["expires_in"].as_u64().unwrap_or(3600).min(86_400).saturating_sub(60);
        let until = Instant::now() + Duration::from_secs(lasts);
        *self.token.lock() = Some((token.clone(), until));
        Ok(token)
    }
}

fn service() -> Service {
    Service::new("Reddit", "tools.reddit")
}

fn post(data: &Value) -> Post {
    Post {
        title: text(&data["title"]),
        author: text(&data["author"]),
        score: data["score"].as_i64().unwrap_or(0),
        comments: data["num_comments"].as_i64().unwrap_or(0),
        url: format!("https://www.reddit.com{}", text(&data["permalink"])),
        link: data["url"].as_str().filter(|_| data["is_self"] != true).map(str::to_owned),
        text: text(&data["selftext"]),
    }
}

/// The JSON parser's own limit on nesting bounds the recursion.
fn flatten(listing: &Value, depth: usize, comments: &mut Vec<Comment>) {
    for child in items(&listing["data"]["children"]).iter().filter(|child| child["kind"] == "t1") {
        if comments.len() == MOST_COMMENTS {
            return;
        }
        let data = &child["data"];
        let score = data["score"].as_i64().unwrap_or(0);
        comments.push(Comment { depth, author: text(&data["author"]), score, text: text(&data["body"]) });
        flatten(&data["replies"], depth + 1, comments);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_ids_are_found_however_they_are_given_and_hold_no_path() {
        for given in ["rust", "r/rust", "/r/rust/", "https://old.reddit.com/r/rust/top/?t=week"] {
            assert_eq!(subreddit_name(given), Some("rust"), "{given}");
        }
        assert!(["", "../api", "a b", "r/.."].iter().all(|given| subreddit_name(given).is_none()));
        assert_eq!(post_id("https://www.reddit.com/r/a/comments/1x2/a_title/?b=c"), Some(("1x2", "a_title")));
        assert_eq!(post_id("redd.it/1x2"), Some(("1x2", "")));
        assert_eq!(post_id("https://www.reddit.com/r/a/comments/../b"), None);
    }
}
