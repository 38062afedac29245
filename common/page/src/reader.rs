//! Parses other people's documents in a child with limits, which gets the document and nothing else.

use std::{
    fs::File,
    io::{self, Read},
    ops::RangeInclusive,
    process::{Command, ExitCode, Stdio},
    sync::Arc,
    time::Duration,
};

use longarm_http::Url;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{io::AsyncWriteExt, sync::Semaphore};

use crate::{
    charset,
    html::{self, Article},
    limits::confine,
    pdf::{self, PdfText},
};

const REQUEST_VARIABLE: &str = "LONGARM_READER_REQUEST";

/// Bounds the memory of all of a process's readers together.
static RUNNING: Semaphore = Semaphore::const_new(4);

#[derive(Clone)]
pub struct Reader(Arc<dyn Fn() -> Command + Send + Sync>);

pub enum Input {
    File(File),
    Bytes(Vec<u8>),
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("its reader cannot be started: {0}.")]
    Start(#[from] io::Error),
    #[error("reading it took too long.")]
    TimedOut,
    #[error("{0}")]
    Unreadable(String),
}

#[derive(Serialize, Deserialize)]
enum Job {
    Pdf { pages: Vec<RangeInclusive<u32>>, max_bytes: usize },
    Html { url: Url, content_type: String, max_bytes: usize },
}

impl Reader {
    /// `command` starts a program that calls [`reader_main`].
    pub fn new(command: impl Fn() -> Command + Send + Sync + 'static) -> Self {
        Self(Arc::new(command))
    }

    pub async fn pdf(
        &self,
        input: Input,
        pages: Vec<RangeInclusive<u32>>,
        max_bytes: usize,
        limit: Duration,
    ) -> Result<PdfText, ReadError> {
        self.run(input, Job::Pdf { pages, max_bytes }, limit).await
    }

    pub(crate) async fn html(
        &self,
        bytes: Vec<u8>,
        url: Url,
        content_type: String,
        max_bytes: usize,
        limit: Duration,
    ) -> Result<Article, ReadError> {
        self.run(Input::Bytes(bytes), Job::Html { url, content_type, max_bytes }, limit).await
    }

    async fn run<T: DeserializeOwned>(
        &self,
        input: Input,
        job: Job,
        limit: Duration,
    ) -> Result<T, ReadError> {
        let _turn = RUNNING.acquire().await;
        let (stdin, bytes) = match input {
            Input::File(file) => (file.into(), Vec::new()),
            Input::Bytes(bytes) => (Stdio::piped(), bytes),
        };
        let mut child = tokio::process::Command::from((self.0)())
            .env_clear()
            .env(REQUEST_VARIABLE, serde_json::to_string(&(job, limit.as_secs())).map_err(io::Error::from)?)
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let output = async {
            if let Some(mut pipe) = child.stdin.take() {
                // A child that died shows in its missing answer.
                pipe.write_all(&bytes).await.ok();
            }
            child.wait_with_output().await
        };
        let output = tokio::time::timeout(limit, output).await.map_err(|_| ReadError::TimedOut)??.stdout;
        // The parser may print too, so the answer is the last line.
        let answer = output.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        serde_json::from_slice(answer)
            .unwrap_or_else(|_| Err("it is damaged, or needs too much memory.".into()))
            .map_err(ReadError::Unreadable)
    }
}

/// The child: reads a document from standard input, and prints its text as JSON.
pub fn reader_main() -> ExitCode {
    let request = std::env::var(REQUEST_VARIABLE).ok().and_then(|json| serde_json::from_str(&json).ok());
    let Some((job, seconds)) = request else { return ExitCode::from(2) };
    confine(seconds);
    let mut bytes = Vec::new();
    if io::stdin().read_to_end(&mut bytes).is_err() {
        return ExitCode::FAILURE;
    }
    let answer = match job {
        Job::Pdf { pages, max_bytes } => serde_json::to_string(&pdf::extract(&bytes, &pages, max_bytes)),
        Job::Html { url, content_type, max_bytes } => {
            let article = html::article(&charset::decode(&bytes, &content_type), &url).within(max_bytes);
            serde_json::to_string(&Ok::<_, String>(article))
        }
    };
    answer.map_or(ExitCode::FAILURE, |answer| {
        println!("\n{answer}");
        ExitCode::SUCCESS
    })
}
