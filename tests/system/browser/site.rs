//! The pages that the browser and desktop tests open, and what both need to look at results and processes.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    http::{HeaderMap, Uri},
    response::{Html, IntoResponse, Redirect, Response},
};
use longarm_tests::prelude::*;
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinSet};

const FORM: &str = r#"<meta charset=utf-8><title>Order</title><h1>Order a cake</h1><p hidden>unseen</p>
<form action=/ordered onsubmit="real.value = typed && clicked" onkeydown="typed = event.isTrusted"
  onclick="clicked = event.isTrusted">
<label>Name <input name=name value=old autofocus></label> <input type=password name=pin value=4711>
<select name=size><option>Small<option value=l>Large</select> <input type=date name=day> <textarea name=note></textarea>
<label><input type=checkbox name=gift style="display: none">Gift</label> <input type=hidden name=real>
<div style="height: 3000px"></div><button>Send</button></form><script>var typed, clicked = true</script>"#;

const AWKWARD: &str = r#"<title>Awkward</title><p id=said></p><div id=host></div>
<button onclick="said.innerText = confirm('Sure?') ? 'deleted' : 'kept'">Delete</button>
<button onclick="fetch('/late').then(it => it.text()).then(it => said.innerText = it)">Load</button>
<a href=/popup target=_blank>Popup</a> <button onclick="for (;;);">Spin</button>
<form><input name=children><input name=childNodes><input name=parentNode><input name=localName>
<input name=shadowRoot><input name=id><button type=button>One</button><button type=button>Two</button></form>
<iframe srcdoc="<button onclick='this.innerText = `pressed in frame`'>Framed</button>"></iframe>
<script>host.attachShadow({mode: 'open'}).innerHTML = '<button onclick="this.innerText += `!`">Shadow</button>'.repeat(2)
</script>"#;

pub struct Site {
    pub port: u16,
    asked: Arc<Mutex<Vec<String>>>,
    _serving: JoinSet<std::io::Result<()>>,
}

impl Site {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (port, asked) = (listener.local_addr()?.port(), Arc::<Mutex<Vec<String>>>::default());
        let log = Arc::clone(&asked);
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap| {
            log.lock().push(uri.to_string());
            answer(uri, headers)
        });
        let mut serving = JoinSet::new();
        serving.spawn(async { axum::serve(listener, router).await });
        Ok(Self { port, asked, _serving: serving })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Settings under which this is the only host on the machine that may be reached.
    pub fn only(&self) -> Value {
        json!({"allow_hosts": [format!("127.0.0.1:{}", self.port)]})
    }

    pub fn asked(&self, start: &str) -> Vec<String> {
        let asked = self.asked.lock();
        asked.iter().filter(|uri| uri.starts_with(start)).cloned().collect()
    }
}

async fn answer(uri: Uri, headers: HeaderMap) -> Response {
    let query = uri.query().unwrap_or_default();
    let page = match uri.path() {
        "/form" => FORM.into(),
        "/awkward" => AWKWARD.into(),
        "/popup" => "<script>alert('Hello')</script><button onclick=window.close()>Close</button>".into(),
        "/long" => "<p>A line of a long page.".repeat(500) + "<p>The end.",
        "/embed" => {
            format!("<p>Embedding<img src={query}><script>new WebSocket('ws' + '{query}'.slice(4))</script>")
        }
        "/long-id" => format!("<button id={}>Go</button>", "x".repeat(300_000)),
        "/stalled" => "<p>Half of it<img src=/never>".into(),
        "/cookie" => {
            format!("Cookie: {:?}<script>document.cookie = 'seen=1'</script>", headers.get("cookie"))
        }
        "/redirect" => return Redirect::to(query).into_response(),
        "/never" => std::future::pending().await,
        "/late" => "loaded later".into(),
        _ => "Thank you".to_owned(),
    };
    Html(page).into_response()
}

/// The text of a result that succeeded or failed as expected, and says `words`.
#[track_caller]
pub fn says(result: &Value, ok: bool, words: &str) -> String {
    let text = result["text"].as_str().unwrap_or_default();
    assert!(result["ok"] == ok && text.contains(words), "expected ok: {ok} and {words:?} in {result:#}");
    text.into()
}

/// The width and height of the PNG file that a result sent to the user.
pub async fn sent_picture(client: &Client, result: &Value) -> Result<(u32, u32)> {
    let url = result["data"]["files"][0]["url"].as_str().with_context(|| format!("no file in {result}"))?;
    let file = client.request(Method::GET, url).send().await?.bytes().await?;
    ensure!(file.starts_with(b"\x89PNG"), "not a PNG file");
    Ok((u32::from_be_bytes(file[16..20].try_into()?), u32::from_be_bytes(file[20..24].try_into()?)))
}

/// The living descendants of an executor that have this name, parents first.
pub fn started_by(executor: &Executor, name: &str) -> Result<Vec<u32>> {
    let mut children = HashMap::<u32, Vec<(u32, bool)>>::new();
    for folder in std::fs::read_dir("/proc")?.flatten() {
        let stat = std::fs::read_to_string(folder.path().join("stat")).unwrap_or_default();
        let Some(((pid, own), rest)) =
            stat.rsplit_once(") ").and_then(|(start, rest)| Some((start.split_once(" (")?, rest)))
        else {
            continue;
        };
        let parent = rest.split(' ').nth(1).context("no parent")?.parse()?;
        children.entry(parent).or_default().push((pid.parse()?, own == name && !rest.starts_with('Z')));
    }
    let (mut found, mut next) = (vec![(executor.process().pid(), false)], 0);
    while let Some((pid, _)) = found.get(next).copied() {
        found.extend(children.remove(&pid).unwrap_or_default());
        next += 1;
    }
    Ok(found.into_iter().filter_map(|(pid, is_named)| is_named.then_some(pid)).collect())
}

/// Kills the executor, and waits for the programs of these names that it had started to end.
pub async fn nothing_outlives(executor: &Executor, names: &[&str]) -> Result<()> {
    let started = names.iter().map(|name| started_by(executor, name)).collect::<Result<Vec<_>>>()?;
    ensure!(started.iter().all(|pids| !pids.is_empty()), "not all of {names:?} run: {started:?}");
    executor.kill().await?;
    until("its programs to end", async || Ok(!started.iter().flatten().any(|pid| is_alive(*pid)))).await
}
