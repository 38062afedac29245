//! `executor.yaml`.

use super::*;

#[tokio::test]
async fn new_policy_labels_and_limits_hold_on_every_replica_while_the_link_and_commands_go_on() -> Result<()>
{
    let world = World::new()?;
    let database = world.database().await?;
    let replica = || world.coordinator().no_local_executor().database(&database).start();
    let holder = replica().await?;
    let home = world.executor("home").config(json!({"labels": {"tier": "old"}})).join(&holder).await?;
    let other = replica().await?;
    let logged = async |text: &str, times: usize| {
        home.process().until(text, || async { home.process().log().matches(text).count() >= times }).await
    };

    let meanwhile = async {
        until("the command", async || Ok(runs(home.workspace()) == 1)).await?;
        home.edit_config(json!({
            "labels": {"tier": "new"},
            "shell": {"deny": ["seq"], "env": {"GREETING": "hello"}},
            "tools": {"git": {"enabled": false}},
        }))?;
        logged("reloaded executor.yaml", 1).await?;
        for api in [&holder, &other] {
            assert_says(api.run("seq 1").await?, "shell.deny");
            assert_says(api.tool("git_status", json!({})).await?, "tools.git.enabled");
            until("the label", async || {
                Ok(api.executor("home").await?.is_some_and(|it| it["labels"]["tier"] == "new"))
            })
            .await?;
            let ran =
                api.tool("run_command", json!({"command": "echo $GREETING", "executor": "tier=new"})).await?;
            assert_eq!(ran["data"]["stdout"], "hello\n", "{ran}");
        }

        for (mistake, named) in [
            (json!({"shell": {"deny": null, "timeout": 0}}), "shell.timeout"),
            (json!({"shell": {"timeout": null}, "connect": {"addresses": ["no port"]}}), "connect.addresses"),
        ] {
            home.edit_config(mistake)?;
            home.process().signal(Signal::HUP)?;
            logged(named, 1).await?;
            assert_says(other.run("seq 1").await?, "shell.deny");
        }

        home.edit_config(json!({"connect": null, "read_only": true}))?;
        logged("reloaded executor.yaml", 2).await?;
        assert_eq!(other.run("touch new").await?["ok"], false);
        assert_eq!(other.tool("write_file", json!({"path": "new", "content": ""})).await?["ok"], false);
        assert_eq!(other.run("seq 1").await?["ok"], true);
        world.write(home.workspace().join("go"), "")
    };
    let running = other.tool("run_command", slow());
    assert_eq!(tokio::try_join!(running, meanwhile)?.0["data"]["stdout"], "whole\n");
    assert_eq!(home.process().log().matches("connected to the coordinator").count(), 1);
    assert!(runs(home.workspace()) == 1 && !home.workspace().join("new").exists());
    world.finish()
}

#[tokio::test]
async fn an_mcp_server_outlasts_a_reload_unless_the_owner_now_denies_it() -> Result<()> {
    let world = World::new()?;
    let odd = json!({"command": "python3", "args": ["server.py", "."], "executor": "home"});
    let api =
        world.coordinator().no_local_executor().config(json!({"mcp_servers": {"odd": odd}})).start().await?;
    let home = world.executor("home").join(&api).await?;
    world.write(home.workspace().join("server.py"), include_str!("../fixtures/odd_mcp_server.py"))?;
    let works = async || api.tool("mcp_odd_echo", json!({})).await.is_ok_and(|result| result["ok"] == true);
    assert!(works().await);

    home.edit_config(json!({"capacity": 4}))?;
    home.process().logged("reloaded executor.yaml").await?;
    reload(&api).await?;
    assert!(works().await);
    assert_eq!(std::fs::read_to_string(home.workspace().join("pids"))?.lines().count(), 1);

    home.edit_config(json!({"shell": {"deny": ["python3"]}}))?;
    until("the server to be refused", async || Ok(!works().await)).await?;
    world.finish()
}

#[tokio::test]
async fn a_hang_up_during_the_start_is_a_reload_and_status_says_how_each_reload_went() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().no_local_executor().start().await?;
    let mut home = world.executor("home").join(&api).await?;
    home.kill().await?;
    let path = home.home().join("executor.lock").canonicalize()?;
    let lock = std::fs::File::open(&path)?;
    lock.lock()?;
    home.restart().await?;
    let waits = || async {
        let open = std::fs::read_dir(format!("/proc/{}/fd", home.process().pid())).into_iter().flatten();
        open.flatten().any(|it| it.path().read_link().is_ok_and(|target| target == path))
    };
    home.process().until("wait for the lock", waits).await?;
    home.process().signal(Signal::HUP)?;
    lock.unlock()?;
    home.process().logged("reloaded executor.yaml").await?;
    home.process().logged("connected to the coordinator").await?;

    let status = || world.longarm_executor(["status", "--alive"]).env("LONGARM_EXECUTOR_HOME", home.home());
    let address = format!("127.0.0.1:{}", world.free_port()?);
    home.edit_config(json!({"connect": {"listen": address}}))?;
    until("the restart to be asked for", async || Ok(status().ok().await?.contains("`connect.listen`")))
        .await?;

    // However long the reason is, a probe gets its answer.
    let file = home.home().join("executor.yaml");
    world.write(&file, json!({"connect": {"addresses": ["界 ".repeat(5000)]}}).to_string())?;
    until("the file to be refused", async || Ok(status().ok().await?.contains("was refused"))).await?;

    world.write(&file, json!({"workspace": home.workspace()}).to_string())?;
    let mended = json!({"error": null, "needs_restart": []});
    until("the file to be taken", async || Ok(status().arg("--json").json().await?["config"] == mended))
        .await?;
    world.finish()
}
