//! The `tools.browser` settings.

use std::{
    num::{NonZeroU16, NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::environment::find_program;

const PROGRAMS: [&str; 4] = ["chromium", "google-chrome", "google-chrome-stable", "chromium-browser"];

/// The browser tools. `tools.web` says which hosts the browser may reach.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BrowserConfig {
    /// Whether this executor offers them.
    pub enabled: bool,
    /// The name or path of Chromium or Chrome. Absent: the first that is on the `PATH`.
    pub program: Option<String>,
    /// Seconds that a page has to load, or to answer.
    pub timeout: NonZeroU32,
    /// Seconds without a call after which a conversation's pages and cookies are dropped.
    pub idle_timeout: NonZeroU32,
    /// How many conversations may have pages open. The one that was used longest ago makes room.
    pub max_sessions: NonZeroUsize,
    /// The width of a page, in pixels.
    pub width: NonZeroU16,
    /// The height of a page, in pixels.
    pub height: NonZeroU16,
    /// The characters of a page's text in one part.
    pub part_characters: NonZeroU16,
    /// The links, buttons and fields in one part.
    pub part_controls: NonZeroU16,
}

impl Default for BrowserConfig {
    fn default() -> Self {
        let small = |number| NonZeroU16::new(number).unwrap_or(NonZeroU16::MIN);
        Self {
            enabled: true,
            program: None,
            timeout: small(30).into(),
            idle_timeout: small(600).into(),
            max_sessions: small(8).into(),
            width: small(1280),
            height: small(800),
            part_characters: small(8000),
            part_controls: small(80),
        }
    }
}

impl BrowserConfig {
    /// Blocks.
    pub(crate) fn find(&self, path: &str) -> Option<PathBuf> {
        match &self.program {
            Some(program) => find_program(path, program),
            None => PROGRAMS.iter().find_map(|name| find_program(path, name)),
        }
    }

    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs(self.timeout.get().into())
    }
}
