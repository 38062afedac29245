//! `longarm exec`: runs one command on an executor as `ssh` would, and outlasts a dropped connection.

mod output;

use std::{
    io::{self, ErrorKind},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use bytes::BytesMut;
use longarm_api::wire::{CallResult, Exec, Frame};
use longarm_store::CallId;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use tokio::{
    sync::SetOnce,
    time::{sleep, timeout},
};
use uuid::Uuid;

use self::output::Output;
use crate::{
    client::{ApprovalArgs, Approver, Client, ClientError, Outage, STREAM_SILENCE},
    terminal::{self, Interrupts},
};

/// As `timeout` exits.
const TIMED_OUT: u8 = 124;
/// As a shell reports a program that wrote to a closed pipe.
const PIPE_CLOSED: u8 = 141;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// End the command after this long, and exit with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f64>,
    /// Run in this folder of the workspace
    #[arg(long, short = 'C', value_name = "FOLDER")]
    directory: Option<String>,
    /// Give the command this stored secret as a variable; can be repeated
    #[arg(long = "secret", value_name = "NAME", value_delimiter = ',')]
    secrets: Vec<String>,
    #[command(flatten)]
    approvals: ApprovalArgs,
    /// The words are joined into one bash line, as with ssh
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub struct Target {
    /// Run on this executor, pool, or label selector such as os=linux
    #[arg(long, value_name = "NAME|SELECTOR")]
    on: Option<String>,
    /// Run on every executor that matches
    #[arg(long)]
    all: bool,
}

impl Target {
    pub fn add_to(&self, arguments: &mut Map<String, Value>) {
        arguments.extend(self.on.as_ref().map(|on| ("executor".to_owned(), json!(on))));
        arguments.extend(self.all.then(|| ("all".to_owned(), json!(true))));
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let client = Client::connect().await?;
    let mut arguments = Map::from_iter([("command".to_owned(), json!(args.command.join(" ")))]);
    arguments.extend(args.timeout.map(|seconds| ("timeout".to_owned(), json!(seconds))));
    arguments.extend(args.directory.map(|folder| ("working_directory".to_owned(), json!(folder))));
    arguments.extend((!args.secrets.is_empty()).then(|| ("secrets".to_owned(), json!(args.secrets))));
    args.target.add_to(&mut arguments);

    let call = SetOnce::new();
    let mut run = Run {
        client: &client,
        key: Uuid::now_v7(),
        request: Exec { arguments, shell: client.shell()?, ..Exec::default() },
        call: &call,
        approver: Approver::new(&client, &args.approvals),
        output: Output::new(args.target.all),
        outage: Outage::default(),
    };
    let cancel = async || cancel_call(&client, *call.wait().await).await;
    let work = async {
        match run.until_finished().await {
            Ok(result) => Ok(ExitCode::from(report(&result))),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::CannotWrite(error)) => {
                cancel().await?;
                match error.kind() {
                    ErrorKind::BrokenPipe => Ok(ExitCode::from(PIPE_CLOSED)),
                    _ => Err(error).context("cannot write the command's output, so it was ended"),
                }
            }
        }
    };
    Ok(Interrupts::catch()?.guard(work, cancel()).await?.status())
}

pub async fn cancel_call(client: &Client, call: CallId) -> Result<()> {
    let path = format!("/v1/calls/{call}/cancel");
    loop {
        match client.post::<IgnoredAny>(&path, &json!({})).await {
            // A call's id is announced before the call is stored.
            Err(error) if error.status() == Some(404) => sleep(Duration::from_millis(50)).await,
            cancelled => return Ok(cancelled.map(drop)?),
        }
    }
}

struct Run<'a> {
    client: &'a Client,
    key: Uuid,
    /// Its offsets follow what has been written, so sending it again resumes.
    request: Exec,
    call: &'a SetOnce<CallId>,
    approver: Approver<'a>,
    output: Output,
    outage: Outage,
}

enum Stop {
    Failed(anyhow::Error),
    CannotWrite(io::Error),
}

impl Run<'_> {
    async fn until_finished(&mut self) -> Result<CallResult, Stop> {
        let mut last_notice = String::new();
        loop {
            match self.attempt().await.map_err(Stop::CannotWrite)? {
                Ok(Frame::Finished { result }) => {
                    self.output.finish().await.map_err(Stop::CannotWrite)?;
                    return Ok(result);
                }
                Ok(Frame::Approval { approval }) => {
                    self.approver.settle(approval.id).await.map_err(Stop::Failed)?
                }
                Ok(Frame::Notice { text }) if text != last_notice => {
                    terminal::note(&text);
                    last_notice = text;
                }
                Ok(_) => {}
                Err(error) => self.outage.wait(error).await.map_err(|error| Stop::Failed(error.into()))?,
            }
        }
    }

    /// Follows one connection, up to the frame that ends it.
    async fn attempt(&mut self) -> io::Result<Result<Frame, ClientError>> {
        let request = self.client.keyed("/v1/exec", self.key).json(&self.request);
        let mut frames = match self.client.open_stream(request).await {
            Ok(response) => Frames { client: self.client, response, buffer: BytesMut::new() },
            Err(error) => return Ok(Err(error)),
        };
        loop {
            match frames.next().await {
                Ok((Frame::Started { call_id }, _)) => drop(self.call.set(call_id)),
                Ok((Frame::Idle, _)) => self.outage = Outage::default(),
                Ok((Frame::Output { executor, stream, next_offset }, bytes)) => {
                    self.output.write(&executor, stream, bytes).await?;
                    self.request.offsets.insert(executor, next_offset);
                    self.outage = Outage::default();
                }
                Ok((Frame::Failed { problem }, _)) => {
                    return Ok(Err(ClientError::Refused { problem, retry_after: None }));
                }
                last => return Ok(last.map(|(frame, _)| frame)),
            }
        }
    }
}

struct Frames<'a> {
    client: &'a Client,
    response: reqwest::Response,
    buffer: BytesMut,
}

impl Frames<'_> {
    async fn next(&mut self) -> Result<(Frame, bytes::Bytes), ClientError> {
        loop {
            if let Some(frame) =
                Frame::decode(&mut self.buffer).map_err(|error| self.client.strange(error))?
            {
                return Ok(frame);
            }
            match timeout(STREAM_SILENCE, self.response.chunk()).await {
                Ok(Ok(Some(chunk))) => self.buffer.extend_from_slice(&chunk),
                Ok(Ok(None)) => return Err(self.client.lost(&io::Error::from(ErrorKind::UnexpectedEof))),
                Ok(Err(error)) => return Err(self.client.lost(&error)),
                Err(silence) => return Err(self.client.lost(&silence)),
            }
        }
    }
}

/// Says what the output did not, and gives the exit status: with many executors, the highest.
fn report(result: &CallResult) -> u8 {
    let Some(each) = result.data["results"].as_array() else {
        let (status, remark) = status(&result.text, &result.data);
        remark.into_iter().for_each(terminal::note);
        return status;
    };
    let report_one = |one: &Value| {
        let (status, remark) = status(one["text"].as_str().unwrap_or_default(), &one["data"]);
        if status != 0 {
            let remark = remark.unwrap_or_else(|| format!("exit status {status}"));
            terminal::note(format!("{}: {remark}", one["executor"].as_str().unwrap_or_default()));
        }
        status
    };
    each.iter().map(report_one).max().unwrap_or(1)
}

fn status(text: &str, data: &Value) -> (u8, Option<String>) {
    match data["exit_code"].as_i64() {
        _ if data["timed_out"] == true => {
            (TIMED_OUT, Some("error: the command timed out, and was ended".into()))
        }
        Some(code) => {
            (u8::try_from(code).unwrap_or(u8::MAX), data["hint"].as_str().map(|hint| format!("note: {hint}")))
        }
        None => (1, Some(format!("error: {text}"))),
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse::<f64>().ok();
    seconds
        .filter(|seconds| seconds.is_finite() && *seconds > 0.0)
        .ok_or("expected a number of seconds above 0")
}
