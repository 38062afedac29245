//! The `isolation:` and `container:` settings.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    /// On this machine, in the sandbox.
    #[default]
    Host,
    /// In a container for each workspace.
    Container,
}

/// The containers of `isolation: container`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContainerConfig {
    /// The image, which must have bash 4.4 or later and `sleep`. It is pulled at start if it is missing.
    pub image: String,
    /// The socket of Docker or Podman on this machine. Absent: `DOCKER_HOST`, else the usual places.
    #[schemars(extend("format" = "path"))]
    pub socket: Option<PathBuf>,
    /// The engine's name for another runtime, such as `runsc`.
    pub runtime: Option<String>,
    /// Seconds without a command after which a container stops. The next command starts it again.
    pub idle_timeout: NonZeroU32,
}

impl Default for ContainerConfig {
    fn default() -> Self {
        Self {
            image: "docker.io/library/node:22-bookworm".into(),
            socket: None,
            runtime: None,
            idle_timeout: const { NonZeroU32::new(1800).expect("it is not zero") },
        }
    }
}

impl ContainerConfig {
    pub(super) fn find_socket(&self) -> PathBuf {
        const DOCKER: &str = "/var/run/docker.sock";
        let named =
            std::env::var("DOCKER_HOST").ok().and_then(|host| Some(host.strip_prefix("unix://")?.into()));
        let usual = || {
            let session = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
            let own =
                session.iter().flat_map(|run| [run.join("docker.sock"), run.join("podman/podman.sock")]);
            own.chain([DOCKER, "/run/podman/podman.sock"].map(PathBuf::from)).find(|path| path.exists())
        };
        self.socket.clone().or(named).or_else(usual).unwrap_or_else(|| DOCKER.into())
    }
}
