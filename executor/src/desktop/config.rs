//! The `tools.remote_session` settings.

use std::num::{NonZeroU16, NonZeroU32, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The desktop tools. Each conversation gets a virtual display, in its workspace's sandbox.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DesktopConfig {
    /// Whether this executor offers them.
    pub enabled: bool,
    /// A real X display, such as `:0`, for the owner's conversations to use instead. It is outside the sandbox.
    pub real_display: Option<String>,
    /// Command lines that start with each virtual display, such as `stterm`.
    pub programs: Vec<String>,
    /// Treat keys and clicks as shell commands that policy cannot read, unless a browser is all that could get them.
    pub judge_input: bool,
    /// The width of a virtual display, in pixels.
    pub width: NonZeroU16,
    /// The height of a virtual display, in pixels.
    pub height: NonZeroU16,
    /// Seconds without a call after which a desktop is stopped.
    pub idle_timeout: NonZeroU32,
    /// How many conversations may have a desktop. The one that was used longest ago makes room.
    pub max_sessions: NonZeroUsize,
}

impl Default for DesktopConfig {
    fn default() -> Self {
        let small = |number| NonZeroU16::new(number).unwrap_or(NonZeroU16::MIN);
        Self {
            enabled: true,
            real_display: None,
            programs: Vec::new(),
            judge_input: true,
            width: small(1280),
            height: small(800),
            idle_timeout: small(1800).into(),
            max_sessions: small(4).into(),
        }
    }
}
