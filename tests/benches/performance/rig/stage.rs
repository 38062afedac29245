//! longarm as it is installed by default, with proof that nothing which costs time has been switched off.

use longarm_tests::prelude::*;

use super::{database::Embedded, http::Connection, model::Model};
use crate::report::Report;

pub const EXECUTOR: &str = "remote";

/// A coordinator on its embedded PostgreSQL, and an executor that joined with an invite.
pub struct Stage {
    pub coordinator: Coordinator,
    pub executor: Executor,
    pub database: Embedded,
    pub model: Model,
}

/// The harness would give full access, which skips part of the policy.
pub fn default_policy() -> Value {
    json!({"shell": {"mode": "allowlist"}})
}

impl Stage {
    pub async fn start(world: &World, report: &mut Report) -> Result<Self> {
        Self::with(world, report, json!({"local_executor": false})).await
    }

    pub async fn with(world: &World, report: &mut Report, config: Value) -> Result<Self> {
        let model = Model::start()?;
        let builder = world.coordinator().embedded().config(json!({"models": {"default": model.config()}}));
        let coordinator = builder.config(config).start().await?;
        // A service has no `LANG`. With one, each bash would load a whole locale, and the peers' load none.
        let executor = world.executor(EXECUTOR).command(|it| it.env_remove("LANG"));
        let executor = executor.config(default_policy()).join(&coordinator).await?;
        let database = Embedded::of(world, coordinator.home())?;
        let stage = Self { coordinator, executor, database, model };
        report.fact("Link", stage.check_mutual_tls(world).await?);
        report.fact("Sandbox", stage.check_sandbox(world).await?);
        report.fact("Database", stage.database.check_durable().await?);
        Ok(stage)
    }

    /// Runs `true` through the HTTP API, on a connection of its own.
    pub fn caller(&self, executor: &str) -> Result<impl FnMut() -> Result<Duration> + Send + use<>> {
        let mut api = Connection::to(&self.coordinator)?;
        let body = json!({"arguments": {"command": "true", "executor": executor}}).to_string();
        Ok(move || {
            let (result, took) = api.send(Method::POST, "/v1/tools/run_command", &body)?;
            ensure!(result["ok"] == true && result["data"]["exit_code"] == 0, "the call gave {result}");
            Ok(took)
        })
    }

    /// A model's call that was refused would be a quick step too.
    pub async fn check_calls(&self) -> Result<()> {
        let outcomes = self.database.sql("SELECT DISTINCT outcome FROM calls WHERE turn IS NOT NULL").await?;
        ensure!(outcomes == "ok", "the model's calls ended as {outcomes:?}");
        Ok(())
    }

    async fn check_mutual_tls(&self, world: &World) -> Result<&'static str> {
        let address = format!("127.0.0.1:{}", self.coordinator.executors_port());
        let options = ["s_client", "-tls1_3", "-ign_eof", "-alpn", "longarm-link/1", "-connect", &address];
        let said = world.command("openssl").args(options).output().await?.stderr;
        ensure!(said.contains("certificate required"), "a client with no certificate was told:\n{said}");
        Ok("TLS 1.3, which refused a client with no certificate")
    }

    async fn check_sandbox(&self, world: &World) -> Result<String> {
        let listed = self.coordinator.executor(EXECUTOR).await?.context("the executor is not listed")?;
        let level = listed["sandbox"].as_str().unwrap_or_default();
        ensure!(level.contains("landlock"), "the sandbox is at {level:?}");
        let inside = world.write(self.executor.workspace().join("readable"), "open")?;
        let command = format!("cat {} {}/identity.json", inside.display(), self.executor.home().display());
        let read =
            self.coordinator.tool("run_command", json!({"command": command, "executor": EXECUTOR})).await?;
        ensure!(read["data"]["stdout"] == "open", "reading the executor's home gave {read}");
        Ok(format!("`{level}`, which hid the executor's home"))
    }
}
