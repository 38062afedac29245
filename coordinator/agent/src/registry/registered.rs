//! One tool in the registry, whether it is built in or comes from a source.

use std::sync::{Arc, OnceLock};

use longarm_models::ToolDeclaration;
use longarm_toolspec::{ArgumentError, Arguments, Effect, Spec, SpecRef, forgive};
use serde_json::{Map, Value, json};

use crate::{Handler, JsonShape, Request, depth, scope::FLOW};

const SUMMARY_CHARS: usize = 80;
const AUDIT_CHARS: usize = 1000;
/// What every provider takes as a tool's name.
const MAX_NAME_BYTES: usize = 64;
const MAX_SCHEMA_BYTES: usize = 64 << 10;
const MAX_DESCRIPTION_BYTES: usize = 8 << 10;
const MAX_MISFIT_BYTES: usize = 2000;

pub struct Registered {
    pub description: String,
    pub schema: Value,
    pub(crate) handler: Box<dyn Handler>,
    origin: Origin,
    declaration: OnceLock<ToolDeclaration>,
}

enum Origin {
    BuiltIn(Spec),
    Source(Box<Sourced>),
}

struct Sourced {
    name: String,
    family: &'static str,
    group: Option<String>,
    effect: Effect,
    project: Option<String>,
    pinned: bool,
    shape: JsonShape,
}

/// A tool that is only known at run time.
#[derive(Clone, Debug)]
pub struct NewTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    pub family: &'static str,
    /// One more name by which grants take it in. It heads the tool's line in the prompt.
    pub group: Option<String>,
    pub effect: Effect,
    /// It is then seen only there and in the projects below.
    pub project: Option<String>,
    /// Whether its schema is in every request.
    pub pinned: bool,
}

impl Registered {
    /// Fails if the name is not one that providers take, or the schema is not one.
    pub fn new(tool: NewTool, handler: impl Handler) -> Result<Arc<Self>, String> {
        let NewTool { name, mut description, schema, family, group, effect, project, pinned } = tool;
        check_tool_name(&name)?;
        let mut schema = object_schema(schema)?;
        let shape = JsonShape::lenient(&schema).or_else(|why| {
            drop_slips(&mut schema);
            JsonShape::lenient(&schema).map_err(|_| why)
        })?;
        description.truncate(description.floor_char_boundary(MAX_DESCRIPTION_BYTES));
        let origin = Origin::Source(Sourced { name, family, group, effect, project, pinned, shape }.into());
        Ok(Arc::new(Self {
            description,
            schema: schema.into(),
            handler: Box::new(handler),
            origin,
            declaration: OnceLock::new(),
        }))
    }

    pub(super) fn built_in(spec: Spec, description: String, schema: Value, handler: impl Handler) -> Self {
        Self {
            description,
            schema,
            handler: Box::new(handler),
            origin: Origin::BuiltIn(spec),
            declaration: OnceLock::new(),
        }
    }

    pub fn spec(&self) -> SpecRef<'_> {
        match &self.origin {
            Origin::BuiltIn(spec) => *spec,
            Origin::Source(it) => {
                SpecRef { group: it.group.as_deref(), ..SpecRef::new(&it.name, it.family, it.effect) }
            }
        }
    }

    pub fn name(&self) -> &str {
        self.spec().name
    }

    pub fn project(&self) -> Option<&str> {
        self.sourced()?.project.as_deref()
    }

    pub fn is_built_in(&self) -> bool {
        self.sourced().is_none()
    }

    pub(super) fn pins_itself(&self) -> bool {
        self.sourced().is_some_and(|it| it.pinned)
    }

    fn sourced(&self) -> Option<&Sourced> {
        if let Origin::Source(sourced) = &self.origin { Some(sourced) } else { None }
    }

    /// Validates arguments. The error shows what the tool takes.
    pub(crate) fn accept(&self, called_as: &str, given: Arguments) -> Result<Arguments, String> {
        self.fit(given).and_then(|given| self.handler.accept(called_as, given)).map_err(|error| {
            let usage = Some(self.usage()).filter(|usage| !usage.is_empty());
            format!("{}: {error}\n  It takes {}.", self.name(), usage.as_deref().unwrap_or("no arguments"))
        })
    }

    /// Arguments that fit are passed on untouched, since `null` or `"5"` may be just what the tool wants.
    fn fit(&self, given: Arguments) -> Result<Arguments, ArgumentError> {
        let Some(Sourced { shape, .. }) = self.sourced() else { return Ok(given) };
        let Err(mut why) = shape.check(&given.clone().into()) else { return Ok(given) };
        let meant = forgive(&self.schema, given);
        if shape.check(&meant.clone().into()).is_ok() {
            return Ok(meant);
        }
        why.truncate(why.floor_char_boundary(MAX_MISFIT_BYTES));
        Err(ArgumentError::Invalid(format!("the arguments do not fit its schema:\n{why}")))
    }

    pub(crate) fn declaration(&self) -> &ToolDeclaration {
        self.declaration.get_or_init(|| {
            let mut schema = self.schema.clone();
            if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
                properties.retain(|name, _| !self.handler.undeclared().contains(&name.as_str()));
            }
            ToolDeclaration { name: self.name().into(), description: self.description.clone(), schema }
        })
    }

    /// Its arguments on one line, such as `path: string, limit?: integer`.
    pub fn usage(&self) -> String {
        let required = self.schema["required"].as_array();
        let arguments = self.schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
            let mark =
                if required.is_some_and(|required| required.iter().any(|it| it == name)) { "" } else { "?" };
            format!("{name}{mark}: {}", schema["type"].as_str().unwrap_or("any"))
        });
        arguments.collect::<Vec<_>>().join(", ")
    }
}

pub fn check_tool_name(name: &str) -> Result<(), String> {
    let plain = name.bytes().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, b'-' | b'_'));
    if plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(format!("a tool's name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, - and _"))
}

/// No schema, or an empty one, takes any arguments.
fn object_schema(schema: Value) -> Result<Map<String, Value>, String> {
    let mut schema = match schema {
        Value::Object(schema) => schema,
        Value::Null | Value::Bool(true) => Map::new(),
        _ => return Err("its schema is not a JSON object".into()),
    };
    if let Some(why) = depth::excess(schema.values()) {
        return Err(format!("its schema is not valid: {why}"));
    }
    if crate::error::encode(&schema).len() > MAX_SCHEMA_BYTES {
        return Err(format!("its schema is larger than {MAX_SCHEMA_BYTES} bytes"));
    }
    let kind = schema.entry("type").or_insert(json!("object"));
    if kind != "object" && !kind.as_array().is_some_and(|kinds| kinds.iter().any(|it| it == "object")) {
        return Err(format!("its schema has the type {kind}, but arguments are an \"object\""));
    }
    Ok(schema)
}

/// Removes a keyword that is `null`, as Go writes an empty list, and draft 3's `"required": true`.
fn drop_slips(schema: &mut Map<String, Value>) {
    schema.retain(|key, value| match value {
        Value::Null => key == "default" || key == "const",
        Value::Bool(_) => key != "required",
        _ => true,
    });
    for value in schema.values_mut() {
        match value {
            Value::Object(inner) => drop_slips(inner),
            Value::Array(items) => items.iter_mut().filter_map(Value::as_object_mut).for_each(drop_slips),
            _ => {}
        }
    }
}

/// How a call is shown. `tool` is `None` unless it is built in, since a source is not asked just for this.
impl Request {
    /// The first argument that is text, on one short line.
    pub(crate) fn summary(&self, tool: Option<&Registered>) -> String {
        self.first_text(tool, SUMMARY_CHARS)
    }

    /// What the audit shows. It leaves out a conversation's own words, and what a user must be able to forget.
    pub(crate) fn audit_line(&self, tool: Option<&Registered>) -> String {
        if tool.is_some_and(|tool| [FLOW, "memory", "journal", "rag", "state"].contains(&tool.spec().family))
        {
            return String::new();
        }
        self.first_text(tool, AUDIT_CHARS).replace('\0', "")
    }

    fn first_text(&self, tool: Option<&Registered>, chars: usize) -> String {
        let accepted =
            tool.map(|tool| tool.handler.accept(&self.name, self.arguments.clone()).unwrap_or_default());
        let arguments = accepted.as_ref().unwrap_or(&self.arguments);
        let order = tool.and_then(|tool| tool.schema["properties"].as_object()).unwrap_or(arguments);
        let text =
            order.keys().filter(|name| *name != "executor").find_map(|name| arguments.get(name)?.as_str());
        let mut words = text
            .unwrap_or_default()
            .split_whitespace()
            .flat_map(|word| " ".chars().chain(word.chars()))
            .skip(1);
        let mut line: String = words.by_ref().take(chars).collect();
        line.extend(words.next().map(|_| '…'));
        line
    }
}
