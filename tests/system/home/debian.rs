//! The Debian packages and the services, under real dpkg and real systemd.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use longarm_tests::prelude::*;

use super::{
    KEY, ODD, assert_has, complaint, do_the_main_job,
    machine::{Machine, UID, USER},
    notes, package,
};
use crate::main_job::programmer;

/// A command that goes on until it is let go.
struct Running {
    process: Process,
    folder: PathBuf,
}

impl Running {
    async fn start(machine: &Machine, executor: &str, folder: &Path) -> Result<Self> {
        let script = "echo x >>starts; until [ -e go ]; do sleep 0.05; done; echo it lived";
        let process = machine.user(["longarm", "exec", "--on", executor, "--", script]).spawn("exec")?;
        process.until("start its command", || async { folder.join("starts").exists() }).await?;
        Ok(Self { process, folder: folder.to_owned() })
    }

    async fn finish(self) -> Result<()> {
        let [go, starts] = ["go", "starts"].map(|name| self.folder.join(name));
        fs::write(&go, "")?;
        assert!(self.process.wait().await?.success(), "{}", self.process.log());
        assert_has(&self.process.log(), &["it lived"]);
        assert_eq!(fs::read_to_string(&starts)?, "x\n");
        Ok([go, starts].iter().try_for_each(fs::remove_file)?)
    }
}

async fn status(command: Cmd) -> Result<Value> {
    let output = command.args(["status", "--json"]).output().await?;
    serde_json::from_str(&output.stdout).with_context(|| format!("{output:#?}"))
}

/// The process that serves the user's home, which must be the service's.
async fn served_by_service(machine: &Machine) -> Result<Value> {
    let service = status(machine.user(["longarm", "service"])).await?;
    let server = status(machine.user(["longarm"])).await?;
    assert!(server["ready"] == true && service["pid"] == server["pid"], "{service} {server}");
    Ok(server["pid"].clone())
}

#[tokio::test]
#[ignore = "needs root, dpkg-dev and systemd, to boot a machine in namespaces"]
async fn the_packages_run_the_main_job_and_their_services_outlive_restarts_and_upgrades() -> Result<()> {
    let world = World::new()?;
    let first = package(&world, &world.path("first"), "deb")?;
    let second = package(&world, &world.path("second"), "deb")?.args(["--revision", "2"]);
    let (first, second, machine) = tokio::try_join!(first.ok(), second.ok(), Machine::boot(&world))?;
    let dpkg = || machine.root(["dpkg", "--no-triggers", "--force-unsafe-io"]);
    dpkg().arg("--install").args(first.lines()).ok().await?;

    let model = ScriptedModel::answering(programmer).await?;
    let _way_out = machine.host.reach(model.port()).await?;
    let (data, project) = (machine.home().join(".local/share/longarm"), machine.home().join("project"));
    machine.user(["mkdir", "-p"]).arg(&data).ok().await?;
    let mut config = json!({"local_executor": {"shell": {"mode": "full-access"}}});
    config["models"] = json!({"default": model.config(Api::Chat)});
    config["models"]["default"]["api_key"] = json!("${MODEL_KEY}");
    world.write(data.join("longarm.yaml"), config.to_string())?;
    do_the_main_job(machine.user(["longarm", "ask"]).env("MODEL_KEY", KEY), &project, UID).await?;

    a_user_service_takes_over(&machine, &project).await?;
    do_the_main_job(machine.user(["longarm", "ask"]), &project, UID).await?;
    a_crash_is_mended_and_a_stop_lasts(&machine, &data).await?;
    let workspace = an_executor_joins_as_a_system_service(&machine).await?;
    do_the_main_job(machine.user(["longarm", "ask", "--on", "home"]), &workspace, UID).await?;
    a_system_service_shares_a_home_with_its_user(&machine).await?;

    let pids = async || {
        let [coordinator, executor] = ["longarm", "longarm-executor"].map(|it| machine.root([it, "service"]));
        anyhow::Ok([status(coordinator).await?["pid"].take(), status(executor).await?["pid"].take()])
    };
    let (before, running) = (pids().await?, Running::start(&machine, "home", &workspace).await?);
    dpkg().arg("--install").args(second.lines()).ok().await?;
    running.finish().await?;
    let after = pids().await?;
    assert!(before.iter().zip(&after).all(|(old, new)| new.is_u64() && new != old), "{before:?} {after:?}");

    machine.user(["longarm", "secrets", "set", "KEPT"]).stdin("some value").ok().await?;
    dpkg().args(["--purge", "longarm", "longarm-executor"]).ok().await?;
    let active = machine.root(["systemctl", "is-active", "longarm", "longarm-executor"]).output().await?;
    assert_eq!(active.stdout, "inactive\ninactive\n");
    assert!(!data.join("postgres/data/postmaster.pid").exists());
    dpkg().arg("--install").args(second.lines()).ok().await?;
    assert_has(&machine.user(["longarm", "secrets", "list"]).ok().await?, &["KEPT"]);
    served_by_service(&machine).await?;
    world.finish()
}

async fn a_user_service_takes_over(machine: &Machine, project: &Path) -> Result<()> {
    machine.root(["systemctl", "start", &format!("user@{UID}")]).ok().await?;
    let running = Running::start(machine, "local", project).await?;
    let said = notes(machine.user(["longarm", "service", "install"]).env("MODEL_KEY", KEY)).await?;
    assert_has(&said, &["longarm is running", "loginctl enable-linger"]);
    let first = served_by_service(machine).await?;
    assert_eq!(status(machine.user(["longarm", "service"])).await?["enabled"], true);

    machine.root(["loginctl", "enable-linger", USER]).ok().await?;
    assert_eq!(notes(machine.user(["longarm", "service", "status"])).await?, "");
    machine.user(["longarm", "service", "restart"]).ok().await?;
    assert_ne!(served_by_service(machine).await?, first);
    running.finish().await
}

async fn a_crash_is_mended_and_a_stop_lasts(machine: &Machine, data: &Path) -> Result<()> {
    let postgres = data.join("postgres/data/postmaster.pid");
    let (first, database) = (served_by_service(machine).await?, fs::read(&postgres)?);
    machine.user(["kill", "-KILL", &first.to_string()]).ok().await?;
    let is_back = async || Ok(status(machine.user(["longarm"])).await.is_ok_and(|it| it["ready"] == true));
    until("systemd to start it again", is_back).await?;
    assert_ne!(served_by_service(machine).await?, first);
    assert_eq!(fs::read(&postgres)?, database, "the database is adopted");

    machine.user(["longarm", "down"]).ok().await?;
    assert_eq!(status(machine.user(["longarm", "service"])).await?["state"], "stopped");
    assert!(!postgres.exists());

    let said = notes(machine.user(["longarm", "exec", "--", "true"]).env("BRAVE_API_KEY", KEY)).await?;
    assert_has(&said, &["does not get this shell's BRAVE_API_KEY"]);
    served_by_service(machine).await.map(drop)
}

/// Returns its workspace.
async fn an_executor_joins_as_a_system_service(machine: &Machine) -> Result<PathBuf> {
    let (home, workspace) = (machine.home().join(ODD), machine.home().join("project").join(ODD));
    let install = machine.root(["longarm-executor", "service", "install", "--user", USER, "--workspace"]);
    let install = install.arg(&workspace).env("LONGARM_EXECUTOR_HOME", &home);
    assert_has(&complaint(install.clone()).await?, &["did not start: this executor has not joined"]);
    let invite = machine.user(["longarm", "executors", "invite", "home", "--json"]).json().await?;
    let join = install.arg("--join").arg(invite["invite"].as_str().context("no invite")?);
    join.env("LONGARM_EXECUTOR_SHELL__MODE", "full-access").ok().await?;
    assert_eq!(home.join("identity.json").metadata()?.uid(), UID);

    let running = Running::start(machine, "home", &workspace).await?;
    let restart =
        machine.user(["longarm-executor", "service", "restart"]).env("LONGARM_EXECUTOR_HOME", &home);
    assert_has(&complaint(restart).await?, &["sudo"]);
    machine.root(["systemctl", "restart", "longarm-executor"]).ok().await?;
    running.finish().await?;
    Ok(workspace)
}

async fn a_system_service_shares_a_home_with_its_user(machine: &Machine) -> Result<()> {
    machine.user(["longarm", "service", "uninstall"]).ok().await?;
    assert_eq!(status(machine.user(["longarm"])).await?["state"], "not running");
    machine.root(["longarm", "service", "install", "--user", USER]).ok().await?;
    served_by_service(machine).await?;
    let verify = machine.root(["systemd-analyze", "verify", "longarm.service", "longarm-executor.service"]);
    let remarks = notes(verify).await?;
    assert!(!remarks.contains("longarm"), "{remarks}");

    // Its user may stop it, but not start it.
    machine.user(["longarm", "down"]).ok().await?;
    let is_stopped = async || Ok(status(machine.user(["longarm", "service"])).await?["state"] == "stopped");
    until("systemd to leave it stopped", is_stopped).await?;
    assert_has(
        &notes(machine.user(["longarm", "up"]).env("MODEL_KEY", KEY)).await?,
        &["only root can start it"],
    );
    machine.root(["longarm", "service", "start"]).ok().await?;
    let pid = served_by_service(machine).await?;
    machine.root(["systemctl", "reload", "longarm"]).ok().await?;
    assert_eq!(served_by_service(machine).await?, pid);
    Ok(())
}
