//! Writes a settings type's reference as Markdown tables.

use schemars::JsonSchema;
use serde_json::Value;

use crate::shape::{Field, Shape};

const TABLE_HEAD: &str = "| Key | Type | Default | Meaning |\n|---|---|---|---|\n";

/// One table for the top-level keys, then one for each block. The blocks in `described_elsewhere` get none.
pub fn reference<T: JsonSchema>(described_elsewhere: &[&str]) -> String {
    let shape = Shape::of::<T>();
    let mut page = TABLE_HEAD.to_owned();
    for field in shape.fields() {
        page += &row(&field.name, field, &field.default, "");
    }
    for field in shape.fields().iter().filter(|field| !described_elsewhere.contains(&field.name.as_str())) {
        let mut table = Table::default();
        table.block(&field.name, &field.shape, &field.default);
        if !table.rows.is_empty() {
            page += &format!("\n### `{}`\n\n{TABLE_HEAD}{}", field.name, table.rows);
        }
    }
    page
}

#[derive(Default)]
struct Table<'a> {
    rows: String,
    blocks: Vec<(String, &'a [Field])>,
}

impl<'a> Table<'a> {
    fn block(&mut self, path: &str, shape: &'a Shape, defaults: &Value) {
        match shape {
            Shape::Map(values) => return self.block(&format!("{path}.NAME"), values, &Value::Null),
            Shape::List(items) => return self.block(&format!("{path}[]"), items, &Value::Null),
            _ => {}
        }
        for field in shape.fields() {
            let path = format!("{path}.{}", field.name);
            let default = defaults.get(&field.name).unwrap_or(&field.default);
            let inner = field.shape.fields();
            match self.blocks.iter().find(|(_, fields)| inner.len() > 1 && *fields == inner) {
                Some((first, _)) => {
                    self.rows += &row(&path, field, default, &format!(" Keys as in `{first}`."))
                }
                None => {
                    self.rows += &row(&path, field, default, "");
                    self.block(&path, &field.shape, default);
                    self.blocks.push((path, inner));
                }
            }
        }
    }
}

fn row(path: &str, field: &Field, default: &Value, remark: &str) -> String {
    let mut meaning = field.description.clone();
    if let Shape::Choice(choices) = &field.shape {
        for choice in choices.iter().filter(|choice| !choice.description.is_empty()) {
            meaning += &format!("<br>`{}`: {}", choice.name, choice.description);
        }
    }
    let default = match field.shape.fields() {
        [] => literal(default).map(|text| format!("`{text}`")).unwrap_or_default(),
        _ => String::new(),
    };
    let cells = [format!("`{path}`"), type_name(&field.shape), default, meaning + remark];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

/// A default as it would be written in YAML, or `None` if it is empty.
fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| text.clone()),
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => {
            Some(format!("[{}]", items.iter().filter_map(literal).collect::<Vec<_>>().join(", ")))
        }
        Value::Object(entries) if entries.is_empty() => None,
        other => Some(other.to_string()),
    }
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::Any => "any".into(),
        Shape::Text => "text".into(),
        Shape::Secret => "secret".into(),
        Shape::Path => "path".into(),
        Shape::Switch => "boolean".into(),
        Shape::Number { whole: true, .. } => "integer".into(),
        Shape::Number { whole: false, .. } => "number".into(),
        Shape::Choice(choices) => {
            choices.iter().map(|choice| format!("`{}`", choice.name)).collect::<Vec<_>>().join(", ")
        }
        Shape::List(items) => format!("list of {}", type_name(items)),
        Shape::Map(values) => format!("map of {}", type_name(values)),
        Shape::Block(_) => "block".into(),
        Shape::Either(shapes) => shapes.iter().map(type_name).collect::<Vec<_>>().join(" or "),
    }
}
