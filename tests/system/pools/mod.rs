//! Routing: selectors, capacity, the queue, sticky workspaces, drains and expiry.

mod draining;
mod queueing;
mod selecting;
mod uploads;
mod workspaces;

use std::path::PathBuf;

use longarm_tests::prelude::*;

const BUILD: &str = "pool=build";

/// A coordinator with no executor of its own, and the invite of the pool `build`.
struct Pool {
    world: World,
    database: Database,
    coordinator: Coordinator,
    invite: String,
}

/// Its name is the one that the coordinator gave it.
struct Member {
    name: String,
    executor: Executor,
}

impl Pool {
    async fn new(config: Value) -> Result<Self> {
        let world = World::new()?;
        let database = world.database().await?;
        let coordinator =
            world.coordinator().database(&database).no_local_executor().config(config).start().await?;
        let invitation = coordinator.cli(["executors", "invite", "build", "--pool", "--json"]).json().await?;
        let invite = text(&invitation["invite"]).to_owned();
        Ok(Self { world, database, coordinator, invite })
    }

    async fn replica(&self) -> Result<Coordinator> {
        self.world.coordinator().database(&self.database).no_local_executor().start().await
    }

    async fn add(&self, config: Value) -> Result<Member> {
        let executor = self.world.executor("member").config(config).start(&self.invite)?;
        let folder = json!(executor.workspace());
        let name = until_some("a member to join", async || {
            let list = self.coordinator.get("/v1/executors").await?;
            let mut all = list["executors"].as_array().into_iter().flatten();
            Ok(all
                .find(|it| it["online"] == true && it["workspace"] == folder)
                .map(|it| text(&it["name"]).to_owned()))
        });
        Ok(Member { name: name.await?, executor })
    }

    async fn add_private(&self) -> Result<Member> {
        self.add(json!({"private_workspaces": true})).await
    }

    /// A conversation in the pool, and the result of its first command.
    async fn conversation(&self, command: &str) -> Result<(String, Value)> {
        let id = self.coordinator.conversation(json!({"executor": BUILD})).await?;
        let result = run_in(&self.coordinator, &id, command).await?;
        ensure!(result["ok"] == true, "{result}");
        Ok((id, result))
    }
}

impl Member {
    fn folder_of(&self, conversation: &str) -> PathBuf {
        self.executor.workspace().join(conversation)
    }
}

async fn run_on(api: &Client, target: &str, command: &str) -> Result<Value> {
    api.tool("run_command", json!({"command": command, "executor": target})).await
}

async fn run_in(api: &Client, conversation: &str, command: &str) -> Result<Value> {
    api.post(
        "/v1/tools/run_command",
        json!({"arguments": {"command": command}, "conversation": conversation}),
    )
    .await
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn place(result: &Value) -> &str {
    text(&result["executors"][0])
}

fn stdout(result: &Value) -> &str {
    text(&result["data"]["stdout"])
}

#[track_caller]
fn assert_says(result: &Value, phrases: &[&str]) {
    assert!(
        phrases.iter().all(|phrase| text(&result["text"]).contains(phrase)),
        "{phrases:?} are not in {result:#}"
    );
}
