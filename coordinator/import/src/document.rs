//! Another program's settings file, and the account of its keys that nothing carried over.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{Kind, Left, Origin};

const UNKNOWN: &str = "longarm has no such setting";
const EMPTY: &str = "it is empty";

pub(crate) struct Document {
    pub file: PathBuf,
    pub kind: Kind,
    value: Value,
    /// Why a key, and what is below it, would be left behind.
    reasons: RefCell<BTreeMap<Vec<String>, String>>,
}

/// A place in a document. Where the document has nothing, its value is null.
#[derive(Clone)]
pub(crate) struct Key<'a> {
    document: &'a Document,
    path: Vec<String>,
    pub value: &'a Value,
}

impl Document {
    pub fn new(file: PathBuf, kind: Kind, value: Value) -> Self {
        Self { file, kind, value, reasons: RefCell::default() }
    }

    pub fn root(&self) -> Key<'_> {
        Key { document: self, path: Vec::new(), value: &self.value }
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Every key that is not `cited`. A block of which nothing is cited or explained is listed once.
    pub fn left(&self, cited: &BTreeSet<&[String]>) -> Vec<Left> {
        let reasons = self.reasons.borrow();
        let known = cited.iter().copied().chain(reasons.keys().map(Vec::as_slice));
        let opened = BTreeSet::from_iter(known.flat_map(|path| (0..path.len()).map(move |end| &path[..end])));
        let (mut left, mut pending) = (Vec::new(), vec![(self.root(), UNKNOWN)]);
        while let Some((key, inherited)) = pending.pop() {
            if cited.contains(key.path.as_slice()) {
                continue;
            }
            let reason = reasons.get(&key.path).map_or(inherited, String::as_str);
            let children = key.children();
            if key.path.is_empty() || (opened.contains(key.path.as_slice()) && !children.is_empty()) {
                pending.extend(children.into_iter().rev().map(|child| (child, reason)));
            } else {
                let reason = if key.is_given() { reason } else { EMPTY };
                left.push(Left { from: key.origin(), reason: reason.into() });
            }
        }
        left
    }
}

impl<'a> Key<'a> {
    fn child(&self, step: String, value: &'a Value) -> Self {
        Self { document: self.document, path: [self.path.as_slice(), &[step]].concat(), value }
    }

    pub fn get(&self, name: &str) -> Self {
        if self.is_given() && !self.value.is_object() {
            self.explain("it is not a block of keys");
        }
        self.child(name.into(), &self.value[name])
    }

    /// Follows keys that are joined by dots.
    pub fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |key, name| key.get(name))
    }

    /// The first of these keys that has a value.
    pub fn any(&self, paths: &[&str]) -> Self {
        Self::first(paths.iter().map(|path| self.at(path))).unwrap_or_else(|| self.at(paths[0]))
    }

    /// The first that has a value. It overrides the others.
    pub fn first(keys: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut given = keys.into_iter().filter(Self::is_given);
        let first = given.next()?;
        let file = first.document.file.file_name().unwrap_or_default().display();
        let reason = format!("`{}` in {file} overrides it", first.origin().key().unwrap_or_default());
        given.for_each(|key| key.leave(&reason));
        Some(first)
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The keys of a block.
    pub fn entries(&self) -> Vec<Self> {
        if self.is_given() && !self.value.is_object() {
            self.explain("it is not a block of keys");
            return Vec::new();
        }
        self.children()
    }

    /// The items of a list.
    pub fn items(&self) -> Vec<Self> {
        if self.is_given() && !self.value.is_array() {
            self.explain("it is not a list");
            return Vec::new();
        }
        self.children()
    }

    pub fn children(&self) -> Vec<Self> {
        match self.value {
            Value::Object(block) => block.iter().map(|(name, it)| self.child(name.clone(), it)).collect(),
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, it)| self.child(format!("[{index}]"), it)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_given(&self) -> bool {
        match self.value {
            Value::Null => false,
            Value::String(text) => !text.trim().is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(block) => !block.is_empty(),
            _ => true,
        }
    }

    pub fn origin(&self) -> Origin {
        Origin { file: self.document.file.clone(), path: self.path.clone() }
    }

    /// Says why this key and those below it are left behind, unless something cites them.
    pub fn leave(&self, reason: impl Into<String>) {
        if self.is_given() {
            self.document.reasons.borrow_mut().insert(self.path.clone(), reason.into());
        }
    }

    /// As [`Self::leave`], where no reason has been given yet.
    pub fn explain(&self, reason: &str) {
        if !self.document.reasons.borrow().contains_key(&self.path) {
            self.leave(reason);
        }
    }

    /// Leaves each row's keys, which are separated by spaces, for its reason.
    pub fn leave_all(&self, rows: &[(&str, &str)]) {
        for (paths, reason) in rows {
            paths.split_whitespace().for_each(|path| self.at(path).explain(reason));
        }
    }
}
