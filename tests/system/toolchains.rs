//! Everyday development work inside the sandbox as it comes. Packages and servers are made here.

use std::path::Path;

use longarm_tests::prelude::*;

use crate::sandbox::{fails, works};

const IDENTITY: &str = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
const COMMIT: &str = "git init -q && echo x > file && git add file && git commit -qm first";

/// Runs a script outside the sandbox, in a folder of the world.
async fn prepare(world: &World, folder: &str, script: &str) -> Result<String> {
    world.command("bash").args(["-ec", script]).dir(world.dir(folder)?).ok().await
}

/// The sandbox has caches of its own, so nothing may appear in the user's home folder.
fn assert_home_holds_only(world: &World, names: &[&str]) -> Result<()> {
    for entry in std::fs::read_dir(world.path("home"))? {
        let name = entry?.file_name();
        assert!(names.iter().any(|known| name == *known), "{name:?} appeared in the home folder");
    }
    Ok(())
}

#[tokio::test]
async fn git_commits_with_the_users_identity() -> Result<()> {
    let world = World::new()?;
    world.write("home/.gitconfig", IDENTITY)?;
    let coordinator = world.coordinator().start().await?;
    assert_eq!(works(&coordinator, &format!("{COMMIT} && git log --format=%an")).await?, "Test\n");
    world.finish()
}

#[tokio::test]
async fn pip_installs_into_a_virtual_environment() -> Result<()> {
    let world = World::new()?;
    world.write("wheel/greeting.py", "TEXT = 'hello'\n")?;
    world.write(
        "wheel/greeting-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
    )?;
    world.write("wheel/greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")?;
    world.write("wheel/greeting-1.dist-info/RECORD", "")?;
    prepare(&world, "wheel", "python3 -m zipfile -c ../greeting-1-py3-none-any.whl *").await?;

    let coordinator = world.coordinator().start().await?;
    let install = format!("pip install --no-index --find-links {} greeting", world.path("").display());
    works(&coordinator, &format!("python3 -m venv .venv && . .venv/bin/activate && {install}")).await?;
    assert_eq!(
        works(&coordinator, ".venv/bin/python -c 'import greeting; print(greeting.TEXT)'").await?,
        "hello\n"
    );
    works(&coordinator, "cache=$(.venv/bin/pip cache dir) && mkdir -p $cache && touch $cache/x").await?;
    assert_home_holds_only(&world, &[])?;
    world.finish()
}

#[tokio::test]
async fn npm_installs_a_package_and_runs_its_script() -> Result<()> {
    let world = World::new()?;
    let scripts = json!({"postinstall": "echo \"module.exports = 'hello'\" > index.js"});
    world.write(
        "package/package.json",
        json!({"name": "greeting", "version": "1.0.0", "scripts": scripts}).to_string(),
    )?;
    prepare(&world, "", "tar czf greeting.tgz package").await?;

    let coordinator = world.coordinator().start().await?;
    let install = format!("npm install --offline --no-audit {}", world.path("greeting.tgz").display());
    works(&coordinator, &format!("echo {{}} > package.json && {install}")).await?;
    assert_eq!(works(&coordinator, "node -p 'require(\"greeting\")'").await?, "hello\n");
    assert_home_holds_only(&world, &[])?;
    world.finish()
}

#[tokio::test]
async fn cargo_fetches_and_builds_with_the_users_settings_and_its_own_cache() -> Result<()> {
    let world = World::new()?;
    world.write("home/.gitconfig", IDENTITY)?;
    world.write("home/.cargo/config.toml", "[env]\nWHO = 'settings'\n")?;
    world.write("greeting/Cargo.toml", "[package]\nname = 'greeting'\nedition = '2021'\n")?;
    world.write("greeting/src/lib.rs", "pub const TEXT: &str = env!(\"WHO\");")?;
    prepare(&world, "greeting", "git init -q && git add . && git commit -qm first").await?;

    // The toolchain that built this test, since rustup would look for one in the world's home folder.
    let toolchain = Path::new(env!("CARGO")).with_file_name("");
    let path = format!("{}:{}", toolchain.display(), std::env::var("PATH")?);
    let coordinator = world.coordinator().env("PATH", path).start().await?;
    let source = format!("greeting = {{ git = 'file://{}' }}", world.path("greeting").display());
    let manifest = format!("[package]\nname = 'app'\nedition = '2021'\n[dependencies]\n{source}\n");
    world.write(coordinator.workspace().join("Cargo.toml"), manifest)?;
    world
        .write(coordinator.workspace().join("src/main.rs"), "fn main() { print!(\"{}\", greeting::TEXT) }")?;
    assert_eq!(works(&coordinator, "cargo build && target/debug/app").await?, "settings");

    fails(&coordinator, "echo x >> $CARGO_HOME/config.toml").await?;
    assert_eq!(std::fs::read_dir(world.path("home/.cargo"))?.count(), 1);
    world.finish()
}

/// Pushes to `url`: refused as the sandbox comes, and accepted once `credentials` are readable.
async fn push_needs(world: &World, url: &str, credentials: &str) -> Result<()> {
    prepare(world, "server", "git init -q --bare repo.git").await?;
    let push = format!("{COMMIT} && git push {url} main");
    let closed = world.coordinator().start().await?;
    let refusal = fails(&closed, &push).await?;
    assert!(refusal.contains("sandbox.readable"), "{refusal}");

    let opened = json!({"local_executor": {"sandbox": {"readable": [credentials]}}});
    works(&world.coordinator().config(opened).start().await?, &push).await?;
    assert_eq!(prepare(world, "server/repo.git", "git log --format=%s main").await?, "first\n");
    world.finish()
}

#[tokio::test]
async fn git_pushes_over_ssh_once_the_key_is_readable() -> Result<()> {
    let world = World::new()?;
    let port = Sshd::start(&world, &world.dir("home/.ssh")?).await?.port();
    let server = world.dir("server")?;
    // ssh finds its folder through the user database, and would use the real one.
    world.write("home/.gitconfig", format!("{IDENTITY}[core]\nsshCommand = ssh -F ~/.ssh/config\n"))?;
    push_needs(&world, &format!("ssh://127.0.0.1:{port}{}/repo.git", server.display()), "~/.ssh").await
}

#[tokio::test]
async fn git_pushes_over_https_once_the_password_is_readable() -> Result<()> {
    let world = World::new()?;
    let port = world.free_port()?;
    let certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=git \
                       -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";
    prepare(&world, "server", certificate).await?;
    let trusted = world.path("server/cert.pem");
    let settings = format!("[credential]\nhelper = store\n[http]\nsslCAInfo = {}\n", trusted.display());
    world.write("home/.gitconfig", format!("{IDENTITY}{settings}"))?;
    world.write("home/.git-credentials", format!("https://user:password@127.0.0.1:{port}\n"))?;
    let script = include_str!("fixtures/git_https.py");
    let server = world.command("python3").args(["-c", script, &port.to_string()]).dir(world.path("server"));
    let server = server.spawn("https")?;
    server.logged("listening").await?;
    push_needs(&world, &format!("https://127.0.0.1:{port}/repo.git"), "~/.git-credentials").await
}
