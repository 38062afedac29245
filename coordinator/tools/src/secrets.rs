//! Gives a call the secrets that it names, and keeps every known secret out of what a model reads.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use longarm_agent::{Call, Censor, Output, Scope, ToolError};
use longarm_config::Mask;
use longarm_store::{Store, StoreError, Vault};
use longarm_toolspec::Arguments;
use serde_json::Value;

/// A shorter value is masked only in the command that asked for it: elsewhere it is likely an ordinary word.
const MASKED_EVERYWHERE_FROM: usize = 8;
const MAX_PER_CALL: usize = 64;

#[derive(Clone)]
pub struct Secrets {
    store: Store,
    vault: Vault,
    own: Arc<[String]>,
}

impl Secrets {
    /// `own` are the coordinator's own credentials, such as model keys. They are masked and never given out.
    pub fn new(store: Store, vault: Vault, own: Vec<String>) -> Self {
        Self { store, vault, own: own.into() }
    }

    /// The values of a call's `secrets`. A call that is under way may have had one that is now deleted, or
    /// no longer granted, and goes on without it.
    pub(crate) async fn named_in(
        &self,
        arguments: &Arguments,
        call: &Call,
    ) -> Result<BTreeMap<String, String>, ToolError> {
        let names = arguments.get("secrets").and_then(Value::as_array).into_iter().flatten();
        self.values(&Vec::from_iter(names.filter_map(Value::as_str)), &call.scope, call.progress().is_some())
            .await
    }

    /// Fails unless each one exists and the scope may use it.
    pub(crate) async fn granted(
        &self,
        names: &[String],
        scope: &Scope,
    ) -> Result<BTreeMap<String, String>, ToolError> {
        self.values(&Vec::from_iter(names.iter().map(String::as_str)), scope, false).await
    }

    async fn values(
        &self,
        names: &[&str],
        scope: &Scope,
        under_way: bool,
    ) -> Result<BTreeMap<String, String>, ToolError> {
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        if names.len() > MAX_PER_CALL {
            return Err(ToolError::for_model(format!("a call can name at most {MAX_PER_CALL} secrets")));
        }
        let mut stored = self.store.secret_values(&self.vault).await?;
        stored.retain(|name, _| scope.may_use_secret(name));
        let mut named = BTreeMap::new();
        for &name in names {
            match stored.get(name) {
                Some(value) => drop(named.insert(name.to_owned(), value.expose().to_owned())),
                None if under_way => {}
                None => {
                    return Err(ToolError::for_model(format!(
                        "there is no secret {name:?} for this user and agent, so nothing was run (stored: {:?})\n  \
                         An owner adds one with `longarm secrets set NAME`, and grants it with `longarm users set`.",
                        Vec::from_iter(stored.keys())
                    )));
                }
            }
        }
        Ok(named)
    }

    /// Masks every known secret in a result.
    pub async fn hide_in(&self, output: &mut Output) -> Result<(), StoreError> {
        let mask = self.mask().await?;
        hide(&mask, output);
        output.notices.iter_mut().for_each(|notice| hide_text(&mask, notice));
        Ok(())
    }

    /// For text that a command could have copied a secret into, such as a file.
    pub(crate) async fn mask(&self) -> Result<Mask, StoreError> {
        let stored = self.store.secret_values(&self.vault).await?;
        let keys = self.vault.keys();
        let values = stored
            .values()
            .chain(&keys)
            .map(|value| value.expose())
            .chain(self.own.iter().map(String::as_str));
        Ok(Mask::new(values.filter(|value| value.trim().len() >= MASKED_EVERYWHERE_FROM)))
    }
}

impl Censor for Secrets {
    fn hide<'a>(&'a self, value: &'a mut Value) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(async { self.mask().await.map(|mask| hide_value(&mask, value)) })
    }
}

pub(crate) fn hide(mask: &Mask, output: &mut Output) {
    hide_text(mask, &mut output.text);
    hide_value(mask, &mut output.data);
}

fn hide_value(mask: &Mask, value: &mut Value) {
    match value {
        Value::String(text) => hide_text(mask, text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_value(mask, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_value(mask, field)),
        _ => {}
    }
}

pub(crate) fn hide_text(mask: &Mask, text: &mut String) {
    let mut mask = mask.clone();
    let shown = [&*mask.push(text.as_bytes()), &mask.finish()].concat();
    *text = String::from_utf8_lossy(&shown).into_owned();
}
