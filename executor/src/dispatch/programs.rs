//! The `Programs` gRPC service: an MCP server, judged by policy, in the sandbox, for as long as its stream lasts.

use std::{path::PathBuf, sync::Arc};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use longarm_proto::{CallContext, ProgramInput, ProgramOutput, ProgramStart, programs_server::Programs};
use tokio::io::AsyncWriteExt;
use tokio_util::{io::ReaderStream, task::AbortOnDropHandle};
use tonic::{Request, Response, Status, Streaming};

use super::Dispatcher;
use crate::{
    calls::blocking,
    environment::is_variable_name,
    policy::{Mode, Place, Verdict, changes_code},
    reexec,
    runner::{Program, Tethered},
};

const CHUNK_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub struct ProgramService {
    dispatcher: Arc<Dispatcher>,
}

impl ProgramService {
    pub fn new(dispatcher: Arc<Dispatcher>) -> Self {
        Self { dispatcher }
    }

    async fn start(&self, start: ProgramStart) -> Result<Tethered, Status> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let (start, directory) = blocking(move || Ok(dispatcher.judge_program(&start).map(|it| (start, it))))
            .await?
            .map_err(Status::permission_denied)?;
        let Dispatcher { sandbox, config, environment, .. } = &*self.dispatcher;
        // The sandbox opens the folders that its variables name, so it sees only the owner's.
        let cell = sandbox.prepare(&directory, config.read_only, environment.variables()).await;
        let cell = cell.map_err(|error| Status::failed_precondition(error.to_string()))?;
        let ProgramStart { program, args, env, .. } = start;
        let env = environment.variables().clone().into_iter().chain(env).collect();
        let program = Program { sandbox: cell.entry().clone(), program, args, directory, env };
        Ok(Tethered::start(reexec::command("tether"), program, &cell).await?)
    }
}

#[tonic::async_trait]
impl Programs for ProgramService {
    type AttachStream = BoxStream<'static, Result<ProgramOutput, Status>>;

    async fn attach(
        &self,
        request: Request<Streaming<ProgramInput>>,
    ) -> Result<Response<Self::AttachStream>, Status> {
        let mut input = request.into_inner();
        let start = input.message().await?.and_then(|first| first.start);
        let start = start.ok_or_else(|| Status::invalid_argument("the first message must name a program"))?;
        let Dispatcher { programs, config, .. } = &*self.dispatcher;
        if programs.len() >= config.shell.max_background {
            return Err(Status::resource_exhausted(
                "it runs as many MCP servers as `shell.max_background` allows",
            ));
        }
        let (place, outlawed) =
            (programs.token(), until_outlawed(Arc::clone(&self.dispatcher), start.clone()));
        let Tethered { mut stdin, stdout, stderr, lifeline } = self.start(start).await?;
        let feeder = AbortOnDropHandle::new(tokio::spawn(async move {
            let _held = (lifeline, place);
            let feed = async {
                while let Ok(Some(message)) = input.message().await {
                    // A program that has closed its input may still have something to say.
                    stdin.write_all(&message.stdin).await.ok();
                }
            };
            tokio::select! { () = feed => {}, () = outlawed => {} }
        }));
        let stdout = ReaderStream::with_capacity(stdout, CHUNK_BYTES)
            .map_ok(|stdout| ProgramOutput { stdout, ..ProgramOutput::default() });
        let stderr =
            ReaderStream::new(stderr).map_ok(|stderr| ProgramOutput { stderr, ..ProgramOutput::default() });
        let output = stream::select(stdout, stderr).map_err(move |error| {
            let _owned_by_the_stream = &feeder;
            Status::from(error)
        });
        Ok(Response::new(output.boxed()))
    }
}

/// A program serves many calls, so it must not outlast the settings that let it start as it did.
async fn until_outlawed(mut dispatcher: Arc<Dispatcher>, start: ProgramStart) {
    let (began_under, start) = (Arc::clone(&dispatcher.config), Arc::new(start));
    while dispatcher.config.confinement() == began_under.confinement() {
        let next = Arc::clone(dispatcher.successor.wait().await);
        dispatcher = Arc::clone(&next);
        let start = Arc::clone(&start);
        if !matches!(blocking(move || Ok(next.judge_program(&start))).await, Ok(Ok(_))) {
            break;
        }
    }
    tracing::info!(
        "ending the MCP server {:?}, which the new settings would not have started so",
        start.program
    );
}

impl Dispatcher {
    /// The workspace of a program that may run. There is no call to approve, so *ask* refuses it. Blocks.
    fn judge_program(&self, start: &ProgramStart) -> Result<PathBuf, String> {
        let tools = &self.config.tools;
        if !tools.mcp.enabled || !tools.shell.enabled {
            let family = if tools.mcp.enabled { "shell" } else { "mcp" };
            return Err(format!("its owner has switched that off (`tools.{family}.enabled`)"));
        }
        let is_strict = self.config.shell.mode == Mode::Allowlist;
        if let Some(name) =
            start.env.keys().find(|name| !is_variable_name(name) || is_strict && changes_code(name))
        {
            return Err(format!(
                "its policy does not let a coordinator set {name:?}\n  Its owner can set that under `shell.env`."
            ));
        }
        let context = CallContext { folder: start.folder.clone(), ..CallContext::default() };
        let root = self.open_workspace(&context)?.root().to_owned();
        let words: Vec<_> = [&start.program].into_iter().chain(&start.args).map(String::as_str).collect();
        let place = Place { workspace: &root, directory: &root, scratch: self.sandbox.open_to_writes() };
        match self.policy.judge_words(&words, &place) {
            Verdict::Allow => Ok(root),
            Verdict::Ask { reason, .. } => Err(format!(
                "its policy does not allow it: {reason}\n  Its owner can allow it in executor.yaml."
            )),
            Verdict::Deny { reason } => Err(format!("its policy denies it: {reason}")),
        }
    }
}
