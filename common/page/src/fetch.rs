//! Gets a URL through the address guard, and reads whatever kind of document it is.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use longarm_http::{Fault, Guard, HttpError, Reply, Service, Url};
use parking_lot::Mutex;

use crate::{Input, Page, ReadError, Reader, as_data, charset, html::one_line, is_pdf, plain_text};

const ACCEPT: &str = "text/html, application/xhtml+xml, text/markdown, text/plain;q=0.9, */*;q=0.8";
const LONGEST_URL: usize = 8192;
const LONGEST_QUOTE: usize = 500;
const LONGEST_MEDIA_TYPE: usize = 80;
const MAX_TEXT_BYTES: usize = 2 << 20;
const TOO_TANGLED: &str = "[The page could not be laid out within the limits, so this is all of its text.]";
/// Long pages are kept for a while, so that their parts come from one copy.
const KEPT_PAGES: usize = 8;
const KEPT_FOR: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{0}\n  Give a URL such as https://example.com/page.")]
    Url(String),
    #[error(transparent)]
    Http(#[from] HttpError),
    /// A status that is not success, with the start of the site's own account of it.
    #[error("{}\n{}", .error, as_data(.host, .said))]
    Answered { host: String, error: Box<HttpError>, said: String },
    #[error("Cannot read the page at {host}: {why}")]
    Unreadable { host: String, why: String },
}

/// One fetch. Its limits are named in errors as settings of `tools.web`.
pub struct Fetch {
    pub url: Url,
    pub guard: Guard,
    /// For the download, and again for reading the document.
    pub timeout: Duration,
    pub max_bytes: usize,
}

#[derive(Clone)]
pub struct Fetcher {
    reader: Reader,
    kept: Arc<Mutex<VecDeque<Kept>>>,
}

struct Kept {
    url: Url,
    since: Instant,
    page: Arc<Page>,
}

/// Reads a URL as people write it, with or without its scheme.
pub fn page_url(text: &str) -> Result<Url, FetchError> {
    let text = text.trim();
    let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.bytes().all(|it| it.is_ascii_alphabetic()) && !rest.starts_with(|it: char| it.is_ascii_digit())
    });
    let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    match url {
        _ if text.len() > LONGEST_URL => {
            Err(FetchError::Url(format!("a URL has at most {LONGEST_URL} bytes")))
        }
        _ if text.starts_with(['/', '.']) => Err(FetchError::Url("that is a path, not a URL".into())),
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(url) => Err(FetchError::Url(format!("only http and https can be fetched, not {}:", url.scheme()))),
        Err(error) => Err(FetchError::Url(format!("that is not a URL ({error})"))),
    }
}

impl Fetcher {
    pub fn new(reader: Reader) -> Self {
        Self { reader, kept: Arc::default() }
    }

    /// The page that `get` gives. A later part comes from the copy that the first was cut from.
    pub async fn keeping<E>(
        &self,
        url: &Url,
        part: usize,
        part_bytes: usize,
        get: impl Future<Output = Result<Page, E>>,
    ) -> Result<Arc<Page>, E> {
        let kept = || self.kept.lock();
        kept().retain(|kept| kept.since.elapsed() < KEPT_FOR && (part > 1 || kept.url != *url));
        let found = kept().iter().find(|kept| kept.url == *url).map(|kept| kept.page.clone());
        if let Some(page) = found {
            return Ok(page);
        }
        let mut page = get.await?;
        if page.text.len() > MAX_TEXT_BYTES {
            page.text = page.text[..page.text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
            page.cut = Some(format!("only its first {MAX_TEXT_BYTES} bytes of text are read"));
        }
        let page = Arc::new(page);
        if page.text.len() > part_bytes {
            let mut kept = kept();
            kept.truncate(KEPT_PAGES - 1);
            kept.push_front(Kept { url: url.clone(), since: Instant::now(), page: page.clone() });
        }
        Ok(page)
    }

    pub async fn fetch(&self, fetch: Fetch) -> Result<Page, FetchError> {
        let Fetch { url, guard, timeout, max_bytes } = fetch;
        let host = url.host_str().unwrap_or_default();
        let service = Service::new(format!("The site {host}"), "")
            .guarded(guard)
            .timeout(timeout)
            .timed_by("timeout")
            .max_bytes(max_bytes)
            .limited_by("tools.web.max_bytes");
        let reply = service.get(url.as_str()).header("accept", ACCEPT).truncating().exchange().await?;
        let reply = successful(reply, host)?;
        if reply.truncated && kind(&reply) == Kind::Pdf {
            return Err(service
                .error(Fault::TooLarge, format!("sent a PDF of more than {max_bytes} bytes"))
                .into());
        }
        let cut = reply.truncated.then(|| format!("`tools.web.max_bytes` stopped it at {max_bytes} bytes"));
        let page = self.read(reply, timeout).await.map_err(|error| FetchError::Unreadable {
            host: host.to_owned(),
            why: match error {
                ReadError::TimedOut => format!("reading it took more than {timeout:?}. Raise `timeout`."),
                error => error.to_string(),
            },
        })?;
        Ok(Page { cut: page.cut.or(cut), ..page })
    }

    async fn read(&self, reply: Reply, limit: Duration) -> Result<Page, ReadError> {
        let (kind, media_type) = (kind(&reply), reply.media_type());
        let content_type = reply.header("content-type").unwrap_or_default().to_owned();
        let Reply { mut url, body, .. } = reply;
        // Links are resolved against it, and must not repeat a password.
        url.set_password(None).and(url.set_username("")).ok();
        let page = Page { url: url.to_string(), ..Page::default() };
        match kind {
            Kind::Pdf => {
                let pdf =
                    self.reader.pdf(Input::Bytes(body), vec![1..=u32::MAX], MAX_TEXT_BYTES, limit).await?;
                let cut = pdf.stopped_at.map(|page| format!("reading stopped at page {page}"));
                Ok(Page { format: "pdf", text: pdf.text, cut, ..page })
            }
            Kind::Html => {
                let read = self.reader.html(body.clone(), url, content_type.clone(), MAX_TEXT_BYTES, limit);
                let (format, title, text) = match read.await {
                    Ok(article) => ("markdown", article.title, article.markdown),
                    Err(error @ ReadError::Start(_)) => return Err(error),
                    Err(_) => {
                        let text =
                            blocking(move || plain_text(&charset::decode(&body, &content_type))).await?;
                        ("text", String::new(), format!("{TOO_TANGLED}\n{text}"))
                    }
                };
                let text = Some(text).filter(|text| !text.is_empty());
                let text = text.unwrap_or_else(|| "[The page has no text. It may need a browser.]".into());
                Ok(Page { format, title, text, ..page })
            }
            Kind::Json | Kind::Text => {
                let text = blocking(move || charset::decode(&body, &content_type)).await?;
                Ok(Page { format: if kind == Kind::Json { "json" } else { "text" }, text, ..page })
            }
            Kind::Binary => Err(ReadError::Unreadable(format!(
                "it is a binary file ({}), not text. Download it with a command such as `curl -O`.",
                if is_media_type(&media_type) { &media_type } else { "of no stated type" }
            ))),
        }
    }
}

/// A failure's own words are a stranger's, so they are kept apart from the error and marked.
fn successful(mut reply: Reply, host: &str) -> Result<Reply, FetchError> {
    let said = match kind(&reply) {
        _ if reply.status.is_success() => return Ok(reply),
        Kind::Json | Kind::Text => &reply.body[..reply.body.len().min(LONGEST_QUOTE)],
        _ => &[],
    };
    let said = one_line(&charset::decode(said, reply.header("content-type").unwrap_or_default()));
    reply.body.clear();
    reply.success().map_err(|error| match said.is_empty() {
        true => error.into(),
        false => FetchError::Answered { host: host.into(), error: error.into(), said },
    })
}

fn is_media_type(text: &str) -> bool {
    (1..=LONGEST_MEDIA_TYPE).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_graphic())
}

async fn blocking(work: impl FnOnce() -> String + Send + 'static) -> Result<String, ReadError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ReadError::Unreadable(error.to_string()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Html,
    Pdf,
    Json,
    Text,
    Binary,
}

/// Servers mislabel files, so the bytes are believed where they are clear.
fn kind(reply: &Reply) -> Kind {
    let (media_type, start) = (reply.media_type(), &reply.body[..reply.body.len().min(1024)]);
    let is_wide = matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        || reply.header("content-type").is_some_and(|it| it.to_ascii_lowercase().contains("utf-16"));
    let is_binary = !is_wide && start.iter().any(|byte| matches!(byte, 0..=6 | 0x10..=0x19));
    let lower = start.trim_ascii_start().to_ascii_lowercase();
    let looks_html =
        ["<!doctype html", "<html", "<head", "<body"].iter().any(|it| lower.starts_with(it.as_bytes()));
    match media_type.split_once('/').unwrap_or_default() {
        _ if start.starts_with(b"%PDF-") => Kind::Pdf,
        (_, "pdf") if is_pdf(start) => Kind::Pdf,
        _ if is_binary => Kind::Binary,
        (_, "html" | "xhtml+xml") => Kind::Html,
        (_, subtype) if subtype == "json" || subtype.ends_with("+json") => Kind::Json,
        ("text", _) | (_, "svg+xml") => Kind::Text,
        ("image" | "audio" | "video" | "font", _) => Kind::Binary,
        _ if looks_html => Kind::Html,
        _ => Kind::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_may_lack_its_scheme_but_not_have_another() {
        for (given, meant) in [
            (" site.test/a?b=c:d ", "https://site.test/a?b=c:d"),
            ("nas:8080/a", "https://nas:8080/a"),
            ("HTTP://site.test", "http://site.test/"),
        ] {
            assert_eq!(page_url(given).unwrap().as_str(), meant);
        }
        for given in ["", "two words", "/etc/hosts", "file:///a", "ftp://site.test", "data:,a", "http://"] {
            assert!(page_url(given).is_err(), "{given}");
        }
    }
}
