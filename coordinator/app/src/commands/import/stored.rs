//! Puts a plan's memory and secrets in the database, through the API.

use std::slice;

use longarm_api::wire::{Correction, MemoryKind, Named, Remembered, SecretValue, Secrets};
use longarm_import::{Note, Plan, StoredSecret};
use reqwest::Method;

use super::{
    Mode,
    report::{Change, Outcome, Report, Sort},
};
use crate::{
    client::{Client, ClientError, segment},
    terminal,
};

const UNREACHED: &str = "the server stopped answering";

pub async fn put(client: &Client, plan: &Plan, mode: Mode, report: &mut Report) -> Result<(), ClientError> {
    let mut lost = None;
    // Once the server is gone, the rest is listed and not tried.
    let mut settle = |result: Result<Outcome, ClientError>| match result {
        Ok(outcome) => (outcome, true),
        Err(error) if error.status().is_some_and(|status| status < 500) => {
            (Err(error.to_string().replace("\n  ", ". ")), true)
        }
        Err(error) => {
            lost = Some(error);
            (Err(UNREACHED.into()), false)
        }
    };
    let mut goes_on = true;
    // Secrets go first, so that they are masked in what is remembered.
    for secret in &plan.secrets {
        let mut outcome = Err(UNREACHED.into());
        if goes_on {
            (outcome, goes_on) = settle(put_secret(client, secret, mode).await);
        }
        record_secret(secret, outcome, report);
    }
    for (index, note) in plan.notes.iter().enumerate() {
        let mut outcome = Err(UNREACHED.into());
        if goes_on {
            terminal::progress(&format!("Memory: {index} of {}", plan.notes.len()));
            (outcome, goes_on) = settle(put_note(client, note, mode).await);
        }
        record_note(note, outcome, report);
    }
    terminal::progress("");
    lost.map_or(Ok(()), Err)
}

/// Reports one outcome for all of it.
pub fn assume(plan: &Plan, outcome: &Outcome, report: &mut Report) {
    plan.secrets.iter().for_each(|secret| record_secret(secret, outcome.clone(), report));
    plan.notes.iter().for_each(|note| record_note(note, outcome.clone(), report));
}

fn record_secret(StoredSecret { name, from, .. }: &StoredSecret, outcome: Outcome, report: &mut Report) {
    if matches!(outcome, Ok(Change::Added | Change::Replaced)) {
        report.warn(format!("A command or a skill's script gets the secret {name} when its call names it."));
    }
    report.record(Sort::Secret, name.clone(), slice::from_ref(from), outcome);
}

fn record_note(Note { kind, name, from, .. }: &Note, outcome: Outcome, report: &mut Report) {
    report.record(Sort::Memory, format!("{}/{name}", kind.as_str()), slice::from_ref(from), outcome);
}

/// No route gives a secret's value, so one that is here cannot be compared.
async fn put_secret(client: &Client, secret: &StoredSecret, mode: Mode) -> Result<Outcome, ClientError> {
    let is_here = client.get::<Secrets>("/v1/secrets").await?.secrets.iter().any(|it| it.name == secret.name);
    if is_here && !mode.force {
        return Ok(Err(format!("a secret named {} is here already. --force replaces it", secret.name)));
    }
    if !mode.dry_run {
        let (path, body) =
            (format!("/v1/secrets/{}", secret.name), SecretValue { value: secret.value.expose().into() });
        client.call::<Named>(|| client.request(Method::PUT, &path).json(&body)).await?;
    }
    Ok(Ok(if is_here { Change::Replaced } else { Change::Added }))
}

async fn put_note(client: &Client, note: &Note, mode: Mode) -> Result<Outcome, ClientError> {
    let path = format!("/v1/memory/{}/{}", note.kind.as_str(), segment(&note.name));
    let differs = || {
        let what =
            if note.kind == MemoryKind::Memory { "MEMORY.md".into() } else { format!("{:?}", note.name) };
        Ok(Err(format!("{what} is remembered differently here. --force replaces it, and keeps its history")))
    };
    let here = match client.get::<Remembered>(&path).await {
        Err(error) if error.status() == Some(404) => None,
        found => Some(found?),
    };
    let change = match &here {
        None => Change::Added,
        Some(here) if here.markdown.as_ref() == Some(&note.markdown) => return Ok(Ok(Change::Unchanged)),
        Some(_) if mode.force => Change::Replaced,
        Some(here) if mode.dry_run || here.markdown.is_none() => return differs(),
        // The server masks secrets in a text, so only it can tell whether this is what it holds.
        Some(_) => Change::Unchanged,
    };
    if mode.dry_run {
        return Ok(Ok(change));
    }
    let expected_version = (change != Change::Replaced).then_some(0);
    let correction = Correction { markdown: note.markdown.clone(), expected_version };
    match client.call::<Remembered>(|| client.request(Method::PUT, &path).json(&correction)).await {
        Ok(stored) if here.as_ref().is_some_and(|it| it.version == stored.version) => {
            Ok(Ok(Change::Unchanged))
        }
        Ok(_) => Ok(Ok(change)),
        Err(error) if here.is_some() && error.status() == Some(409) => differs(),
        Err(error) => Err(error),
    }
}
