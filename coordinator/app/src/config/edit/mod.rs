//! Changes one value in YAML or JSON, and leaves the other lines and the comments as they are.

use granit_parser::{Event, Options, Parser, ScalarStyle, Span, StrInput, StructureStyle};
use longarm_config::read_yaml;
use serde_json::{Value, json};

const STEP: usize = 2;

/// Gives the key at `path` a value. `None` if that would change anything else, as it may through an alias.
pub fn set(text: &str, path: &[&str], value: &Value) -> Option<String> {
    change(text, path, value, false)
}

/// Adds items to the list at `path`, which need not exist.
pub fn append(text: &str, path: &[&str], items: Vec<Value>) -> Option<String> {
    change(text, path, &items.into(), true)
}

fn change(old: &str, path: &[&str], value: &Value, appends: bool) -> Option<String> {
    let mut text = old.replace("\r\n", "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    // This also bounds the depth of what is parsed below.
    let mut expected = read_yaml(&text).ok()?;
    let place = path.iter().fold(&mut expected, |block, key| {
        if !block.is_object() {
            *block = json!({});
        }
        &mut block[*key]
    });
    match (place, as_read(value)) {
        (Value::Array(items), Value::Array(more)) if appends => items.extend(more),
        (place, value) => *place = value,
    }

    let new = match Node::parse(&text) {
        Some(root) => Editor { text: &text, value, appends }.within(&root, path)?,
        None => format!("{text}{}", entry(path.first()?, &nest(&path[1..], value), 0)),
    };
    if read_yaml(&new).ok()? != expected {
        return None;
    }
    let new = match serde_json::from_str::<Value>(&text).and(serde_json::from_str::<Value>(&new)) {
        Ok(json) => printable(&format!("{json:#}\n")),
        Err(_) => new,
    };
    Some(if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new })
}

/// A value as `read_yaml` gives it, with text for every scalar.
fn as_read(value: &Value) -> Value {
    match value {
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::Array(items) => items.iter().map(as_read).collect(),
        Value::Object(block) => block.iter().map(|(key, it)| (key.clone(), as_read(it))).collect(),
        other => other.clone(),
    }
}

fn nest(path: &[&str], value: &Value) -> Value {
    path.iter().rev().fold(value.clone(), |inner, key| json!({ *key: inner }))
}

/// A value, and its place in the text in bytes.
struct Node {
    start: usize,
    end: usize,
    is_flow: bool,
    shape: Shape,
}

enum Shape {
    Nothing,
    Scalar(String),
    Alias,
    List(Vec<Node>),
    /// Keys and values by turns.
    Map(Vec<Node>),
}

impl Node {
    /// `None` for a text with no value in it.
    fn parse(text: &str) -> Option<Self> {
        let mut options = Options::default();
        options.set_emit_comments(false);
        let mut events = Parser::new_from_str_with_options(text, options);
        let (event, span) = events.by_ref().map_while(Result::ok).find(|(event, _)| event.is_node())?;
        Self::read(text, &mut events, &event, span).filter(|root| !matches!(root.shape, Shape::Nothing))
    }

    fn read<'a>(
        text: &str,
        events: &mut Parser<'a, StrInput<'a>>,
        event: &Event<'a>,
        span: Span,
    ) -> Option<Self> {
        let (start, end) = (span.start.byte_offset()?, span.end.byte_offset()?);
        let leaf = |shape| {
            Some(Self { start, end: start + text[start..end].trim_end().len(), is_flow: false, shape })
        };
        let (style, shape): (_, fn(Vec<Self>) -> Shape) = match event {
            Event::MappingStart { style, .. } => (style, Shape::Map),
            Event::SequenceStart { style, .. } => (style, Shape::List),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
                if matches!(value.as_ref(), "" | "~" | "null" | "Null" | "NULL") =>
            {
                return leaf(Shape::Nothing);
            }
            Event::Scalar { value, .. } => return leaf(Shape::Scalar(value.to_string())),
            _ => return leaf(Shape::Alias),
        };
        let (mut children, is_flow) = (Vec::new(), matches!(style, StructureStyle::Flow));
        loop {
            let (event, span) = events.next()?.ok()?;
            if !event.is_node() {
                let end = if is_flow {
                    span.end.byte_offset()?
                } else {
                    children.last().map(|it: &Self| it.end)?
                };
                return Some(Self { start, end, is_flow, shape: shape(children) });
            }
            let mut child = Self::read(text, events, &event, span)?;
            // A value that is left out has no place of its own.
            if let (Shape::Nothing, Some(before)) = (&child.shape, children.last())
                && !text[child.start..child.end].starts_with(['~', 'n', 'N'])
            {
                child.end = after_colon(text, before).unwrap_or(child.end);
            }
            children.push(child);
        }
    }
}

fn after_colon(text: &str, key: &Node) -> Option<usize> {
    Some(text.len() - text[key.end..].trim_start_matches([' ', '\t']).strip_prefix(':')?.len())
}

struct Editor<'a> {
    text: &'a str,
    value: &'a Value,
    appends: bool,
}

impl Editor<'_> {
    fn within(&self, map: &Node, path: &[&str]) -> Option<String> {
        let (Shape::Map(children), [name, below @ ..]) = (&map.shape, path) else { return None };
        let value = nest(below, self.value);
        let is_named = |pair: &&[Node]| matches!(&pair[0].shape, Shape::Scalar(key) if key == name);
        let Some([key, old]) = children.chunks(2).find(is_named) else {
            let added = format!("{}: {}", flow(&json!(name)), flow(&value));
            return self.add(map, children, &added, |margin| entry(name, &value, margin));
        };
        match &old.shape {
            Shape::Map(_) if !below.is_empty() => return self.within(old, below),
            Shape::List(items) if below.is_empty() && self.appends => {
                let more = Vec::from_iter(value.as_array()?.iter().map(flow));
                let lines = |margin| more.iter().map(|item| format!("{:margin$}- {item}\n", "")).collect();
                return self.add(old, items, &more.join(", "), lines);
            }
            // `true` is short for a block with nothing in it.
            Shape::Scalar(text) if !below.is_empty() && text != "true" => return None,
            Shape::List(_) if !below.is_empty() => return None,
            _ => {}
        }
        let (before, after) = (&self.text[..after_colon(self.text, key)?], &self.text[old.end..]);
        if map.is_flow {
            return Some(format!("{before} {}{after}", flow(&value)));
        }
        let ((head, lines), (comment, after)) = (block(&value, self.margin(key)), after.split_once('\n')?);
        Some(format!("{before}{head}{comment}\n{lines}{after}"))
    }

    /// Adds to the end of a list or a map.
    fn add(
        &self,
        to: &Node,
        children: &[Node],
        in_flow: &str,
        lines: impl Fn(usize) -> String,
    ) -> Option<String> {
        let (at, added) = match children {
            [] => (to.start + 1, in_flow.to_owned()),
            [.., last] if to.is_flow => (last.end, format!(", {in_flow}")),
            [first, ..] => {
                let margin = self.margin(first);
                (self.past_comments(to.end, margin)?, lines(margin))
            }
        };
        Some(format!("{}{added}{}", &self.text[..at], &self.text[at..]))
    }

    /// The indentation of the line on which a node starts.
    fn margin(&self, node: &Node) -> usize {
        indentation(self.text[..node.start].rsplit('\n').next().unwrap_or_default())
    }

    /// The start of the next line, after the comments that belong to what ends at `end`.
    fn past_comments(&self, end: usize, margin: usize) -> Option<usize> {
        let mut past = end + self.text[end..].find('\n')? + 1;
        let mut at = past;
        for line in self.text[past..].split_inclusive('\n') {
            at += line.len();
            match line.trim_start().chars().next() {
                Some('#') if margin == 0 || indentation(line) > margin => past = at,
                None => {}
                Some(_) => break,
            }
        }
        Some(past)
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn entry(key: &str, value: &Value, margin: usize) -> String {
    let is_plain = key.starts_with(|it: char| it.is_ascii_alphabetic())
        && key.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it))
        && !key.eq_ignore_ascii_case("null");
    let (head, lines) = block(value, margin);
    format!("{:margin$}{}:{head}\n{lines}", "", if is_plain { key.into() } else { flow(&json!(key)) })
}

/// What follows a key's colon on its line, and the lines below that.
fn block(value: &Value, margin: usize) -> (String, String) {
    let inner = margin + STEP;
    match value {
        Value::Object(block) if !block.is_empty() => {
            (String::new(), block.iter().map(|(key, value)| entry(key, value, inner)).collect())
        }
        Value::String(text) if text.contains('\n') && text.trim() == text && !text.contains(needs_escape) => {
            let line =
                |line: &str| if line.is_empty() { "\n".into() } else { format!("{:inner$}{line}\n", "") };
            (" |-".into(), text.split('\n').map(line).collect())
        }
        _ => (format!(" {}", flow(value)), String::new()),
    }
}

/// JSON on one line, which is YAML too.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(block) => {
            let entries = block.iter().map(|(key, value)| format!("{}: {}", flow(&json!(key)), flow(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        _ => printable(&value.to_string()),
    }
}

/// Escapes what JSON's strings may hold and YAML's may not.
fn printable(json: &str) -> String {
    let escaped = |it: char| if needs_escape(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    json.chars().map(escaped).collect()
}

fn needs_escape(letter: char) -> bool {
    (letter.is_control() && letter != '\n')
        || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests;
