//! Reads a key's value as a type. YAML's scalars all come as text, and a value of the wrong type is explained.

use serde_json::{Map, Value, json};

use crate::{
    Origin,
    document::Key,
    variables::{self, literal},
};

const MAX_NAME_BYTES: usize = 56;

/// Turns a key's value into one for `longarm.yaml`.
pub(crate) type Read = fn(&Key<'_>) -> Option<Value>;

impl Key<'_> {
    fn expect<T>(&self, found: Option<T>, what: &str) -> Option<T> {
        if found.is_none() {
            self.explain(&format!("it is not {what}"));
        }
        found
    }

    /// As it was written, without the space around it.
    pub fn text(&self) -> Option<String> {
        self.expect(scalar(self.value).filter(|text| !text.is_empty()), "text")
    }

    /// A lone text is a list of one.
    pub fn texts(&self) -> Option<Vec<String>> {
        let texts = match self.value {
            Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(scalar).collect(),
            other => scalar(other).filter(|text| !text.is_empty()).map(|text| vec![text]),
        };
        self.expect(texts, "a list of texts")
    }

    pub fn flag(&self) -> Option<bool> {
        let flag = scalar(self.value).and_then(|text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        });
        self.expect(flag, "true or false")
    }

    pub fn number(&self) -> Option<f64> {
        let number = scalar(self.value).and_then(|text| text.replace('_', "").parse::<f64>().ok());
        self.expect(number.filter(|it| (0.0..=f64::from(u32::MAX)).contains(it)), "a number from 0 up")
    }

    /// A number above 0, rounded up.
    pub fn count(&self) -> Option<u64> {
        self.expect(self.number().filter(|it| *it > 0.0).map(|it| it.ceil() as u64), "above 0")
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn flag(key: &Key<'_>) -> Option<Value> {
    key.flag().map(Into::into)
}

pub(crate) fn count(key: &Key<'_>) -> Option<Value> {
    key.count().map(Into::into)
}

/// A count that may be 0.
pub(crate) fn whole(key: &Key<'_>) -> Option<Value> {
    key.number().map(|number| (number.ceil() as u64).into())
}

pub(crate) fn number(key: &Key<'_>) -> Option<Value> {
    key.number().map(Into::into)
}

pub(crate) fn minutes(key: &Key<'_>) -> Option<Value> {
    key.count().map(|minutes| (minutes * 60).into())
}

/// Text that means itself.
pub(crate) fn prose(key: &Key<'_>) -> Option<Value> {
    key.text().map(|text| literal(&text).into())
}

pub(crate) fn texts(key: &Key<'_>) -> Option<Value> {
    Some(key.texts()?.iter().filter(|text| !text.is_empty()).map(|text| literal(text)).collect())
}

/// Text, or a variable that must be set. Without an address, say, a key would go to the usual one.
pub(crate) fn text(key: &Key<'_>) -> Option<Value> {
    key.text().map(|text| variables::required(&text).into())
}

/// A credential, or a variable that may be unset.
pub(crate) fn secret(key: &Key<'_>) -> Option<Value> {
    key.text().map(|text| variables::optional(&text).into())
}

/// The name of a variable that holds a credential.
pub(crate) fn secret_in(key: &Key<'_>) -> Option<Value> {
    let name = key.text()?;
    let name = variables::named(&name).unwrap_or(&name);
    key.expect(variables::is_name(name).then(|| format!("${{{name}:-}}").into()), "a variable's name")
}

/// Whatever is there, with the numbers and switches that YAML left as text.
pub(crate) fn anything(key: &Key<'_>) -> Option<Value> {
    fn typed(value: &Value) -> Value {
        match value {
            Value::String(text) => match serde_json::from_str(&text.to_lowercase()) {
                Ok(plain @ (Value::Bool(_) | Value::Number(_))) => plain,
                _ => variables::required(text).into(),
            },
            Value::Array(items) => items.iter().map(typed).collect(),
            Value::Object(block) => block.iter().map(|(name, it)| (name.clone(), typed(it))).collect(),
            other => other.clone(),
        }
    }
    key.is_given().then(|| typed(key.value))
}

/// A name that an agent, a group, a model or a tool can have.
pub(crate) fn plain_name(name: &str) -> String {
    let plain = name.chars().map(|it| if it.is_ascii_alphanumeric() || it == '_' { it } else { '-' });
    match String::from_iter(plain.take(MAX_NAME_BYTES)).trim_matches('-') {
        "" => format!("imported-{}", crate::memory::fingerprint(name)),
        plain => plain.into(),
    }
}

/// Keys that only make sense together, such as a model's address and its key.
#[derive(Clone, Default)]
pub(crate) struct Block {
    pub fields: Map<String, Value>,
    pub from: Vec<Origin>,
}

impl Block {
    /// Returns whether the key had a value to take.
    pub fn take(&mut self, name: &str, key: &Key<'_>, read: Read) -> bool {
        read(key).map(|value| self.cite(key).put(name, value)).is_some()
    }

    /// `name` may be `OUTER.INNER`, where only the first dot counts.
    pub fn put(&mut self, name: &str, value: impl Into<Value>) {
        match name.split_once('.') {
            Some((outer, inner)) => self.fields.entry(outer).or_insert(json!({}))[inner] = value.into(),
            None => drop(self.fields.insert(name.into(), value.into())),
        }
    }

    pub fn cite(&mut self, key: &Key<'_>) -> &mut Self {
        self.from.extend((!key.value.is_null()).then(|| key.origin()));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }
}
