//! Stands in for `container` where workspaces cannot be mounted at their own paths, under their user's id.

#[expect(dead_code, reason = "the settings are read so that they can be refused")]
mod config;

use std::{path::Path, sync::Arc};

pub use config::{ContainerConfig, Isolation};

use super::{Cell, SandboxError, Site};

pub(super) enum Containers {}

impl Containers {
    pub async fn start(_: Arc<Site>, _: &ContainerConfig) -> Result<Self, SandboxError> {
        Err(SandboxError::NoContainers)
    }

    pub async fn prepare(&self, _: &Path, _: bool) -> Result<Arc<Cell>, SandboxError> {
        match *self {}
    }

    pub async fn forget(&self, _: &Path) {
        match *self {}
    }
}
