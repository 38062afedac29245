//! Whose home a restore fills, and whether that home then runs commands itself.

use super::*;

/// The settings that an embedded home gets from a server whose host gave it `DATABASE_URL`, and `more`.
async fn settings_after_leaving(world: &World, host: &str, more: &[(&str, &str)]) -> Result<String> {
    let (database, file) = (world.database().await?, world.path(format!("{host}.backup")));
    let (old, new) = (world.path(host), world.path(format!("after-{host}")));
    let on_host = |args: &[&str]| {
        let command = in_home(world, &old, args).env("DATABASE_URL", database.url());
        command.env("LONGARM_SECRET_KEY", SECRET_KEY).envs(more.iter().copied())
    };
    let server = on_host(&["serve"]).spawn(host)?;
    server.logged("is ready at").await?;
    on_host(&["backup"]).arg(&file).ok().await?;
    server.signal(Signal::TERM)?;
    server.wait().await?;
    in_home(world, &new, &["restore"]).arg(&file).ok().await?;
    Ok(lines(new.join("longarm.yaml")).concat())
}

#[tokio::test]
async fn the_new_home_has_a_local_executor_only_if_the_old_host_ran_one() -> Result<()> {
    let world = World::new()?;
    assert_eq!(settings_after_leaving(&world, "plain", &[]).await?, "local_executor: false");
    let railway = [("RAILWAY_ENVIRONMENT", "production")];
    assert_eq!(settings_after_leaving(&world, "railway", &railway).await?, "");
    world.finish()
}

#[tokio::test]
#[ignore = "needs root"]
async fn root_does_not_fill_a_home_whose_owner_could_not_read_it() -> Result<()> {
    const NOBODY: u32 = 65534;
    let world = World::new()?;
    let old = world.coordinator().no_local_executor().start().await?;
    let (file, home) = (world.path("longarm.backup"), world.dir("theirs")?);
    backup(&world, &old, &file).ok().await?;
    std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY))?;
    assert!(
        refusal(in_home(&world, &home, &["restore"]).arg(&file)).await?.contains("Run this as that user")
    );
    assert_eq!(fs::read_dir(&home)?.count(), 0);
    world.finish()
}
