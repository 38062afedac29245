//! Why a sandbox could not be set up.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "some are about Linux's sandboxes"))]
pub enum SandboxError {
    #[error("`sandbox.{setting}` holds {path:?}, which is relative. Start it with `/` or `~/`.")]
    RelativePath { setting: &'static str, path: PathBuf },
    #[error(
        "`sandbox.required` is set, but this system gives only the level \"{level}\": {lacking}. \
         Fix that, or unset `sandbox.required`."
    )]
    Incomplete { level: &'static str, lacking: String },
    #[error("the workspace {0:?} is hidden from commands. Choose another folder.")]
    WorkspaceHidden(PathBuf),
    #[error(
        "{folder:?} is writable and holds {hidden:?}, which cannot be hidden without a mount namespace, \
         so nothing was run. Choose a folder that does not hold it, or allow user namespaces on this \
         machine."
    )]
    CannotHide { folder: PathBuf, hidden: PathBuf },
    #[error(
        "{folder:?} cannot be mounted in a container, since it holds {held:?}, which commands must not \
         reach. Choose a folder that does not hold it."
    )]
    CannotMount { folder: PathBuf, held: PathBuf },
    #[error(
        "the container engine at {socket:?} could not {step}: {cause}. Check that Docker or `podman system \
         service` is running, and the executor's `container` settings."
    )]
    Engine { socket: PathBuf, step: String, cause: String },
    #[cfg(not(target_os = "linux"))]
    #[error(
        "`isolation: container` needs Linux. Remove the setting, or run the executor itself in a container."
    )]
    NoContainers,
    #[error(
        "the workspace is read-only, which only the sandbox can enforce on a command. \
         Use the file tools, or turn `sandbox.enabled` on."
    )]
    ReadOnlyUnenforced,
    #[error(
        "the sandbox could not {step}: {cause}. Check the paths under `sandbox` in the \
         executor's settings."
    )]
    Setup { step: String, cause: io::Error },
}

impl SandboxError {
    /// For `map_err`: names the step that failed.
    pub(super) fn at<E: Into<io::Error>>(step: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Setup { step: step.into(), cause: cause.into() }
    }
}
