//! An executor whose home and workspace share a disk that fills up.

use longarm_tests::prelude::*;

use crate::files::{assert_says, on_small_disk};

async fn start(world: &World, size: &str) -> Result<(Coordinator, Executor)> {
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let disk = world.dir("disk")?.display().to_string();
    let settings = json!({"workspace": format!("{disk}/work"), "shell": {"mode": "full-access"}});
    let move_in = r#"export LONGARM_EXECUTOR_HOME="$0/home"
        mkdir "$0/home" && echo "$1" > "$0/home/executor.yaml" && shift && exec "$@""#;
    let on_disk = |command: Cmd| {
        on_small_disk(command.under(["sh", "-c", move_in, &disk, &settings.to_string()]), &disk, size)
    };
    let executor = world.executor("box").command(on_disk).join(&coordinator).await?;
    Ok((coordinator, executor))
}

#[tokio::test]
async fn a_flood_of_output_keeps_its_end_and_leaves_the_disk_usable() -> Result<()> {
    let world = World::new()?;
    let (coordinator, _executor) = start(&world, "12m").await?;
    assert_says(&coordinator.run("yes | head -c 30000000; echo the end").await?, true, "y\nthe end\n");
    assert_says(&coordinator.run("head -c 2000000 /dev/zero > file && echo fits").await?, true, "fits");
    world.finish()
}

#[tokio::test]
async fn the_agent_can_find_and_delete_what_filled_the_disk() -> Result<()> {
    let world = World::new()?;
    let (coordinator, _executor) = start(&world, "12m").await?;
    assert_eq!(coordinator.run("cat /dev/zero > hog").await?["ok"], false);
    assert_says(&coordinator.run("du -a").await?, true, "./hog");
    assert_says(&coordinator.run("rm hog && echo gone").await?, true, "gone");
    assert_says(
        &coordinator.tool("write_file", json!({"path": "f", "content": "x"})).await?,
        true,
        "Created",
    );
    world.finish()
}

#[tokio::test]
async fn with_no_reserve_left_a_call_says_that_it_did_not_run_and_reading_works() -> Result<()> {
    let world = World::new()?;
    let (coordinator, _executor) = start(&world, "1m").await?;
    assert_eq!(coordinator.run("cat /dev/zero > hog").await?["ok"], false);
    let refused = coordinator.run("rm hog").await?;
    assert_says(&refused, false, "Nothing was run: the disk that holds the executor's home is full");
    assert_says(&coordinator.tool("list_directory", json!({})).await?, true, "hog");
    world.finish()
}
