//! `longarm init`: asks which model to use, checks it, and writes it to longarm.yaml.

mod file;

use std::{io, process::ExitCode};

use anyhow::{Context, Result, ensure};
use longarm_api::wire::{ConfigState, Status};
use longarm_config::Secret;
use longarm_models::{Message, Model, ModelConfig, Models, PROVIDERS, Request};

use super::{
    down,
    home::{Home, State, variable},
    up,
};
use crate::{
    client::Client,
    terminal::{self, Ending, Interrupts},
};

/// A local model may have to be loaded first.
const CHECK_SECONDS: u64 = 120;

pub async fn run() -> Result<ExitCode> {
    // Dying of Ctrl-C at the question for a key would leave the terminal's echo off.
    let mut interrupts = Interrupts::catch()?;
    tokio::select! {
        status = set_up() => status,
        signal = interrupts.next() => Ok(Ending::Cancelled(signal).status()),
    }
}

async fn set_up() -> Result<ExitCode> {
    ensure!(
        variable("LONGARM_URL").is_none(),
        "LONGARM_URL names another coordinator, whose settings are on its own machine\n  Run this there, or unset it."
    );
    let home = Home::locate()?;
    let config = loop {
        match choose_and_check().await {
            Ok(config) => break config,
            Err(error) if terminal::is_interactive() && !error.is::<NoAnswer>() => {
                terminal::error(&error);
                ensure!(agrees("Try again?").await?, "nothing was changed");
            }
            Err(error) => return Err(error),
        }
    };
    home.create()?;
    let path = file::set_default_model(home.path(), &config)?;
    terminal::note(format!("Saved in {}.", path.display()));
    if matches!(home.state()?, State::Ready(_)) && !reload(&config).await? {
        if !(terminal::is_interactive()
            && agrees("The coordinator was started without that key. Restart it from this shell?").await?)
        {
            terminal::note("The running coordinator uses it after `longarm down && longarm up`.");
            return Ok(ExitCode::SUCCESS);
        }
        down::run().await?;
        up::run().await?;
    }
    terminal::note("Next: `longarm chat` here, or `longarm open` for the console.");
    Ok(ExitCode::SUCCESS)
}

/// Has the running server take the model. False if its key is in a variable that the server lacks.
async fn reload(model: &ModelConfig) -> Result<bool> {
    let client = Client::to(super::running()?)?;
    let status: Status = client.get("/v1/status").await?;
    let provider = PROVIDERS.iter().find(|provider| model.base_url.as_deref() == Some(provider.url));
    if model.api_key.is_none()
        && provider.is_some_and(|it| !status.model_key_variables.contains(&it.key.into()))
    {
        return Ok(false);
    }
    let _: ConfigState = client.post("/v1/config/reload", &()).await?;
    terminal::note("The running coordinator uses it now.");
    Ok(true)
}

async fn choose_and_check() -> Result<ModelConfig> {
    let mut config = choose_server().await?;
    let suggested = open(&config).await.map(|model| model.id().to_owned());
    let usual = match suggested {
        Err(error) if config.base_url.is_none() => return Err(error),
        suggested => suggested.unwrap_or_default(),
    };
    let name = ask("Model", &usual).await?;
    ensure!(!name.is_empty(), "the server lists no model, and none was named");
    config.model = Some(name);

    let model = open(&config).await?;
    if config.base_url.is_none() {
        // Without an address, a provider's key that is set later would take Ollama's place.
        config.base_url = Some(model.base_url());
        config.supports_vision = Some(model.supports_vision());
    }
    terminal::note(format!("Asking {model} for one word…"));
    let messages = [Message::user("Reply with the one word OK.")];
    let request = Request { system: "Be brief.", tools: &[], messages: &messages };
    model.complete(request, |_| {}).await?;
    terminal::note("It answers.");
    Ok(config)
}

/// With no `base_url`, it is Ollama.
async fn open(config: &ModelConfig) -> Result<Model> {
    let config = ModelConfig { retries: 0, timeout: CHECK_SECONDS, ..config.clone() };
    let is_ollama = config.base_url.is_none();
    let read = |name: &str| std::env::var(name).ok().filter(|_| !is_ollama || name.starts_with("OLLAMA"));
    Ok(Models::with_environment(&[("default".to_owned(), config)].into(), read)?.get(None).await?)
}

async fn choose_server() -> Result<ModelConfig> {
    let mut names: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
    names.extend(["Ollama", "Other: any OpenAI-compatible server, such as llama.cpp or vLLM"]);
    terminal::note("Where does the model run?");
    names.iter().zip(1..).for_each(|(name, number)| terminal::note(format!("  {number}. {name}")));
    let has_key = PROVIDERS.iter().position(|provider| variable(provider.key).is_some());
    let answer = ask("Number or name", &(has_key.unwrap_or(0) + 1).to_string()).await?;
    let is_meant = |(name, number): (&&str, usize)| {
        answer == number.to_string()
            || name.split(':').next().is_some_and(|name| name.eq_ignore_ascii_case(&answer))
    };
    let chosen = names.iter().zip(1..).position(is_meant);
    let chosen = chosen.with_context(|| {
        format!("{answer:?} is not one of them\n  Give a number from 1 to {}.", names.len())
    })?;

    let mut config = ModelConfig::default();
    if let Some(provider) = PROVIDERS.get(chosen) {
        let is_set = variable(provider.key).is_some();
        let hint = if is_set { format!("Enter for {}", provider.key) } else { "hidden".into() };
        config.api_key = ask_key(&hint).await?;
        ensure!(is_set || config.api_key.is_some(), "{} needs a key", provider.name);
        config.api = Some(provider.api);
        config.base_url =
            Some(variable(provider.url_variable).map_or(provider.url.into(), |url| url.expose().into()));
        // The provider's variable is read only for the provider's own address.
        if config.base_url.as_deref() != Some(provider.url) {
            config.api_key = config.api_key.or_else(|| variable(provider.key));
        }
    } else if chosen > PROVIDERS.len() {
        config.base_url = Some(ask("Address", "http://127.0.0.1:8080/v1").await?);
        config.api_key = ask_key("Enter for none").await?;
    }
    Ok(config)
}

#[derive(Debug, thiserror::Error)]
#[error("the input ended before the last question, so nothing was changed")]
struct NoAnswer;

/// With no terminal, the answers are the lines of standard input.
async fn answer(question: &str, hidden: bool) -> Result<String> {
    let line = match (terminal::is_interactive(), hidden) {
        (true, true) => terminal::ask_hidden(question).await?,
        (true, false) => terminal::ask(question).await?,
        (false, _) => tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?,
    };
    Ok(line.ok_or(NoAnswer)?.trim().to_owned())
}

async fn ask(question: &str, usual: &str) -> Result<String> {
    let question = if usual.is_empty() { format!("{question}: ") } else { format!("{question} [{usual}]: ") };
    let given = answer(&question, false).await?;
    Ok(if given.is_empty() { usual.to_owned() } else { given })
}

async fn ask_key(hint: &str) -> Result<Option<Secret>> {
    let key = answer(&format!("API key ({hint}): "), true).await?;
    Ok(Some(Secret::new(key.as_str())).filter(|key| !key.is_empty()))
}

async fn agrees(question: &str) -> Result<bool> {
    Ok(ask(question, "yes").await?.starts_with(['y', 'Y']))
}
