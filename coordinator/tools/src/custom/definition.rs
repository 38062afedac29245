//! A custom tool as its owner writes it, in the configuration or through the API.

use std::{collections::BTreeMap, num::NonZeroU32};

use longarm_config::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MAX_GROUP_BYTES: usize = 64;

/// A tool of the owner's own. With none of `command`, `http` and `use`, the API's caller carries it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CustomDef {
    /// What it does, as the model is told. With `use`, absent: the function's own.
    pub description: String,
    /// The JSON Schema of its arguments. Absent: with `use`, the function's own, and else any arguments.
    #[serde(alias = "parameters")]
    pub input_schema: Option<Map<String, Value>>,
    /// A name by which grants take it in, besides its own and `custom`. It may be a group that exists.
    pub group: Option<String>,
    /// The project that it belongs to. It is then seen only there and in the projects below.
    pub project: Option<String>,
    /// Puts its schema in every request.
    pub core: bool,
    /// It changes nothing, so guests may call it, and its HTTP request may be repeated.
    pub read_only: bool,
    /// A bash command on an executor, which gets the arguments as JSON on standard input.
    pub command: Option<String>,
    /// A request that the coordinator sends.
    pub http: Option<HttpDef>,
    /// A Python function, a LangChain tool or a factory of one, as `module.path:name`. It runs on an executor.
    #[serde(rename = "use")]
    pub python_object: Option<String>,
    /// With `use`: the keyword arguments of a factory. Giving any, or `{}`, says that it is one.
    pub with: Option<Map<String, Value>>,
    /// With `use`: the interpreter. Absent: the working directory's `.venv`, or else `python3`.
    pub python: Option<String>,
    /// With `use`: folders on the executor to import from, besides the working directory.
    pub python_path: Vec<String>,
    /// With `command` or `use`: a name or a label selector. Absent: the conversation's executor.
    pub executor: Option<String>,
    /// With `command` or `use`: a folder in the workspace to run in.
    pub working_directory: Option<String>,
    /// With `command` or `use`: names of stored secrets to set as variables.
    pub secrets: Vec<String>,
    /// Seconds that a call may take. Absent: 60, or `calls.caller_timeout` for the caller's.
    pub timeout: Option<NonZeroU32>,
}

/// An HTTP request.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HttpDef {
    /// After the host, `{NAME}` stands for an argument. The other arguments are the JSON body, or with GET and DELETE the query.
    pub url: String,
    /// The request's method.
    pub method: HttpMethod,
    /// In a value, `{secret:NAME}` stands for a stored secret.
    pub headers: BTreeMap<String, Secret>,
    /// Added to the URL's query, and read as `headers` are.
    pub query: BTreeMap<String, Secret>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum HttpMethod {
    Get,
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

impl CustomDef {
    /// `command`, `http`, `python` or `caller`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self { command: Some(_), .. } => "command",
            Self { http: Some(_), .. } => "http",
            Self { python_object: Some(_), .. } => "python",
            _ => "caller",
        }
    }

    /// As JSON with the values of its headers and query, which serialising it hides.
    pub fn exposed(&self) -> Value {
        let mut json = json!(self);
        for (key, values) in
            self.http.iter().flat_map(|http| [("headers", &http.headers), ("query", &http.query)])
        {
            json["http"][key] = values.iter().map(|(name, value)| (name.as_str(), value.expose())).collect();
        }
        json
    }

    pub(super) fn seconds(&self) -> u32 {
        self.timeout.map_or(60, NonZeroU32::get)
    }

    /// A key that would be ignored is a mistake.
    pub fn check(&self) -> Result<(), String> {
        let (command, python) = (self.command.is_some(), self.python_object.is_some());
        let plain_group = |group: &String| {
            (1..=MAX_GROUP_BYTES).contains(&group.len())
                && group.chars().all(|letter| letter.is_alphanumeric() || "-_:".contains(letter))
        };
        let placed = self.executor.is_some() || self.working_directory.is_some() || !self.secrets.is_empty();
        let mistakes = [
            (
                u8::from(command) + u8::from(python) + u8::from(self.http.is_some()) > 1,
                "give only one of `command`, `http` and `use`",
            ),
            (
                !python && self.description.trim().is_empty(),
                "it needs a `description`, by which the model chooses it",
            ),
            (
                !self.group.iter().all(plain_group),
                "a group's name has up to 64 bytes of letters, digits, -, _ and :",
            ),
            (self.command.as_ref().is_some_and(|it| it.trim().is_empty()), "`command` is empty"),
            (
                !self.python_object.as_deref().is_none_or(is_python_object),
                "`use` is written `module.path:name`",
            ),
            (
                !python && (self.with.is_some() || self.python.is_some() || !self.python_path.is_empty()),
                "`with`, `python` and `python_path` go only with `use`",
            ),
            (
                !python && !command && placed,
                "`executor`, `working_directory` and `secrets` go only with `command` or `use`",
            ),
            (
                self.executor
                    .as_ref()
                    .is_some_and(|it| it.trim().is_empty() || it.contains(char::is_control)),
                "`executor` must be a name or a label selector",
            ),
        ];
        match mistakes.into_iter().find(|(made, _)| *made) {
            Some((_, why)) => Err(why.into()),
            None => self.http.as_ref().map_or(Ok(()), |http| http.check(self.input_schema.as_ref())),
        }
    }
}

fn is_python_object(text: &str) -> bool {
    let is_path = |path: &str| {
        path.split('.')
            .all(|name| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "_-".contains(it)))
    };
    text.split_once(':').is_some_and(|(module, name)| is_path(module) && is_path(name))
}
