//! Finds the changes to a JSON Schema that would break a program written against the old one.

use longarm_tests::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    /// The program sends it, so whatever was accepted must still be, and mean the same.
    Sent,
    /// The program reads it, so whatever was there must still be. New fields, words and variants may join.
    Read,
}

pub struct Comparison<'a> {
    /// The documents that `$ref` points into, the old one first.
    roots: [&'a Value; 2],
    flow: Flow,
    /// The references being compared, which a recursive schema comes back to.
    open: Vec<[Value; 2]>,
}

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Value, new: &'a Value, flow: Flow) -> Self {
        Self { roots: [old, new], flow, open: Vec::new() }
    }

    pub fn breaks(&mut self, at: &str, old: &Value, new: &Value) -> Vec<String> {
        let pair = [old, new].map(Value::clone);
        if self.open.contains(&pair) {
            return Vec::new();
        }
        self.open.push(pair);
        let (olds, news) = (shapes(self.roots[0], old), shapes(self.roots[1], new));
        let mut found = Vec::new();
        for old in &olds {
            let successors: Vec<_> = news.iter().filter(|new| self.succeeds(old, new)).collect();
            match successors.into_iter().map(|new| self.shape_breaks(at, old, new)).min_by_key(Vec::len) {
                Some(breaks) => found.extend(breaks),
                None if self.flow == Flow::Read && old["type"] == "null" => {}
                None => found.push(format!("{at} can no longer be {}", name(old))),
            }
        }
        if self.flow == Flow::Read {
            let strange = news.iter().filter(|new| !olds.iter().any(|old| holds_type(old, new)));
            found.extend(strange.map(|new| format!("{at} may now be {}", name(new))));
        }
        self.open.pop();
        found
    }

    fn succeeds(&self, old: &Value, new: &Value) -> bool {
        let same_type = holds_type(new, old) || self.flow == Flow::Read && holds_type(old, new);
        same_type && (new["const"].is_null() || new["const"] == old["const"])
    }

    fn shape_breaks(&mut self, at: &str, old: &Value, new: &Value) -> Vec<String> {
        let mut found = Vec::new();
        for (field, schema) in old["properties"].as_object().into_iter().flatten() {
            match new["properties"].get(field) {
                Some(successor) => found.extend(self.breaks(&format!("{at}.{field}"), schema, successor)),
                None => found.push(format!("{at}.{field} is gone")),
            }
        }
        for (key, place) in [("items", "[]"), ("additionalProperties", ".*")] {
            if old[key].is_object() || new[key].is_object() || self.flow == Flow::Sent && new[key] == false {
                found.extend(self.breaks(&format!("{at}{place}"), &old[key], &new[key]));
            }
        }
        let (demands, offers, change) = match self.flow {
            Flow::Sent => (new, old, "is now required"),
            Flow::Read => (old, new, "may now be absent"),
        };
        let offered = offers["required"].as_array();
        for field in demands["required"].as_array().into_iter().flatten() {
            if !offered.is_some_and(|offered| offered.contains(field)) {
                found.push(format!("{at}.{} {change}", field.as_str().unwrap_or_default()));
            }
        }
        if self.flow == Flow::Sent {
            found.extend(tightened(old, new).map(|key| format!("{at} has another `{key}`")));
        }
        found
    }
}

fn tightened<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'static str> + 'a {
    let moved = move |key: &str, sign: f64| {
        new[key].as_f64().is_some_and(|now| old[key].as_f64().is_none_or(|was| now * sign > was * sign))
    };
    let lower = LOWER_BOUNDS.into_iter().filter(move |key| moved(key, 1.0));
    let upper = UPPER_BOUNDS.into_iter().filter(move |key| moved(key, -1.0));
    let pattern = (!new["pattern"].is_null() && new["pattern"] != old["pattern"]).then_some("pattern");
    let default =
        (!old["default"].is_null() && !keeps(&old["default"], &new["default"])).then_some("default");
    lower.chain(upper).chain(pattern).chain(default)
}

/// A default that is an object may gain fields.
fn keeps(old: &Value, new: &Value) -> bool {
    old.as_object().map_or(old == new, |fields| fields.iter().all(|(key, old)| keeps(old, &new[key])))
}

fn holds_type(outer: &Value, inner: &Value) -> bool {
    let (outer, inner) = (&outer["type"], &inner["type"]);
    outer.is_null() || outer == inner || outer == "number" && inner == "integer"
}

fn name(shape: &Value) -> String {
    match (&shape["const"], shape["type"].as_str()) {
        (Value::Null, kind) => kind.unwrap_or("anything").to_owned(),
        (value, _) => value.to_string(),
    }
}

/// A schema as a list of alternatives, each with at most one type and one value.
fn shapes(root: &Value, schema: &Value) -> Vec<Value> {
    let Some(keywords) = schema.as_object() else {
        return if *schema == false { Vec::new() } else { vec![json!({})] };
    };
    for (key, value) in keywords {
        let each = value.as_array().into_iter().flatten();
        let parts: Vec<_> = match (key.as_str(), value) {
            ("$ref", Value::String(target)) => {
                vec![root.pointer(&target[1..]).unwrap_or_else(|| panic!("{target} is missing")).clone()]
            }
            ("oneOf" | "anyOf", _) => each.cloned().collect(),
            ("type", Value::Array(_)) => each.map(|kind| json!({"type": kind})).collect(),
            ("enum", _) => each.map(|value| json!({"const": value})).collect(),
            ("allOf" | "not" | "if" | "prefixItems", _) => panic!("`{key}` cannot be compared yet"),
            _ => continue,
        };
        let mut rest = keywords.clone();
        rest.remove(key);
        return parts.into_iter().flat_map(|part| shapes(root, &merged(rest.clone().into(), part))).collect();
    }
    vec![schema.clone()]
}

fn merged(outer: Value, part: Value) -> Value {
    match (outer, part) {
        (Value::Object(mut outer), Value::Object(part)) => {
            for (key, value) in part {
                let own = outer.remove(&key).unwrap_or_default();
                outer.insert(key, merged(own, value));
            }
            outer.into()
        }
        (Value::Array(outer), Value::Array(part)) => [outer, part].concat().into(),
        (Value::Null, part) => part,
        (outer, _) => outer,
    }
}

#[test]
fn a_change_breaks_those_who_send_or_those_who_read_or_both() {
    let object = |fields: Value, required: &[&str]| json!({"type": "object", "properties": fields, "required": required});
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let (optional, required) = (object(json!({"a": text}), &[]), object(json!({"a": text}), &["a"]));
    let words = |words: &[&str]| json!({"type": "string", "enum": words});
    let list = |item: &Value| json!({"type": "array", "items": item});
    let mut closed = optional.clone();
    closed["additionalProperties"] = false.into();
    // Whether it breaks a sender, and a reader.
    let cases = [
        (optional.clone(), object(json!({"a": text, "b": text}), &[]), [false, false]),
        (optional.clone(), object(json!({"a": text, "b": text}), &["b"]), [true, false]),
        (optional.clone(), object(json!({"b": text}), &[]), [true, true]),
        (optional.clone(), required.clone(), [true, false]),
        (required, optional.clone(), [false, true]),
        (optional, closed, [true, false]),
        (text.clone(), json!({"type": ["string", "null"]}), [false, true]),
        (json!({"anyOf": [text, {"type": "null"}]}), text.clone(), [true, false]),
        (json!({"type": "integer"}), number.clone(), [false, true]),
        (list(&text), list(&number), [true, true]),
        (words(&["a"]), words(&["a", "b"]), [false, false]),
        (words(&["a", "b"]), words(&["a"]), [true, true]),
        (
            words(&["a", "b"]),
            json!({"oneOf": [words(&["a"]), {"type": "string", "const": "b"}]}),
            [false, false],
        ),
        (json!({"maximum": 9}), json!({"maximum": 8}), [true, false]),
        (json!({"minimum": 1}), json!({"minimum": 0}), [false, false]),
        (json!({"default": 1}), json!({"default": 2}), [true, false]),
    ];
    for (old, new, expected) in cases {
        let found =
            [Flow::Sent, Flow::Read].map(|flow| Comparison::new(&old, &new, flow).breaks("it", &old, &new));
        assert_eq!(found.each_ref().map(|found| !found.is_empty()), expected, "{old} to {new}: {found:?}");
    }
}

#[test]
fn a_recursive_schema_is_compared_to_its_end() {
    let tree = |leaf| json!({"properties": {"leaf": {"type": leaf}, "below": {"items": {"$ref": "#"}}}});
    let (old, new) = (tree("string"), tree("boolean"));
    assert!(Comparison::new(&old, &old, Flow::Sent).breaks("it", &old, &old).is_empty());
    assert_eq!(
        Comparison::new(&old, &new, Flow::Sent).breaks("it", &old, &new)[0],
        "it.leaf can no longer be string"
    );
}
