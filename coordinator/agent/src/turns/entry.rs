//! What the journal holds. This is a stored format: variants and fields are only ever added.

use std::collections::BTreeMap;

use longarm_models::{Image, Message, Reply, ToolDeclaration};
use longarm_store::{CallId, MessageId, Role, TurnStatus};
use longarm_toolspec::Arguments;
use serde::{Deserialize, Serialize};

use crate::{Approval, Output, Question, Request};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Message {
        id: MessageId,
        role: Role,
        text: String,
    },
    /// Written together with a `CallStarted` for each call in it.
    Reply(Reply),
    CallStarted {
        call: CallId,
        /// Its place among the reply's calls. `None` for a user's own `!` command.
        index: Option<usize>,
        tool: String,
        summary: String,
        request: Request,
    },
    ApprovalAsked(Approval),
    CallFinished {
        call: CallId,
        tool: String,
        output: Output,
        millis: u64,
        /// How many bytes of its text the model is shown, if not all.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        shown: Option<usize>,
    },
    /// A call waits for the user's next message.
    Asked {
        call: CallId,
        question: Question,
    },
    /// A call waits for the API's caller to carry it out.
    Handed {
        call: CallId,
        tool: String,
        arguments: Arguments,
    },
    /// The images that came with the message before it.
    Shown(Vec<Image>),
    /// Part of a history that the API's caller brought along. It belongs to no turn.
    Imported(Message),
    /// The prompt's sections that changed, and the tools to declare if those did.
    Briefed {
        sections: BTreeMap<String, String>,
        core: Option<Vec<String>>,
        /// The declarations of those in `core` that are not built in, and so may change or go.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        declared: Vec<ToolDeclaration>,
    },
    /// Follows the result that directed it.
    Said(String),
    Steer(Steer),
    Compacted(Compacted),
    /// Holds the reason.
    NotCompacted(String),
    Notice(String),
    TurnEnded {
        status: TurnStatus,
        text: Option<String>,
        error: Option<String>,
    },
}

/// The loop's own word to the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steer {
    /// The last reply only promised work.
    Gate,
    /// The reflex profile could not answer.
    HandOver,
    /// A limit was hit, so the next reply is the turn's last.
    Stop(String),
}

/// Stands in the prompt for everything before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compacted {
    /// The user's own words.
    pub instructions: Vec<String>,
    pub summary: String,
    pub recent: Vec<String>,
    /// The model's window in tokens, where an overflow showed it to be less than was thought.
    pub window: Option<usize>,
}
