//! Whom a call is made for, and what they were granted.

use std::collections::BTreeMap;

use longarm_store::{ConversationId, TurnId};
use longarm_toolspec::Spec;
use serde::{Deserialize, Serialize};

/// A conversation's choices, fixed when it is created.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// A name or a label selector.
    pub executor: Option<String>,
    pub folder: Option<String>,
    pub model: Option<String>,
    /// The tool families granted. `None` grants all.
    pub groups: Option<Vec<String>>,
    pub shell: Option<Shell>,
}

/// Where the owner's CLI was run, which counts on a local executor only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shell {
    pub folder: String,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub conversation: Option<ConversationId>,
    /// `None` for a direct call.
    pub turn: Option<TurnId>,
    pub settings: Settings,
}

/// The family that every scope has, and that cannot be switched off.
pub(crate) const FLOW: &str = "flow";

impl Scope {
    pub(crate) fn grants(&self, spec: &Spec) -> bool {
        let named = |groups: &Vec<String>| groups.iter().any(|group| group == spec.family || group == "*");
        spec.family == FLOW || self.settings.groups.as_ref().is_none_or(named)
    }
}
