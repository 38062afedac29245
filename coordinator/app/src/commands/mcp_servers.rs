//! `longarm mcp list`, `restart`, `login` and `logout`: the MCP servers whose tools the agent uses.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream::FuturesUnordered};
use longarm_api::wire::{McpLogin, McpLoginAnswer, McpServer, McpServers, McpState, Named, NewMcpLogin};
use reqwest::{Method, Url};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::{
    args::Format,
    client::{Client, segment},
    terminal,
};

const LOGIN_WAIT: Duration = Duration::from_secs(900);
const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 32;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show the MCP servers that the agent uses, and each one's last error
    List(Format),
    /// Start an MCP server anew, and list its tools again
    Restart { name: String },
    /// Log in to an MCP server with a browser
    Login(Login),
    /// Forget an MCP server's tokens
    Logout { name: String },
}

#[derive(clap::Args)]
pub struct Login {
    /// The server's name in the settings
    name: String,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
    /// More scopes to ask for, with spaces between them
    #[arg(long)]
    scope: Option<String>,
    /// The address that the client was registered with. Port 0 takes any free port
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:0/callback")]
    redirect_uri: Url,
}

pub async fn run(action: Action) -> Result<()> {
    let client = Client::connect().await?;
    match action {
        Action::List(format) => list(&client, format.json).await,
        Action::Restart { name } => restart(&client, &name).await,
        Action::Login(args) => login(&client, args).await,
        Action::Logout { name } => {
            client.call::<Named>(|| client.request(Method::DELETE, &path(&name))).await?;
            terminal::note(format!("Forgot the tokens for {name}."));
            Ok(())
        }
    }
}

fn path(name: &str) -> String {
    format!("/v1/mcp/servers/{}/login", segment(name))
}

async fn list(client: &Client, json: bool) -> Result<()> {
    let listed: McpServers = client.get("/v1/mcp/servers").await?;
    if json {
        return terminal::json(&listed);
    }
    listed.problems.iter().for_each(terminal::note);
    if listed.servers.is_empty() {
        terminal::note("There are no MCP servers. Add them under `mcp_servers` in longarm.yaml.");
        return Ok(());
    }
    let rows = listed.servers.iter().map(|server| {
        let state = serde_json::json!(server.state).as_str().unwrap_or_default().replace('_', " ");
        let place =
            server.executor.as_ref().map_or(server.transport.clone(), |name| format!("stdio on {name}"));
        let project = server.project.clone().unwrap_or_default();
        [server.name.clone(), state, server.tools.len().to_string(), place, project]
    });
    terminal::table(["NAME", "STATE", "TOOLS", "TRANSPORT", "PROJECT"], rows)?;
    for server in &listed.servers {
        let error = server
            .last_error
            .iter()
            .filter(|_| matches!(server.state, McpState::Failed | McpState::NeedsLogin));
        error.chain(&server.left_out).for_each(|why| terminal::note(format!("{}: {why}", server.name)));
    }
    Ok(())
}

async fn restart(client: &Client, name: &str) -> Result<()> {
    let path = format!("/v1/mcp/servers/{}/restart", segment(name));
    let server: McpServer = client.post(&path, &serde_json::json!({})).await?;
    match server.state {
        McpState::Disabled => bail!("{name} is switched off in its settings"),
        McpState::Failed | McpState::NeedsLogin => bail!("{name}: {}", server.last_error.unwrap_or_default()),
        _ => terminal::note(format!("Restarted {name}. Tools: {}.", server.tools.len())),
    }
    Ok(())
}

async fn login(client: &Client, Login { name, no_browser, scope, mut redirect_uri }: Login) -> Result<()> {
    let port = redirect_uri.port().unwrap_or(0);
    let listener = TcpListener::bind(("127.0.0.1", port))
        .await
        .with_context(|| format!("cannot listen on port {port}"))?;
    if redirect_uri.port() == Some(0) {
        redirect_uri.set_port(Some(listener.local_addr()?.port())).ok();
    }
    let new = NewMcpLogin { redirect_uri: redirect_uri.to_string(), scope };
    let McpLogin { url, ticket } = client.post(&path(&name), &new).await?;
    let state = Url::parse(&url).ok().and_then(|url| state_of(&url));

    terminal::note(format!("To log in to {name}, open this address:"));
    terminal::out(&url)?;
    if !no_browser {
        terminal::browse(&url);
    }
    let returned = async {
        tokio::select! {
            returned = callback(&listener, &redirect_uri, &state) => returned.map(|(url, browser)| (url, Some(browser))),
            typed = pasted() => typed.map(|url| (url, None)),
        }
    };
    let returned = tokio::time::timeout(LOGIN_WAIT, returned).await.ok();
    let (redirected_to, browser) = returned.context("nobody logged in within 15 minutes")??;
    let answer = McpLoginAnswer { ticket, redirected_to };
    let finished = client.post::<Named>(&format!("{}/finish", path(&name)), &answer).await;
    if let Some(browser) = browser {
        let page = if finished.is_ok() {
            "longarm is logged in."
        } else {
            "The login failed. The terminal says why."
        };
        respond(browser, "200 OK", page).await;
    }
    finished?;
    terminal::note(format!("Logged in to {name}."));
    Ok(())
}

fn state_of(url: &Url) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == "state").map(|(_, state)| state.into_owned())
}

/// For a browser on another machine, whose last page cannot load.
async fn pasted() -> Result<String> {
    if !terminal::is_interactive() {
        return std::future::pending().await;
    }
    loop {
        let line = terminal::ask("If the last page does not load, paste its address here: ").await?;
        if let Ok(url) = Url::parse(line.context("the login was given up")?.trim()) {
            return Ok(url.into());
        }
    }
}

/// The request that carries this login's state. Browsers also open connections on which they send nothing.
async fn callback(listener: &TcpListener, base: &Url, state: &Option<String>) -> Result<(String, TcpStream)> {
    let mut reading = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if reading.len() < MAX_CONNECTIONS => reading.push(read_target(accepted?.0)),
            Some((target, stream)) = reading.next() => match base.join(&target) {
                Ok(url) if state_of(&url) == *state => return Ok((url.into(), stream)),
                _ => respond(stream, "404 Not Found", "This is not the login that longarm waits for.").await,
            },
        }
    }
}

async fn read_target(mut stream: TcpStream) -> (String, TcpStream) {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok().flatten().unwrap_or_default();
    // Closing with headers unread would reset the connection.
    while lines.next_line().await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty())) {}
    (first.split(' ').nth(1).unwrap_or_default().to_owned(), stream)
}

async fn respond(mut stream: TcpStream, status: &str, text: &str) {
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close\r\ncontent-length: {}",
        text.len()
    );
    stream.write_all(format!("{head}\r\n\r\n{text}").as_bytes()).await.ok();
}
