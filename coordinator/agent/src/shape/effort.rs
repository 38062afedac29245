//! Counts the steps that a check may take, before it begins. Under a schema whose alternatives refer back to
//! it, each level of a value multiplies them, and a check that has begun cannot be stopped.

use std::collections::HashMap;

use serde_json::{Map, Value};

/// A fraction of a second's worth. A large value gets more.
const STEPS: usize = 100_000;
const STEPS_FOR_EACH_PART: usize = 50;
/// More schemas than this in a row for one value are a loop, which the check itself reports.
const MAX_HOPS: usize = 24;

pub(super) struct Effort {
    root: Value,
    /// The schemas that a reference can name without a pointer.
    named: HashMap<String, Value>,
}

impl Effort {
    pub fn new(schema: &Map<String, Value>) -> Self {
        let (root, mut named) = (Value::Object(schema.clone()), HashMap::new());
        let mut unread = vec![&root];
        while let Some(value) = unread.pop() {
            let names = ["$anchor", "$dynamicAnchor", "$id", "id"].map(|key| value[key].as_str());
            named.extend(names.into_iter().flatten().map(|name| (name.replace('#', ""), value.clone())));
            unread.extend(parts(value));
        }
        Self { root, named }
    }

    pub fn is_bearable(&self, value: &Value) -> bool {
        let mut left = STEPS + STEPS_FOR_EACH_PART * count(value);
        self.spend(&self.root, value, 0, &mut left).is_some()
    }

    /// `None` once no steps are `left`.
    fn spend(&self, schema: &Value, value: &Value, hops: usize, left: &mut usize) -> Option<()> {
        *left = left.checked_sub(1)?;
        let Some(keywords) = schema.as_object().filter(|_| hops < MAX_HOPS) else { return Some(()) };
        for (keyword, inner) in keywords {
            let mut again = |schema| self.spend(schema, value, hops + 1, left);
            match (keyword.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", _) => again(self.target(inner))?,
                ("not" | "if" | "then" | "else", _) => again(inner)?,
                ("allOf" | "anyOf" | "oneOf" | "dependentSchemas" | "dependencies", _) => {
                    parts(inner).try_for_each(again)?;
                }
                ("properties", Value::Object(fields)) => {
                    let mut described = fields.iter().filter_map(|(name, it)| Some((inner.get(name)?, it)));
                    described.try_for_each(|(schema, field)| self.spend(schema, field, 0, left))?;
                }
                ("additionalProperties" | "unevaluatedProperties", Value::Object(fields)) => {
                    let mut others =
                        fields.iter().filter(|(name, _)| schema["properties"].get(name).is_none());
                    others.try_for_each(|(_, field)| self.spend(inner, field, 0, left))?;
                }
                ("patternProperties", Value::Object(fields)) => {
                    let mut pairs =
                        parts(inner).flat_map(|schema| fields.values().map(move |it| (schema, it)));
                    pairs.try_for_each(|(schema, field)| self.spend(schema, field, 0, left))?;
                }
                ("items" | "prefixItems", Value::Array(items)) if inner.is_array() => {
                    parts(inner)
                        .zip(items)
                        .try_for_each(|(schema, item)| self.spend(schema, item, 0, left))?;
                }
                ("items" | "additionalItems" | "unevaluatedItems" | "contains", Value::Array(items)) => {
                    items.iter().try_for_each(|item| self.spend(inner, item, 0, left))?;
                }
                _ => {}
            }
        }
        Some(())
    }

    /// A reference that is not understood counts as the whole schema.
    fn target(&self, reference: &Value) -> &Value {
        let reference = reference.as_str().unwrap_or_default();
        let (base, place) = reference.split_once('#').unwrap_or((reference, ""));
        let base = self.named.get(base).unwrap_or(&self.root);
        base.pointer(place).or_else(|| self.named.get(place)).unwrap_or(&self.root)
    }
}

/// An array's items, or an object's values.
fn parts(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values))
}

fn count(value: &Value) -> usize {
    1 + parts(value).map(count).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::JsonShape;

    use super::*;

    /// A filter, as many servers describe one.
    fn filter_shape(reference: &str) -> JsonShape {
        let joined = |op| {
            let args = json!({"type": "array", "items": {"$ref": reference}});
            json!({"type": "object", "properties": {"args": args, "op": {"const": op}}})
        };
        let filter = json!({"$anchor": "filter", "oneOf": [joined("and"), joined("or"), joined("not"), {"type": "string"}]});
        let schema = json!({"$ref": reference, "$defs": {"filter": filter}});
        JsonShape::new(schema.as_object().unwrap()).unwrap()
    }

    fn nested(depth: usize) -> Value {
        (0..depth).fold(json!("x"), |inner, _| json!({"args": [inner], "op": "not"}))
    }

    #[test]
    fn a_value_that_would_take_hours_to_check_is_refused_and_a_usual_or_large_one_is_checked() {
        for shape in ["#/$defs/filter", "#filter"].map(filter_shape) {
            assert!(shape.check(&nested(25)).unwrap_err().contains("nested too deeply"));
            assert_eq!(shape.check(&nested(6)), Ok(()));
            assert_eq!(shape.check(&json!({"op": "or", "args": vec!["x"; 8000]})), Ok(()));
            assert!(shape.check(&json!({"op": "xor"})).unwrap_err().contains("oneOf"));
        }
    }

    #[test]
    fn a_schema_that_loops_ends_the_count() {
        let effort = |schema: Value| Effort::new(schema.as_object().unwrap());
        assert!(effort(json!({"anyOf": [{"type": "string"}, {"$ref": "#"}]})).is_bearable(&json!("x")));
        assert!(!effort(json!({"allOf": vec![json!({"$ref": "#"}); 9]})).is_bearable(&json!("x")));
    }
}
