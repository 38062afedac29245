//! Takes a call to its tool: through the owner's switches and policy, and through the ledger if it has effects.

mod command;
mod programs;
mod screens;
mod web;

use std::{io, path::Path, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use longarm_proto::{CallContext, CallResult, JudgeReply, NeedsApproval, RunRequest};
use longarm_toolspec::{
    Effect, Spec, ToolArgs, executor_tools, processes, screens::includes as is_screen_tool,
};
use tokio::sync::SetOnce;
use tokio_util::task::TaskTracker;

use crate::{
    browser::Browser,
    calls::{Admission, Calls, Ticket, Work, blocking, report},
    config::ExecutorConfig,
    desktop::Desktop,
    environment::{Environment, Variables, find_program},
    files::{self, Access, Files, Workspace},
    platform::HAS_SCREENS,
    policy::Policy,
    processes::{background::Processes, needed_programs, system},
    sandbox::{Isolation, Sandbox},
    skills::{Cache, Machine},
    workspaces::Folders,
};
use command::Draft;
pub use programs::ProgramService;

/// Everything that stands between a request and its effect, under one version of the settings.
pub struct Dispatcher {
    pub config: Arc<ExecutorConfig>,
    pub folders: Folders,
    pub environment: Environment,
    pub policy: Policy,
    pub sandbox: Sandbox,
    pub files: Files,
    pub skills: Cache,
    pub calls: Arc<Calls>,
    pub fetcher: longarm_page::Fetcher,
    pub browser: Arc<Browser>,
    pub desktop: Arc<Desktop>,
    /// Counts the MCP servers that run here.
    pub programs: TaskTracker,
    /// The one that took its place when the settings changed.
    pub successor: SetOnce<Arc<Self>>,
}

pub enum Dispatched {
    /// A read, which is not recorded.
    Read(CallResult),
    NeedsApproval(NeedsApproval),
    Keyed(Admission),
}

/// What can be decided about a call without any effect.
enum Plan {
    Done(Dispatched),
    FileRead(Workspace),
    Read(BoxFuture<'static, CallResult>),
    Work(Work),
    Command(Box<Draft>),
}

enum Begun {
    Done(Dispatched),
    Reading(BoxFuture<'static, CallResult>),
    Preparing(BoxFuture<'static, Work>),
}

impl Dispatcher {
    pub async fn dispatch(self: &Arc<Self>, ticket: Ticket, request: RunRequest) -> io::Result<Dispatched> {
        let (this, request) = (Arc::clone(self), Arc::new(request));
        let bound = ticket.clone();
        match blocking(move || this.begin(bound, request)).await? {
            Begun::Done(dispatched) => Ok(dispatched),
            Begun::Reading(reading) => Ok(Dispatched::Read(reading.await)),
            Begun::Preparing(work) => {
                let (calls, work) = (Arc::clone(&self.calls), work.await);
                blocking(move || calls.admit(ticket, work)).await.map(Dispatched::Keyed)
            }
        }
    }

    /// Takes a call as far as it goes with no wait. Most commands find their sandbox and snapshot ready, and
    /// start from here, which saves going back and forth between threads. Blocks.
    fn begin(self: Arc<Self>, ticket: Ticket, request: Arc<RunRequest>) -> io::Result<Begun> {
        let calls = Arc::clone(&self.calls);
        let work = match self.plan(&ticket, &request)? {
            Plan::Done(dispatched) => return Ok(Begun::Done(dispatched)),
            Plan::FileRead(workspace) => {
                return Ok(Begun::Reading(async move { self.call_files(workspace, &request).await }.boxed()));
            }
            Plan::Read(reading) => return Ok(Begun::Reading(reading)),
            Plan::Work(work) => work,
            Plan::Command(draft) => {
                let mut work =
                    async move { self.confine(*draft, &request).await.unwrap_or_else(refusal) }.boxed();
                let Some(work) = (&mut work).now_or_never() else { return Ok(Begun::Preparing(work)) };
                work
            }
        };
        Ok(Begun::Done(Dispatched::Keyed(calls.admit(ticket, work)?)))
    }

    fn plan(self: &Arc<Self>, ticket: &Ticket, request: &Arc<RunRequest>) -> io::Result<Plan> {
        if let Some(plan) = self.plan_web(ticket, request)? {
            return Ok(plan);
        }
        let spec = executor_tools().map(|tool| &tool.spec).find(|spec| spec.name == request.tool);
        if let Some(spec) =
            spec.filter(|spec| spec.effect == Effect::Read && !processes::starts_command(spec.name))
        {
            if is_screen_tool(spec) {
                return Ok(self.plan_screen(spec, request));
            }
            let refused = |text| Plan::Done(Dispatched::Read(report::failure(text)));
            return Ok(self.plan_read(spec, context(request)).unwrap_or_else(refused));
        }
        // A repeat gets the first run's answer, whatever has changed since.
        if let Some(admission) = self.calls.recall(ticket)? {
            return Ok(Plan::Done(Dispatched::Keyed(admission)));
        }
        let unknown = || format!("This executor has no tool {:?}. It may need an upgrade.", request.tool);
        let plan = spec.ok_or_else(unknown).and_then(|spec| self.plan_keyed(spec, ticket, request));
        Ok(plan.unwrap_or_else(|text| Plan::Work(refusal(text))))
    }

    /// Plans a command, and drops the plan. Blocks.
    pub fn judge(self: &Arc<Self>, request: &Arc<RunRequest>) -> JudgeReply {
        let spec = executor_tools().map(|tool| &tool.spec).find(|spec| spec.name == request.tool);
        let spec = spec.filter(|spec| processes::starts_command(spec.name));
        let spec = spec.ok_or_else(|| format!("{:?} is not a tool that starts a command.", request.tool));
        match spec.and_then(|spec| self.check_enabled(spec).and_then(|()| self.plan_command(spec, request))) {
            Ok(Plan::Done(Dispatched::NeedsApproval(question))) => {
                JudgeReply { needs_approval: Some(question), ..JudgeReply::default() }
            }
            Ok(_) => JudgeReply::default(),
            Err(refusal) => JudgeReply { refusal, ..JudgeReply::default() },
        }
    }

    fn plan_read(&self, spec: &Spec, context: &CallContext) -> Result<Plan, String> {
        self.check_enabled(spec)?;
        let workspace = self.open_workspace(context)?;
        if spec.name != processes::GetSystemInfo::SPEC.name {
            return Ok(Plan::FileRead(workspace));
        }
        let info = system::describe(workspace.root(), path(&self.variables(context)), self.sandbox.level());
        Ok(Plan::Done(Dispatched::Read(info)))
    }

    fn plan_keyed(
        self: &Arc<Self>,
        spec: &Spec,
        ticket: &Ticket,
        request: &Arc<RunRequest>,
    ) -> Result<Plan, String> {
        self.check_enabled(spec)?;
        if processes::starts_command(spec.name) {
            return self.plan_command(spec, request);
        }
        if is_screen_tool(spec) {
            return Ok(self.plan_screen(spec, request));
        }
        let (this, request, id) = (Arc::clone(self), Arc::clone(request), ticket.id);
        let task = if Processes::TOOLS.contains(&spec.name) {
            let processes = Processes {
                calls: Arc::clone(&self.calls),
                conversation: ticket.conversation.clone(),
                user: ticket.user.clone(),
            };
            async move { processes.call(id, &request.tool, &request.arguments_json).await }
                .map(|result| result.unwrap_or_else(report::failure))
                .boxed()
        } else {
            let workspace = self.open_workspace(context(&request))?;
            async move { this.call_files(workspace, &request).await }.boxed()
        };
        Ok(Plan::Work(Work::Task(task)))
    }

    async fn call_files(&self, workspace: Workspace, request: &RunRequest) -> CallResult {
        self.files.call(workspace, context(request), &request.tool, &request.arguments_json).await
    }

    fn check_enabled(&self, Spec { name, family, .. }: &Spec) -> Result<(), String> {
        if self.config.tools.is_enabled(family) {
            return Ok(());
        }
        Err(format!("{name} is switched off on this executor by its owner (`tools.{family}.enabled`)."))
    }

    /// The tools that are switched on, each with the program that it lacks, if any. Blocks.
    pub fn enabled_tools(&self) -> Vec<(&'static str, Option<&'static str>)> {
        // Each of the owner's shells brings its own PATH, and so does a container's image.
        let is_found = |name: &&str| {
            self.folders.follows_owner()
                || self.config.isolation == Isolation::Container
                || find_program(self.environment.path(), name).is_some()
        };
        let lacks =
            |needed: &[&'static str]| needed.first().copied().filter(|_| !needed.iter().any(is_found));
        let enabled = executor_tools().filter(|tool| self.config.tools.is_enabled(tool.spec.family));
        let offered = enabled.map(|tool| &tool.spec).filter_map(|spec| match is_screen_tool(spec) {
            true if self.config.isolation == Isolation::Container || !HAS_SCREENS => None,
            true => Some((spec.name, self.screen_lacks(spec))),
            false => Some((spec.name, lacks(needed_programs(spec)))),
        });
        offered.collect()
    }

    /// Blocks.
    pub fn open_workspace(&self, context: &CallContext) -> Result<Workspace, String> {
        let is_hidden = |folder: &Path| self.sandbox.hidden(self.folders.default_folder()).covers(folder);
        let root = self.folders.choose(context, is_hidden).map_err(|error| error.to_string())?;
        let access = Access { hidden: self.sandbox.hidden(&root), read_only: self.config.read_only };
        let workspace = Workspace::open(&root, access).map_err(|error| error.to_string())?;
        let shelf = self.sandbox.shelf(workspace.root());
        Ok(workspace.with_shelf(shelf))
    }

    pub fn machine<'a>(&self, env: &'a Variables) -> Machine<'a> {
        Machine { env, in_container: self.config.isolation == Isolation::Container }
    }

    pub fn variables(&self, context: &CallContext) -> Variables {
        if self.folders.follows_owner() {
            self.environment.with_toolchain(&context.env)
        } else {
            self.environment.variables().clone()
        }
    }
}

impl files::Workspaces for Dispatcher {
    fn open(&self, context: &CallContext) -> Result<Workspace, String> {
        self.open_workspace(context)
    }

    fn allows_transfers(&self) -> bool {
        self.config.tools.files.enabled
    }

    fn private_folder(&self, conversation: &str) -> Result<std::path::PathBuf, String> {
        self.folders.private_folder(conversation).map_err(|error| error.to_string())
    }

    fn in_use(&self, conversation: &str) -> bool {
        self.calls.is_working_for(conversation)
    }

    fn discard<'a>(&'a self, folder: &'a Path) -> BoxFuture<'a, ()> {
        self.sandbox.discard(folder).boxed()
    }
}

fn context(request: &RunRequest) -> &CallContext {
    static DIRECT: CallContext = CallContext {
        conversation: String::new(),
        turn: String::new(),
        folder: String::new(),
        env: Variables::new(),
        user: String::new(),
    };
    request.context.as_ref().unwrap_or(&DIRECT)
}

fn path(variables: &Variables) -> &str {
    variables.get("PATH").map_or("", String::as_str)
}

fn refusal(text: String) -> Work {
    Work::Refusal(report::failure(text))
}
