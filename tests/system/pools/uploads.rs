//! Uploads to a conversation whose workspace moves.

use std::fs;

use super::*;

#[tokio::test]
async fn an_upload_that_a_drain_overtakes_is_not_acknowledged_and_lost() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let old = pool.add_private().await?;
    let (id, _) = pool.conversation("true").await?;
    let new = pool.add_private().await?;
    let relay = Relay::start(pool.coordinator.http_port()).await?;
    let content = vec![7; 2 << 20];
    let file = pool.world.write("data", &content)?.display().to_string();

    relay.freeze_after(1 << 20);
    let cp = pool.coordinator.cli(["cp", "--conversation", &id, &file, &format!("{BUILD}:data")]);
    let copying = cp.env("LONGARM_URL", format!("http://127.0.0.1:{}", relay.port())).spawn("cp")?;
    until("the upload to begin", async || Ok(old.folder_of(&id).read_dir()?.count() > 0)).await?;
    // A drain gives an upload a minute.
    pool.database.sql("UPDATE workspaces SET last_used = now() - interval '2 minutes'").await?;
    pool.coordinator.cli(["executors", "drain", &old.name]).ok().await?;
    relay.thaw();

    assert!(copying.wait().await?.success(), "{}", copying.log());
    assert!(fs::read(new.folder_of(&id).join("data"))? == content);
    pool.world.finish()
}
