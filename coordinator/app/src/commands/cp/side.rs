//! One end of a copy: a path here, a path on an executor, or a file that the agent sent.

use std::{
    fmt,
    path::{Component, Path, PathBuf},
};

use anyhow::{Result, ensure};
use longarm_api::wire::{Entries, Entry, EntryKind, FileQuery, SentFile};
use longarm_store::FileId;
use reqwest::Method;
use serde::de::DeserializeOwned;

use super::local;
use crate::client::{Client, ClientError};

#[derive(Clone)]
pub enum Side {
    Local(PathBuf),
    Remote(FileQuery),
    Sent(FileId),
}

impl fmt::Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(out),
            Self::Remote(file) => {
                write!(out, "{}:{}", file.executor.as_deref().unwrap_or_default(), file.path)
            }
            Self::Sent(id) => id.fmt(out),
        }
    }
}

pub async fn ask<T: DeserializeOwned>(
    client: &Client,
    route: &str,
    file: &FileQuery,
) -> Result<T, ClientError> {
    client.call(|| client.request(Method::GET, &format!("/v1/workspace/{route}")).query(file)).await
}

/// A selector is replaced by the executor that answered, so that all of a copy goes to one.
/// A conversation keeps to one by itself, and its workspace may move.
async fn entries(client: &Client, file: &mut FileQuery, recursive: bool) -> Result<Vec<Entry>, ClientError> {
    let found: Entries = ask(client, "entries", &FileQuery { recursive, ..file.clone() }).await?;
    if file.conversation.is_none() {
        file.executor = Some(found.executor);
    }
    Ok(found.entries)
}

impl Side {
    /// Its own name, and its entries with paths relative to it. The first is itself.
    pub async fn list(&mut self, client: &Client, recursive: bool) -> Result<(String, Vec<Entry>)> {
        let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match self {
            Self::Local(path) => Ok((name_of(path), local::list(path, recursive)?)),
            Self::Remote(file) => {
                let mut entries = entries(client, file, recursive).await?;
                let top = entries.first().map(|top| PathBuf::from(&top.path)).unwrap_or_default();
                for entry in &mut entries {
                    let path = Path::new(&entry.path);
                    entry.path = path.strip_prefix(&top).unwrap_or(path).to_string_lossy().into_owned();
                }
                Ok((name_of(file.path.as_ref()), entries))
            }
            Self::Sent(id) => {
                let file: SentFile = client.get(&format!("/v1/files/{id}/about")).await?;
                let entry = Entry {
                    path: String::new(),
                    kind: EntryKind::File,
                    size: file.checksum.size,
                    executable: false,
                };
                Ok((file.name, vec![entry]))
            }
        }
    }

    pub async fn is_folder(&mut self, client: &Client) -> Result<bool> {
        match self {
            Self::Local(path) => Ok(path.is_dir()),
            Self::Remote(file) => {
                // The workspace itself always exists, so this settles the executor even for a new path.
                let mut root = FileQuery { path: String::new(), ..file.clone() };
                entries(client, &mut root, false).await?;
                file.executor = root.executor;
                match entries(client, file, false).await {
                    Err(error) if error.status() == Some(404) => Ok(false),
                    found => Ok(found?.first().is_some_and(|found| found.kind == EntryKind::Folder)),
                }
            }
            Self::Sent(_) => Ok(false),
        }
    }

    /// `below` may come from an executor, which must not be able to name a path elsewhere on this machine.
    pub fn join(&self, below: &str) -> Result<Self> {
        let is_plain = Path::new(below).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_plain, "{below:?} is not a path inside the folder, so the copy was stopped");
        Ok(match self {
            Self::Local(path) if !below.is_empty() => Self::Local(path.join(below)),
            Self::Remote(file) if !below.is_empty() => {
                let path = Path::new(&file.path).join(below).to_string_lossy().into_owned();
                Self::Remote(FileQuery { path, ..file.clone() })
            }
            same => same.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_path_cannot_lead_out_of_the_destination() {
        let side = Side::Local("to".into());
        assert_eq!(side.join("a/b").unwrap().to_string(), "to/a/b");
        assert!(["../a", "/a", "a/../../b"].iter().all(|below| side.join(below).is_err()));
    }
}
