//! The web console's files, which are part of the binary. The console itself uses only the other routes.

use std::sync::OnceLock;

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use longarm_store::derived_id;

use crate::{error::ApiError, extract::Path, table::Routes};

/// With Trusted Types required and no policy allowed, no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    media-src blob:; connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
/// For the frame that shows a model's HTML. It has no origin, and so no token, and can load nothing.
const FRAME_POLICY: &str = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data: blob:; font-src data:; media-src data: blob:; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'self'";

macro_rules! files {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../../console/site/", $name)))),+] };
}

const FILES: &[(&str, &str)] = files![
    "api.js" "chat/call.js" "chat/composer.js" "chat/diff.js" "chat/events.js" "chat/page.js"
    "chat/prompts.js" "chat/sent.js" "chat/timeline.js" "chat/turn.js" "chat/undo.js" "chat/unread.js"
    "chat/welcome.js" "css/base.css" "css/chat.css" "css/pages.css" "css/shell.css" "frame.html" "icon.svg"
    "index.html" "main.js" "pages/approvals.js" "pages/audit.js" "pages/automations.js" "pages/executor.js"
    "pages/fleet.js" "pages/invite.js" "pages/memory.js" "pages/remembered.js" "pages/search.js"
    "pages/tools.js" "pages/usage.js" "pages/workspace.js" "session.js" "shell.js" "ui/blocks.js"
    "ui/dialog.js" "ui/dom.js" "ui/figures.js" "ui/files.js" "ui/format.js" "ui/icons.js" "ui/inline.js"
    "ui/markdown.js" "ui/poll.js"
];

/// Each file's `ETag`, from its first request on.
static TAGS: [OnceLock<String>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

pub(super) fn routes() -> Routes {
    Routes::new("Console")
        .get("/", "Open the web console", index)
        .page()
        .gives("text/html")
        .get("/console/{*path}", "Read one of the console's files", file)
        .page()
        .gives("*/*")
        .answers(StatusCode::NOT_MODIFIED)
}

async fn index(headers: HeaderMap) -> Result<Response, ApiError> {
    file(Path("index.html".into()), headers).await
}

async fn file(Path(path): Path<String>, headers: HeaderMap) -> Result<Response, ApiError> {
    let found = FILES.iter().zip(&TAGS).find(|((name, _), _)| *name == path);
    let (&(name, text), tag) =
        found.ok_or_else(|| ApiError::missing("file of the console", format!("{path:?}")))?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let tag = tag.get_or_init(|| format!("\"{}\"", derived_id(&[text]))).as_str();
    let is_cached = headers.get(header::IF_NONE_MATCH).is_some_and(|given| *given == *tag);
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, if name == "frame.html" { FRAME_POLICY } else { POLICY }),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_DNS_PREFETCH_CONTROL, "off"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, tag),
    ];
    Ok(match is_cached {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, text).into_response(),
    })
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, path::PathBuf};

    #[test]
    fn the_composer_knows_the_commands_that_the_api_runs() {
        let names = Vec::from_iter(longarm_channels::Command::names()).join("|");
        assert!(include_str!("../../console/site/chat/composer.js").contains(&format!("(help|{names})")));
    }

    #[test]
    fn every_file_of_the_site_is_embedded() {
        let site = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("console/site");
        let (mut pending, mut found) = (vec![site.clone()], BTreeSet::new());
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => drop(found.insert(path)),
            }
        }
        assert_eq!(found, super::FILES.iter().map(|(name, _)| site.join(name)).collect());
    }
}
