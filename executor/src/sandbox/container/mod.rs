//! A container for each workspace, through the Docker API.
//!
//! The workspace is mounted at its own path, so file tools and commands see the same files. A container's
//! name follows from its settings. The engine is never asked for a container's state, since Podman
//! reports states that the Docker API does not have: starting one tells all that is needed.

mod config;
mod relay;
mod spec;
mod status;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bollard::Docker;
use bollard::errors::Error;
use bollard::query_parameters::{CreateContainerOptions, CreateImageOptions, RemoveContainerOptions};
pub use config::{ContainerConfig, Isolation};
use futures_util::TryStreamExt;
pub(super) use relay::Target;
pub use relay::relay_main;
use spec::Template;
use tokio::sync::Mutex;

use super::entry::Way;
use super::{Cell, Entry, SandboxError, Scratch, Site, blocking};

const REQUEST_TIMEOUT_SECONDS: u64 = 120;

/// The oldest that current Docker speaks. An older engine's own version is used instead.
const API: &bollard::ClientVersion = &bollard::ClientVersion { major_version: 1, minor_version: 44 };

pub(super) struct Containers {
    engine: Docker,
    socket: PathBuf,
    template: Template,
    /// Holds a file for each container that may exist, which names its workspace.
    records: PathBuf,
    /// Held while a container is made, so that two first commands do not both make it.
    making: Mutex<()>,
}

impl Containers {
    pub async fn start(site: Arc<Site>, config: &ContainerConfig) -> Result<Self, SandboxError> {
        let socket = config.find_socket();
        let failed = |step: &str| failure(&socket, step.to_owned());
        let engine = connect(&socket).await.map_err(failed("be reached"))?;
        let security = engine.info().await.map_err(failed("describe itself"))?.security_options;
        // Podman 4.3 does not say so, but only an engine that this user runs has a socket of theirs.
        let owner = tokio::fs::metadata(&socket).await.map(|socket| socket.uid());
        let rootless = owner.is_ok_and(|owner| owner == rustix::process::geteuid().as_raw())
            || security.into_iter().flatten().any(|option| option.contains("rootless"));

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
        let records = site.scratch_root.with_file_name("containers");
        let template = Template::new(Arc::clone(&site), config, rootless);
        let containers = Self { engine, socket, template: template.clone(), records, making: Mutex::new(()) };
        blocking(move || {
            Scratch::sweep(&site.scratch_root, &[]);
            Ok(())
        })
        .await?;
        // One that still runs a command stays until a later start.
        let is_outdated = move |workspace: &Path, name: &str| {
            [false, true].iter().all(|read_only| template.fill(workspace, *read_only).0 != name)
        };
        containers.remove(is_outdated, false).await;
        Ok(containers)
    }

    pub async fn prepare(&self, workspace: &Path, read_only: bool) -> Result<Arc<Cell>, SandboxError> {
        let (template, folder, records) = (self.template.clone(), workspace.to_owned(), self.records.clone());
        let (name, body) = blocking(move || {
            template.make_room(&folder)?;
            let (name, body) = template.fill(&folder, read_only);
            fs::create_dir_all(&records)
                .and_then(|()| fs::write(records.join(&name), folder.as_os_str().as_encoded_bytes()))
                .map_err(SandboxError::at(format!("record its container in {records:?}")))?;
            Ok((name, body))
        })
        .await?;

        let start = async || self.engine.start_container(&name, None).await;
        if start().await.is_err() {
            let _alone = self.making.lock().await;
            let failed = |step| failure(&self.socket, format!("{step} the workspace's container"));
            let mut started = start().await;
            if is_missing(&started) {
                let options = CreateContainerOptions { name: Some(name.clone()), ..Default::default() };
                self.engine.create_container(Some(options), body).await.map_err(failed("make"))?;
                started = start().await;
            }
            started.map_err(failed("start"))?;
        }

        let mut variables = Scratch::variables(Path::new("/tmp"), Path::new(spec::CACHE));
        variables.insert("HOME".into(), spec::CACHE.into());
        let way = Way::Container(Target { socket: self.socket.clone(), container: name });
        Ok(Arc::new(Cell { entry: Entry { variables, way }, fds: Vec::new() }))
    }

    pub async fn forget(&self, gone: &Path) {
        let gone = gone.to_owned();
        self.remove(move |workspace, _| workspace == gone, true).await;
    }

    /// Removes the containers that `unwanted` picks by workspace and name, and with `force` also those
    /// that run. What cannot be removed now is tried again at the next start.
    async fn remove(&self, unwanted: impl Fn(&Path, &str) -> bool + Send + 'static, force: bool) {
        let records = self.records.clone();
        let names = blocking(move || {
            let names = fs::read_dir(&records).into_iter().flatten();
            let names = names.filter_map(|record| record.ok()?.file_name().into_string().ok());
            let picked = |name: &String| {
                fs::read_to_string(records.join(name))
                    .is_ok_and(|workspace| unwanted(workspace.as_ref(), name))
            };
            Ok(names.filter(picked).collect::<Vec<_>>())
        });
        for name in names.await.unwrap_or_default() {
            let options = RemoveContainerOptions { force, v: true, ..Default::default() };
            let removed = self.engine.remove_container(&name, Some(options)).await;
            match &removed {
                Err(error) if !is_missing(&removed) => {
                    tracing::info!("the container {name} stays for now: {error}")
                }
                _ => drop(tokio::fs::remove_file(self.records.join(name)).await),
            }
        }
    }
}

fn is_missing(outcome: &Result<(), Error>) -> bool {
    matches!(outcome, Err(Error::DockerResponseServerError { status_code: 404, .. }))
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
