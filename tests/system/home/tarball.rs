//! The tarballs, unpacked by an ordinary user on a machine where no service manager answers.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
};

use longarm_tests::prelude::*;

use super::{KEY, assert_has, complaint, do_the_main_job, notes, package};
use crate::main_job::programmer;

const NOBODY: u32 = 65534;

#[tokio::test]
async fn the_tarballs_run_the_main_job_and_write_units_where_systemd_is_absent() -> Result<()> {
    let world = World::new()?;
    let dist = world.path("dist");
    let made = package(&world, &dist, "tar")?.ok().await?;
    let checked = world.command("sha256sum").args(["--check", "SHA256SUMS"]).dir(&dist).ok().await?;
    assert_eq!(checked.matches(".tar.gz: OK").count(), 2);

    let own = rustix::process::getuid();
    let owner = if own.is_root() { NOBODY } else { own.as_raw() };
    let [home, local, project, remote] =
        ["home", "home/.local", "work", "remote"].map(|name| world.path(name));
    for folder in [&home, &local, &project, &remote] {
        fs::create_dir_all(folder)?;
        chown(folder, Some(owner), None)?;
    }
    let run = |program: &str, words: &[&str]| {
        let path = format!("{}:{}", local.join("bin").display(), std::env::var("PATH").unwrap_or_default());
        let command = world.command("env").arg(program).args(words).env("PATH", path).env("MODEL_KEY", KEY);
        // Away from the manager of whoever runs the tests.
        let command = command.env("XDG_RUNTIME_DIR", world.path("no-session"));
        let command = command.env_remove("LONGARM_HOME").env_remove("LONGARM_EXECUTOR_HOME");
        if own.is_root() { command.user(owner) } else { command }
    };
    for tarball in made.lines() {
        run("tar", &["-xf", tarball, "--strip-components=1", "-C"]).arg(&local).ok().await?;
    }
    for file in ["doc/longarm/LICENSE", "bash-completion/completions/longarm-executor"] {
        assert!(local.join("share").join(file).metadata()?.len() > 1000, "{file}");
    }

    let model = ScriptedModel::answering(programmer).await?;
    let mut config = json!({"models": {"default": model.config(Api::Chat)}});
    config["models"]["default"]["api_key"] = json!("${MODEL_KEY}");
    let data = local.join("share/longarm");
    run("mkdir", &[]).arg(&data).ok().await?;
    world.write(data.join("longarm.yaml"), config.to_string())?;
    do_the_main_job(run("longarm", &["ask"]), &project, owner).await?;
    assert_eq!(data.join("postgres/data").metadata()?.uid(), owner);

    // The unit is written, the key is kept out of it, and the server that runs is left alone.
    let units = home.join(".config/systemd/user");
    let said = notes(run("longarm", &["service", "install"]).env("UNRELATED_TOKEN", "other")).await?;
    assert_has(&said, &["not started", "systemctl --user enable --now longarm\n", "MODEL_KEY"]);
    let unit = fs::read_to_string(units.join("longarm.service"))?;
    assert_has(
        &unit,
        &[&format!("LONGARM_HOME={}", data.display()), &format!("PATH={}/bin:", local.display())],
    );
    let saved = fs::read_to_string(data.join("service.env"))?;
    assert!(
        saved.contains(KEY) && !saved.contains("UNRELATED") && !unit.contains(KEY) && !said.contains(KEY)
    );
    assert_eq!(data.join("service.env").metadata()?.mode() & 0o777, 0o600);
    run("longarm", &["status"]).ok().await?;

    // An executor enrols at once, and what its unit runs then needs no invite.
    let invite = run("longarm", &["executors", "invite", "home", "--json"]).json().await?;
    let install = run("longarm-executor", &["service", "install", "--workspace"]).arg(&remote).arg("--join");
    assert_has(&complaint(install.clone().arg("longarm1_cut")).await?, &["invite"]);
    assert!(!units.join("longarm-executor.service").exists());
    let install = install.arg(invite["invite"].as_str().context("no invite")?);
    for _ in 0..2 {
        assert_has(&notes(install.clone()).await?, &["enrolled as \"home\"", "/longarm-executor.service"]);
    }
    let unit = fs::read_to_string(units.join("longarm-executor.service"))?;
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).context("no command")?;
    let executor = run("sh", &["-c", &format!("exec {line}")]).spawn("executor")?;
    executor.logged("connected to the coordinator").await?;
    do_the_main_job(run("longarm", &["ask", "--on", "home"]), &remote, owner).await?;

    // A second home gets a unit of its own.
    let second = |action| {
        run("longarm-executor", &["service", action]).env("LONGARM_EXECUTOR_HOME", home.join("second"))
    };
    assert_has(&notes(second("install")).await?, &["longarm-executor-2.service", "has not joined"]);
    second("uninstall").ok().await?;
    assert_has(&complaint(second("status")).await?, &["no service is installed"]);
    assert_eq!(fs::read_to_string(units.join("longarm-executor.service"))?, unit);

    run("longarm", &["down"]).ok().await?;
    assert_has(&notes(run("longarm", &["up"])).await?, &["outside the service", "is running at"]);
    run("longarm", &["service", "uninstall"]).ok().await?;
    assert!(!units.join("longarm.service").exists() && data.join("postgres/data").exists());
    world.finish()
}
