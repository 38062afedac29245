//! `use: module.path:name`. `runner.py` loads the object on an executor, and describes it or calls it.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use longarm_agent::{Registered, Scope, Settings};
use longarm_fleet::{Demand, Outcome};
use longarm_proto::RunRequest;
use longarm_store::CallId;
use longarm_toolspec::{Arguments, ToolArgs, processes::RunCommand};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    task::JoinSet,
    time::{Instant, timeout},
};

use super::{
    CustomDef, CustomTool, Means,
    command::{Command, run_command},
};
use crate::{Executors, remote};

const RUNNER: &str = include_str!("runner.py");
/// The first line of standard input is the runner, and the second what it is asked.
const START: &str = "-c 'import json,sys; exec(json.loads(sys.stdin.buffer.readline()))'";
const DESCRIBE_SECONDS: u32 = 20;
/// How long a description is used before the function is read again.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// A failure is tried again after this many times as long as it took.
const BACK_OFF: u32 = 10;
const MAX_PLACES: usize = 32;
const MAX_REASON_BYTES: usize = 500;

/// The command and its input. With no arguments, it prints a description.
pub(super) fn invocation(
    name: &str,
    definition: &CustomDef,
    arguments: Option<Arguments>,
) -> (String, String) {
    let command = match &definition.python {
        Some(python) => format!("'{}' {START}", python.replace('\'', r"'\''")),
        None => {
            format!("if [ -x .venv/bin/python ]; then .venv/bin/python {START}; else python3 {START}; fi")
        }
    };
    let CustomDef { python_object, with, python_path, .. } = definition;
    let request = json!({"name": name, "use": python_object, "with": with, "path": python_path, "arguments": arguments});
    (command, format!("{}\n{request}\n", json!(RUNNER)))
}

#[derive(Default)]
pub(super) struct Descriptions {
    /// Each executor and folder may have its own version of a module.
    places: Mutex<HashMap<String, Arc<Slot>>>,
    readers: Mutex<JoinSet<()>>,
    /// Whether the last reading ran out of time. Nobody waits for the next one then.
    hangs: AtomicBool,
}

#[derive(Default)]
struct Slot {
    reading: Mutex<Option<Reading>>,
    /// Held while the function is read.
    busy: Arc<tokio::sync::Mutex<()>>,
}

struct Reading {
    tool: Result<Arc<Registered>, String>,
    until: Instant,
}

#[derive(Deserialize)]
struct Description {
    description: String,
    input_schema: Value,
}

impl CustomTool {
    /// One that cannot be read is disabled, and says why.
    pub(super) async fn listed(self: &Arc<Self>, scope: &Scope, means: &Means) -> Arc<Registered> {
        self.described(scope, means, false).await.unwrap_or_else(|why| {
            let mut handler = Command::new(self.name(), &self.definition, means);
            handler.lacks = Some(format!("its Python function: {why}"));
            let unusable = self.remade(self.tool.description.clone(), self.tool.schema.clone(), handler);
            unusable.unwrap_or_else(|_| self.tool.clone())
        })
    }

    /// One that cannot be read is called all the same: the call waits for its executor, finds its first run
    /// after a restart, or fails with the whole traceback.
    pub(super) async fn called(self: &Arc<Self>, scope: &Scope, means: &Means) -> Arc<Registered> {
        self.described(scope, means, true).await.unwrap_or_else(|_| self.tool.clone())
    }

    /// An old description is used while a new one is read.
    async fn described(
        self: &Arc<Self>,
        scope: &Scope,
        means: &Means,
        for_call: bool,
    ) -> Result<Arc<Registered>, String> {
        let definition = &self.definition;
        let complete = definition.input_schema.is_some() && !definition.description.is_empty();
        if definition.python_object.is_none() || complete || !scope.grants(&self.tool.spec()) {
            return Ok(self.tool.clone());
        }
        let scope = place(definition, scope);
        let slot = self.descriptions.slot(json!([scope.user.name, scope.settings]).to_string());
        if slot.is_due(for_call)
            && let Ok(busy) = slot.busy.clone().try_lock_owned()
        {
            let (this, slot, means) = (self.clone(), slot.clone(), means.clone());
            let mut readers = self.descriptions.readers.lock();
            while readers.try_join_next().is_some() {}
            readers.spawn(async move {
                this.read_anew(&slot, &scope, &means).await;
                drop(busy);
            });
        }
        let hangs = self.descriptions.hangs.load(Ordering::Relaxed);
        if !matches!(slot.tool(), Some(Ok(_))) && !hangs {
            drop(slot.busy.lock().await);
        }
        slot.tool().unwrap_or_else(|| Err("it is still being imported".into()))
    }

    async fn read_anew(&self, slot: &Slot, scope: &Scope, means: &Means) {
        let began = Instant::now();
        let read = self.describe(scope, means).await;
        let hung = read.is_err() && began.elapsed().as_secs() >= DESCRIBE_SECONDS.into();
        self.descriptions.hangs.store(hung, Ordering::Relaxed);
        let until = Instant::now() + if read.is_ok() { FRESH_FOR } else { began.elapsed() * BACK_OFF };
        // A laptop that sleeps has not lost its tools.
        let tool = read.or_else(|why| slot.tool().and_then(Result::ok).ok_or(why));
        *slot.reading.lock() = Some(Reading { tool, until });
    }

    async fn describe(&self, scope: &Scope, means: &Means) -> Result<Arc<Registered>, String> {
        let wait = Duration::from_secs(u64::from(DESCRIBE_SECONDS) + 5);
        let printed =
            timeout(wait, self.run(scope, means)).await.map_err(|_| "its executor did not answer")??;
        let own: Description = serde_json::from_str(&printed)
            .map_err(|error| format!("its description cannot be read: {error}"))?;
        let CustomDef { description, input_schema, .. } = &*self.definition;
        self.remade(
            if description.is_empty() { own.description } else { description.clone() },
            input_schema.clone().map_or(own.input_schema, Value::Object),
            Command::new(self.name(), &self.definition, means),
        )
    }

    async fn run(&self, scope: &Scope, Means { executors, secrets, .. }: &Means) -> Result<String, String> {
        let demand = Demand {
            target: scope.settings.executor.as_deref(),
            grants: &scope.executor_grants(),
            conversation: None,
            names_folder: scope.settings.folder.is_some(),
            call: None,
            needs_slot: false,
            wait: Duration::ZERO,
        };
        let executor = executors.router.place(demand).await.map_err(first_line)?.executor;
        let link = executors.fleet().connect(&executor, Duration::ZERO).await.map_err(first_line)?;
        let (command, input) = invocation(self.name(), &self.definition, None);
        let mut arguments = run_command(&self.definition, command, input, DESCRIBE_SECONDS);
        arguments.shift_remove("executor");
        let id = CallId::new().to_string();
        let request = RunRequest {
            call_id: id.clone(),
            tool: RunCommand::SPEC.name.into(),
            arguments_json: Value::Object(arguments).to_string(),
            context: Some(Executors::context(scope, Executors::follows_owner(&link))),
            secrets: secrets.granted(&self.definition.secrets, scope).await.map_err(first_line)?,
            ..RunRequest::default()
        };
        let outcome = executors.fleet().run(&link.binding(), request, Duration::from_secs(1), None).await;
        executors.fleet().acknowledge(&executor, &id);
        let why = match outcome.map_err(first_line)? {
            Outcome::Result(result) => {
                let output = remote::result(result, Some(&secrets.mask().await.map_err(first_line)?));
                let stream = |name: &str| output.data[name].as_str().unwrap_or_default().trim();
                match (output.ok, output.data["timed_out"] == true) {
                    (true, _) => return Ok(stream("stdout").into()),
                    (_, true) => format!("importing it took over {DESCRIBE_SECONDS} s"),
                    _ => stream("stderr").lines().last().unwrap_or(&output.text).to_owned(),
                }
            }
            Outcome::NeedsApproval(needs) => {
                format!("{}. Add the interpreter to `shell.also_allow`", needs.reason)
            }
            Outcome::OutcomeUnknown(why) => why,
            Outcome::Busy => "it is at its `capacity`".into(),
        };
        Err(format!("on executor {executor:?}, {}", &why[..why.floor_char_boundary(MAX_REASON_BYTES)]))
    }
}

impl Descriptions {
    fn slot(&self, place: String) -> Arc<Slot> {
        let mut places = self.places.lock();
        if places.len() >= MAX_PLACES && !places.contains_key(&place) {
            places.clear();
        }
        places.entry(place).or_default().clone()
    }
}

impl Slot {
    fn tool(&self) -> Option<Result<Arc<Registered>, String>> {
        self.reading.lock().as_ref().map(|reading| reading.tool.clone())
    }

    fn is_due(&self, for_call: bool) -> bool {
        let holds = |it: &Reading| Instant::now() < it.until || for_call && it.tool.is_ok();
        !self.reading.lock().as_ref().is_some_and(holds)
    }
}

/// Where the scope's call would run, less its conversation: reading a schema must not place a workspace.
fn place(definition: &CustomDef, scope: &Scope) -> Scope {
    let Settings { executor, folder, shell, .. } = scope.settings.clone();
    let abroad = executor.is_some() && definition.executor.is_some() && executor != definition.executor;
    let (executor, folder) = (definition.executor.clone().or(executor), folder.filter(|_| !abroad));
    let settings =
        Settings { executor, folder, shell, within: scope.persona.within.clone(), ..Settings::default() };
    Scope { conversation: None, turn: None, settings, ..scope.clone() }
}

fn first_line(error: impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
