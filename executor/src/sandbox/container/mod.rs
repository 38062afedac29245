//! A container for each workspace, through the Docker API.
//!
//! The workspace is mounted at its own path, so file tools and commands see the same files. The engine
//! is the only record of which containers exist: their names follow from their settings.

mod config;
mod relay;
mod spec;
mod status;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bollard::Docker;
use bollard::errors::Error;
use bollard::models::ContainerSummaryStateEnum;
use bollard::query_parameters::{
    CreateContainerOptions, CreateImageOptions, ListContainersOptions, RemoveContainerOptions,
};
pub use config::{ContainerConfig, Isolation};
use futures_util::TryStreamExt;
pub(super) use relay::Target;
pub use relay::relay_main;
use spec::{EXECUTOR_LABEL, Template, WORKSPACE_LABEL};
use tokio::sync::Mutex;

use super::entry::Way;
use super::{Cell, Entry, SandboxError, Scratch, Site, blocking};

const REQUEST_TIMEOUT_SECONDS: u64 = 120;

/// Docker 20.10 and every Podman that has the API speak it, and current Docker speaks 1.44 and later.
/// The version that is used is the lower of this and the engine's own.
const API: &bollard::ClientVersion = &bollard::ClientVersion { major_version: 1, minor_version: 44 };

pub(super) struct Containers {
    engine: Docker,
    socket: PathBuf,
    template: Template,
    /// Held while a container is made or started, so that two first commands do not both do it.
    starting: Mutex<()>,
}

impl Containers {
    pub async fn start(site: Arc<Site>, config: &ContainerConfig) -> Result<Self, SandboxError> {
        let socket = config.find_socket();
        let failed = |step: &str| failure(&socket, step.to_owned());
        let engine = connect(&socket).await.map_err(failed("be reached"))?;
        let security = engine.info().await.map_err(failed("describe itself"))?.security_options;
        let rootless = security.into_iter().flatten().any(|option| option.contains("rootless"));

        let image = &config.image;
        if engine.inspect_image(image).await.is_err() {
            tracing::info!("pulling {image}");
            // With no tag, the engine would pull them all.
            let tagged = image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
            let tag = (!tagged).then(|| "latest".to_owned());
            let options = CreateImageOptions { from_image: Some(image.clone()), tag, ..Default::default() };
            let pull = engine.create_image(Some(options), None, None).try_for_each(async |_| Ok(()));
            pull.await.map_err(failed(&format!("pull {image}")))?;
        }
        let template = Template::new(site, config, rootless);
        let containers = Self { engine, socket, template, starting: Mutex::new(()) };
        containers
            .remove(|workspace, name, running| !running && !containers.is_current(workspace, name))
            .await;
        Ok(containers)
    }

    fn is_current(&self, workspace: &Path, name: &str) -> bool {
        workspace.exists()
            && [false, true].iter().any(|read_only| self.template.fill(workspace, *read_only).0 == name)
    }

    pub async fn prepare(&self, workspace: &Path, read_only: bool) -> Result<Arc<Cell>, SandboxError> {
        let (template, folder) = (self.template.clone(), workspace.to_owned());
        let (name, body) = blocking(move || {
            template.make_room(&folder)?;
            Ok(template.fill(&folder, read_only))
        })
        .await?;

        if self.is_running(&name).await? != Some(true) {
            let _alone = self.starting.lock().await;
            let failed = |step| failure(&self.socket, format!("{step} the workspace's container"));
            if self.is_running(&name).await?.is_none() {
                let options = CreateContainerOptions { name: Some(name.clone()), ..Default::default() };
                self.engine.create_container(Some(options), body).await.map_err(failed("make"))?;
            }
            self.engine.start_container(&name, None).await.map_err(failed("start"))?;
        }

        let cache = Path::new(spec::CACHE);
        let mut variables = Scratch::variables(Path::new("/tmp"), cache);
        variables.insert("HOME".into(), spec::CACHE.into());
        let way = Way::Container(Target { socket: self.socket.clone(), container: name });
        Ok(Arc::new(Cell { entry: Entry { variables, way }, fds: Vec::new() }))
    }

    /// `None` if there is no such container.
    async fn is_running(&self, name: &str) -> Result<Option<bool>, SandboxError> {
        match self.engine.inspect_container(name, None).await {
            Ok(found) => Ok(Some(found.state.and_then(|state| state.running).unwrap_or(false))),
            Err(Error::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
            Err(error) => Err(failure(&self.socket, "find the workspace's container".into())(error)),
        }
    }

    pub async fn forget(&self, gone: &Path) {
        self.remove(|workspace, _, _| workspace == gone).await;
    }

    /// Removes those of this executor's containers that `unwanted` picks by workspace, name and whether
    /// they run. What cannot be removed now is tried again at the next start.
    async fn remove(&self, unwanted: impl Fn(&Path, &str, bool) -> bool) {
        let filters = HashMap::from([(
            "label".to_owned(),
            vec![format!("{EXECUTOR_LABEL}={}", self.template.owner())],
        )]);
        let options = ListContainersOptions { all: true, filters: Some(filters), ..Default::default() };
        let removal = async {
            for found in self.engine.list_containers(Some(options)).await? {
                let running = found.state == Some(ContainerSummaryStateEnum::RUNNING);
                let name = found.names.iter().flatten().next().map(|name| name.trim_start_matches('/'));
                let workspace = found.labels.as_ref().and_then(|labels| labels.get(WORKSPACE_LABEL));
                if let Some((name, workspace)) = name.zip(workspace)
                    && unwanted(Path::new(workspace), name, running)
                {
                    let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
                    self.engine.remove_container(name, Some(options)).await?;
                }
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = removal.await {
            tracing::warn!(%error, "could not remove a container that is no longer needed");
        }
    }
}

async fn connect(socket: &Path) -> Result<Docker, Error> {
    Docker::connect_with_socket(&socket.to_string_lossy(), REQUEST_TIMEOUT_SECONDS, API)?
        .negotiate_version()
        .await
}

fn failure(socket: &Path, step: String) -> impl FnOnce(Error) -> SandboxError + use<> {
    let socket = socket.to_owned();
    move |error| {
        let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        SandboxError::Engine {
            socket,
            step,
            cause: chain.last().map(ToString::to_string).unwrap_or_default(),
        }
    }
}
