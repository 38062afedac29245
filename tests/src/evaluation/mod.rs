//! A small set of jobs with checkable outcomes, and the means to put a model through them.

mod jobs;

use std::{
    collections::BTreeMap,
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub use self::jobs::JOBS;
use crate::{Coordinator, CoordinatorBuilder, World};

/// A job that takes longer is cancelled, and fails.
const TIME_LIMIT: Duration = Duration::from_secs(300);
const NO_ANSWER: &str = "I cannot say. Use your own judgement.";
const NEW_REPOSITORY: &str =
    "git init -b main; git config user.name Demo; git config user.email demo@example.com";

pub struct Job {
    pub name: &'static str,
    pub kind: &'static str,
    /// The workspace at the start, as paths and contents.
    files: &'static [(&'static str, &'static str)],
    /// Shell that is run there next. If it uses git, the workspace is a new repository.
    setup: &'static str,
    /// The user's message.
    pub ask: &'static str,
    /// What the user says the first time that the agent asks or stops.
    pub answer: Option<&'static str>,
    /// Python that passes unless it raises. It follows `prelude.py`.
    check: &'static str,
    /// A command that does the job, and whose output is a right reply. Only the tests use it.
    pub solution: &'static str,
}

#[derive(Debug)]
pub struct Outcome {
    pub passed: bool,
    /// The agent's last words, or why its turn failed.
    pub reply: String,
    /// What the check printed.
    pub check: String,
    pub took: Duration,
}

/// A coordinator whose local executor has the default policy, and a sandbox with no network.
pub struct Evaluator {
    world: World,
    coordinator: Coordinator,
}

impl Evaluator {
    pub async fn start(world: &World, coordinator: CoordinatorBuilder) -> Result<Self> {
        let executor = json!({"shell": {"mode": "allowlist"}, "sandbox": {"network": false}});
        let coordinator = coordinator.config(json!({"local_executor": executor})).start().await?;
        Ok(Self { world: world.clone(), coordinator })
    }

    pub fn coordinator(&self) -> &Coordinator {
        &self.coordinator
    }

    /// Runs a job in a new conversation and an emptied workspace.
    pub async fn run(&self, job: &Job) -> Result<Outcome> {
        self.prepare(job).await.with_context(|| format!("cannot set up {}", job.name))?;
        let began = Instant::now();
        let turn = self.converse(job, began + TIME_LIMIT).await?;
        let took = began.elapsed();
        let reply = turn["text"].as_str().or(turn["error"].as_str()).unwrap_or("(out of time)").to_owned();

        // A check may run what the model wrote, so it runs in the sandbox too.
        let (prelude, given) =
            (include_str!("prelude.py"), json!(BTreeMap::from_iter(job.files.iter().copied())));
        let code = format!("{prelude}reply = {}\ngiven = {given}\n{}", json!(reply), job.check);
        let check = self.coordinator.tool("execute_python", json!({"code": code, "timeout": 30})).await?;
        let passed = turn["status"] == "done" && check["ok"] == true;
        Ok(Outcome { passed, reply, check: check["text"].as_str().unwrap_or_default().to_owned(), took })
    }

    async fn prepare(&self, job: &Job) -> Result<()> {
        let workspace = self.coordinator.workspace();
        for entry in fs::read_dir(workspace)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())
            } else {
                fs::remove_file(entry.path())
            }?;
        }
        for (path, content) in job.files {
            self.world.write(workspace.join(path), content)?;
        }
        let repository = if job.setup.contains("git ") { NEW_REPOSITORY } else { "" };
        let script = format!("{repository}\n{}", job.setup);
        self.world.command("bash").args(["-ec", &script]).dir(workspace).ok().await.map(drop)
    }

    /// Plays the user, who approves nothing and has at most one thing to add. Returns the last turn.
    async fn converse(&self, job: &Job, deadline: Instant) -> Result<Value> {
        let client = &self.coordinator;
        let conversation = client.conversation(json!({})).await?;
        let mut id = client.send(&conversation, job.ask).await?;
        let mut answer = job.answer;
        while Instant::now() < deadline {
            let turn = client.get(&format!("/v1/turns/{id}?wait=5")).await?;
            match turn["status"].as_str().context("a turn has a status")? {
                "queued" | "running" => {}
                "waiting" if self.deny_approvals().await? => {}
                status if status == "waiting" || status == "done" && answer.is_some() => {
                    id = client.send(&conversation, answer.take().unwrap_or(NO_ANSWER)).await?;
                }
                _ => return Ok(turn),
            }
        }
        client.post(&format!("/v1/turns/{id}/cancel"), json!({})).await?;
        let turn = client.turn(&id).await?;
        ensure!(turn["status"] != "waiting", "the turn was not cancelled: {turn}");
        Ok(turn)
    }

    /// Whether there were any.
    async fn deny_approvals(&self) -> Result<bool> {
        let pending = self.coordinator.get("/v1/approvals").await?;
        let pending = pending["approvals"].as_array().context("there is no list of approvals")?;
        for id in pending.iter().filter_map(|approval| approval["id"].as_str()) {
            self.coordinator.post(&format!("/v1/approvals/{id}"), json!({"decision": "deny"})).await?;
        }
        Ok(!pending.is_empty())
    }
}
