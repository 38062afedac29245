//! `read_pdf`. A PDF can make its parser panic, spin or swell, so that runs in a child with limits, which
//! gets the open file and nothing else.

use std::{
    fs::File,
    io::{self, Read},
    ops::RangeInclusive,
    process::{ExitCode, Stdio},
    time::Duration,
};

use longarm_proto::CallResult;
use longarm_toolspec::files::ReadPdf;
use pdf_extract::{Document, PlainTextOutput};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, FileTool, remark, shown, success};
use crate::files::{
    error::{FileError, IoContext, Result},
    text,
};

const REQUEST_VARIABLE: &str = "LONGARM_PDF_REQUEST";
const MAX_MEMORY_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Request {
    pages: Vec<RangeInclusive<u32>>,
    max_bytes: usize,
    seconds: u64,
}

#[derive(Serialize, Deserialize)]
struct Extract {
    text: String,
    page_count: usize,
    /// The page at which `max_bytes` was reached.
    stopped_at: Option<u32>,
}

impl FileTool for ReadPdf {
    fn run(self, call: &Call) -> Result<CallResult> {
        let pages = parse_pages(self.pages.as_deref().unwrap_or_default()).ok_or_else(|| {
            FileError::Invalid("`pages` must be like \"1-3,7\", with pages counted from 1.".into())
        })?;
        let place = call.workspace.locate(&self.path)?;
        let path = shown(place.path());
        let (file, _) = place.open()?;
        let start = text::sample(&file).doing("read", place.path())?;
        if memchr::memmem::find(&start[..start.len().min(1024)], b"%PDF-").is_none() {
            return Err(FileError::Invalid(format!("{path} is not a PDF file.")));
        }
        let request = Request { pages, max_bytes: call.config.max_read_bytes, seconds: call.config.timeout };
        let Extract { mut text, page_count, stopped_at } = tokio::runtime::Handle::current()
            .block_on(run_child(file, &request))
            .doing("start the reader of", place.path())?
            .map_err(|reason| FileError::Invalid(format!("Cannot read {path}: {reason}")))?;
        if let Some(page) = stopped_at {
            let limit = request.max_bytes;
            remark(
                &mut text,
                &format!("Stopped at page {page} by files.max_read_bytes ({limit}). Go on with `pages`."),
            );
        }
        success(text, json!({"path": path, "page_count": page_count, "truncated": stopped_at.is_some()}))
    }
}

fn parse_pages(pages: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let number =
        |text: &str, default| if text.trim().is_empty() { Some(default) } else { text.trim().parse().ok() };
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(number(first, 1)?..=number(last, u32::MAX)?)
            .filter(|range| *range.start() > 0 && !range.is_empty())
    };
    pages.trim_end_matches([',', ' ']).split(',').map(range).collect()
}

async fn run_child(file: File, request: &Request) -> io::Result<Result<Extract, String>> {
    let child = tokio::process::Command::from(crate::reexec::command("pdf-text"))
        .env_clear()
        .env(REQUEST_VARIABLE, serde_json::to_string(request)?)
        .stdin(file)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let Ok(output) =
        tokio::time::timeout(Duration::from_secs(request.seconds), child.wait_with_output()).await
    else {
        return Ok(Err(format!(
            "it took longer than files.timeout ({} s). Try fewer pages.",
            request.seconds
        )));
    };
    // The parser may print too, so the answer is the last line.
    let output = output?.stdout;
    let answer = output.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    Ok(serde_json::from_slice(answer)
        .unwrap_or_else(|_| Err("it is damaged, or needs too much memory.".into())))
}

/// The child: reads a PDF from standard input, and prints its text as JSON.
pub fn pdf_text_main() -> ExitCode {
    let request =
        std::env::var(REQUEST_VARIABLE).ok().and_then(|json| serde_json::from_str::<Request>(&json).ok());
    let Some(request) = request else { return ExitCode::from(2) };
    confine(request.seconds);
    match serde_json::to_string(&extract(&request)) {
        Ok(answer) => println!("\n{answer}"),
        Err(_) => return ExitCode::FAILURE,
    }
    ExitCode::SUCCESS
}

/// Lowering a limit only fails where it is lower already.
fn confine(seconds: u64) {
    let limits = [
        (Resource::Data, MAX_MEMORY_BYTES),
        (Resource::Cpu, seconds + 1),
        (Resource::Core, 0),
        (Resource::Nofile, 0),
    ];
    for (resource, limit) in limits {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) }).ok();
    }
}

fn extract(request: &Request) -> Result<Extract, String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    let mut document = Document::load_mem(&bytes).map_err(|error| format!("it is damaged ({error})."))?;
    if document.is_encrypted() && document.decrypt("").is_err() {
        return Err("it is locked with a password.".into());
    }
    let pages: Vec<u32> = document.get_pages().into_keys().collect();
    let mut extract = Extract { text: String::new(), page_count: pages.len(), stopped_at: None };
    for page in pages.into_iter().filter(|page| request.pages.iter().any(|range| range.contains(page))) {
        let text = page_text(&document, page);
        let text = match text.as_deref().map(str::trim) {
            None => "[This page cannot be read.]",
            Some("") => "[No text. The page may be a scan.]",
            Some(text) => text,
        };
        let is_over = extract.text.len() + text.len() > request.max_bytes;
        if !is_over || extract.text.is_empty() {
            let text = text::shorten(text, request.max_bytes);
            extract.text.push_str(&format!("--- Page {page} of {} ---\n{text}\n", extract.page_count));
        }
        if is_over {
            extract.stopped_at = Some(page);
            break;
        }
    }
    if extract.text.is_empty() {
        return Err(format!("it has only {}.", text::counted(extract.page_count, "page")));
    }
    Ok(extract)
}

fn page_text(document: &Document, page: u32) -> Option<String> {
    let read = || {
        let mut text = String::new();
        pdf_extract::output_doc_page(document, &mut PlainTextOutput::new(&mut text), page).ok()?;
        Some(text)
    };
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)).ok().flatten()
}
