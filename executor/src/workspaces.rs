//! Decides which folder a call works in. All of this blocks.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use longarm_proto::CallContext;

use crate::{config::ExecutorConfig, platform::real_path};

/// The private folder of calls that belong to no conversation. Other users' have their names added.
const DIRECT: &str = "direct";

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("the folder {} cannot be used: {cause}", .path.display())]
    Unusable { path: PathBuf, cause: io::Error },
    #[error(
        "the folder {0} is not under this executor's `workspace_roots`\n  Its owner can add it in executor.yaml."
    )]
    Outside(String),
    #[error("the folder {0} holds credentials or longarm's own files, so it cannot be a workspace")]
    Hidden(String),
    #[error("this executor does not give conversations their own folders (`private_workspaces`)")]
    NotPrivate,
    #[error("{0:?} is not a conversation's id")]
    BadConversation(String),
}

pub struct Folders {
    default: PathBuf,
    roots: Vec<PathBuf>,
    private: bool,
    follows_owner: bool,
}

impl Folders {
    /// Relative paths in the settings start at `home`.
    pub fn new(config: &ExecutorConfig, home: &Path, is_local: bool) -> Result<Self, FolderError> {
        Ok(Self {
            default: created(&home.join(config.workspace.as_deref().unwrap_or("workspace".as_ref())))?,
            roots: config.workspace_roots.iter().map(|root| home.join(root)).collect(),
            private: config.private_workspaces,
            follows_owner: is_local && config.workspace.is_none(),
        })
    }

    pub fn default_folder(&self) -> &Path {
        &self.default
    }

    /// Whether the owner's CLI may name any folder, and its own toolchain.
    pub fn follows_owner(&self) -> bool {
        self.follows_owner
    }

    /// The call's workspace, free of symlinks. `is_hidden` says which folders a call may not name.
    pub fn choose(
        &self,
        context: &CallContext,
        is_hidden: impl Fn(&Path) -> bool,
    ) -> Result<PathBuf, FolderError> {
        if context.folder.is_empty() && self.private {
            let name = match (&*context.conversation, &*context.user) {
                ("", "") => DIRECT.to_owned(),
                ("", user) => format!("{DIRECT}-{user}"),
                (conversation, _) => conversation.to_owned(),
            };
            return created(&self.private_folder(&name)?);
        }
        if context.folder.is_empty() {
            return created(&self.default);
        }
        let named = self.default.join(&context.folder);
        let folder = match existing(&named) {
            Ok(folder) if self.admits(&folder) => folder,
            // Whether a folder elsewhere exists is not the caller's business.
            Err(error) if self.admits(&named) => return Err(error),
            _ => return Err(FolderError::Outside(context.folder.clone())),
        };
        if is_hidden(&folder) || self.private && folder.starts_with(&self.default) {
            return Err(FolderError::Hidden(context.folder.clone()));
        }
        Ok(folder)
    }

    fn admits(&self, folder: &Path) -> bool {
        self.follows_owner
            || folder.starts_with(&self.default)
            || self.roots.iter().any(|root| real_path(root).is_ok_and(|root| folder.starts_with(root)))
    }

    /// Where a conversation's own folder is, or would be.
    pub fn private_folder(&self, conversation: &str) -> Result<PathBuf, FolderError> {
        if !self.private {
            return Err(FolderError::NotPrivate);
        }
        if conversation.is_empty() || !conversation.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(FolderError::BadConversation(conversation.into()));
        }
        Ok(self.default.join(conversation))
    }
}

fn existing(path: &Path) -> Result<PathBuf, FolderError> {
    let folder = real_path(path).and_then(|folder| match folder.is_dir() {
        true => Ok(folder),
        false => Err(io::ErrorKind::NotADirectory.into()),
    });
    folder.map_err(|cause| FolderError::Unusable { path: path.into(), cause })
}

fn created(path: &Path) -> Result<PathBuf, FolderError> {
    existing(path).or_else(|_| {
        fs::create_dir_all(path).map_err(|cause| FolderError::Unusable { path: path.into(), cause })?;
        existing(path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(folders: &Folders, conversation: &str, folder: &Path) -> Result<PathBuf, FolderError> {
        let folder = folder.display().to_string();
        let context = CallContext { conversation: conversation.into(), folder, ..Default::default() };
        folders.choose(&context, |folder| folder.ends_with(".ssh"))
    }

    fn machine() -> (tempfile::TempDir, PathBuf) {
        let machine = tempfile::tempdir().unwrap();
        let top = machine.path().canonicalize().unwrap();
        ["code/app", "code/.ssh", "code2"]
            .iter()
            .try_for_each(|path| fs::create_dir_all(top.join(path)))
            .unwrap();
        std::os::unix::fs::symlink(top.join("code2"), top.join("code/link")).unwrap();
        (machine, top)
    }

    #[test]
    fn a_conversation_may_only_name_a_folder_under_a_root() {
        let (_machine, top) = machine();
        let config = ExecutorConfig { workspace_roots: vec![top.join("code")], ..Default::default() };
        let folders = Folders::new(&config, &top.join("home"), false).unwrap();
        assert_eq!(choose(&folders, "c", "".as_ref()).unwrap(), top.join("home/workspace"));
        assert_eq!(choose(&folders, "c", &top.join("code/app")).unwrap(), top.join("code/app"));
        for outside in ["code2", "code/../code2", "code/link", "missing"] {
            assert!(
                matches!(choose(&folders, "c", &top.join(outside)), Err(FolderError::Outside(_))),
                "{outside}"
            );
        }
        assert!(matches!(choose(&folders, "c", &top.join("code/.ssh")), Err(FolderError::Hidden(_))));
    }

    #[test]
    fn only_a_local_executor_with_no_workspace_takes_any_folder() {
        let (_machine, top) = machine();
        for (workspace, is_local, takes_it) in
            [(None, true, true), (None, false, false), (Some("w"), true, false)]
        {
            let config = ExecutorConfig { workspace: workspace.map(Into::into), ..Default::default() };
            let folders = Folders::new(&config, &top.join("home"), is_local).unwrap();
            assert_eq!(choose(&folders, "c", &top.join("code2")).is_ok(), takes_it);
        }
    }

    #[test]
    fn a_conversation_cannot_reach_anothers_private_folder() {
        let (_machine, top) = machine();
        let config = ExecutorConfig { private_workspaces: true, ..Default::default() };
        let folders = Folders::new(&config, &top, false).unwrap();
        let theirs = choose(&folders, "a", "".as_ref()).unwrap();
        assert_ne!(choose(&folders, "b", "".as_ref()).unwrap(), theirs);
        assert!(choose(&folders, "b", &theirs).is_err());
        assert!(choose(&folders, "../a", "".as_ref()).is_err());
    }
}
