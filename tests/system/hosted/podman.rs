//! Builds `deploy/Dockerfile` with a Podman of the test's own, and with no registry.

use super::*;

/// Stands in for the compiler. It notes the files that reached it, and hands over the binaries under test.
const CARGO: &str = "#!/bin/bash
set -eu
shopt -s dotglob globstar
printf '%s\\n' ** > /report/files
mkdir -p target/release
cp /prebuilt/* target/release/
";

pub struct Podman {
    world: World,
    /// Whether the base is a bare Debian, into which the Dockerfile installs its packages.
    is_debian: bool,
}

impl Podman {
    pub async fn start(world: &World) -> Result<Self> {
        let debian = std::env::var_os("LONGARM_TEST_DEBIAN");
        let podman = Self { world: world.clone(), is_debian: debian.is_some() };
        world.dir("podman/report")?;
        world.write("podman/cargo", CARGO)?;
        let Binaries { longarm, executor } = binaries()?;
        let prepare =
            podman.program("bash").args(["-c", include_str!("../fixtures/image_base.sh"), "prepare"]);
        unhurried(prepare.args([&repository(), longarm, executor]).args(debian)).await?;
        Ok(podman)
    }

    pub fn command<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Cmd {
        self.program("podman").args(words)
    }

    /// Builds the image `tag` from the stage `target`, or else from the last one.
    pub async fn build(&self, tag: &str, target: Option<&str>, prebuilt: bool) -> Result<()> {
        let mut arguments = vec!["BASE=localhost/base", "BUILDER=localhost/base"];
        if !self.is_debian {
            arguments.extend(["BASE_PACKAGES=", "TOOL_PACKAGES=", "DATABASE_PACKAGES="]);
        }
        arguments.extend(prebuilt.then_some("BINARIES=prebuilt"));
        let mounts = ["cargo:/usr/bin/cargo", "report:/report", "context/target/release:/prebuilt"];
        let build = self
            .command([
                "build",
                "--format=docker",
                "--pull-never",
                "--file=context/deploy/Dockerfile",
                "--tag",
                tag,
            ])
            .arg(if self.is_debian { "--network=host" } else { "--network=none" })
            .args(target.map(|target| format!("--target={target}")))
            .args(arguments.iter().map(|argument| format!("--build-arg={argument}")))
            .args(mounts.map(|mount| format!("--volume={}/{mount}", self.world.path("podman").display())));
        unhurried(build.arg("context")).await
    }

    /// Waits until the image's own health check passes.
    pub async fn healthy(&self, container: &str) -> Result<()> {
        until(&format!("{container} to be healthy"), async || {
            let checked = self.command(["healthcheck", "run", container]).output().await?;
            ensure!(matches!(checked.code, Some(0 | 1)), "{checked:?}");
            Ok(checked.code == Some(0))
        })
        .await
    }

    fn program(&self, name: &str) -> Cmd {
        let folder = self.world.path("podman");
        let command = self.world.command(name).env("CONTAINERS_CONF", folder.join("containers.conf"));
        command.env("CONTAINERS_STORAGE_CONF", folder.join("storage.conf")).dir(folder)
    }
}

impl Drop for Podman {
    /// Containers have mounts, and their files may belong to users that this one cannot act as.
    fn drop(&mut self) {
        for words in ["rm --all --force --volumes --time 0", "rmi --all --force"] {
            let _ = self.command(words.split(' ')).into_std().output();
        }
    }
}

/// Runs a command with no deadline.
async fn unhurried(command: Cmd) -> Result<()> {
    let output = tokio::process::Command::from(command.clone().into_std()).output().await?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "`{command}` failed:\n{stdout}{stderr}");
    Ok(())
}
