//! Fits captured text into a span, as JSON that still parses.

use serde_json::Value;

/// With three such attributes on a span, a batch stays under the 4 MiB that gRPC receivers usually take.
const MAX_BYTES: usize = 32 << 10;
pub(crate) const SPANS_PER_BATCH: usize = 32;
const MAX_STRING_BYTES: usize = 8 << 10;

/// Long strings lose their ends, and a long list its oldest items.
pub(crate) fn encode(mut value: Value) -> String {
    shorten_strings(&mut value);
    if let Value::Array(items) = &mut value {
        let mut bytes = 1;
        let fits = |item: &&Value| {
            bytes += item.to_string().len() + 1;
            bytes <= MAX_BYTES
        };
        let kept = items.iter().rev().take_while(fits).count().max(1);
        items.drain(..items.len().saturating_sub(kept));
    }
    let mut json = value.to_string();
    if json.len() <= MAX_BYTES {
        return json;
    }
    // It holds no control character, so quoting it at most doubles it.
    shorten(&mut json);
    Value::String(json).to_string()
}

fn shorten_strings(value: &mut Value) {
    match value {
        Value::String(text) => shorten(text),
        Value::Array(items) => items.iter_mut().for_each(shorten_strings),
        Value::Object(fields) => fields.values_mut().for_each(shorten_strings),
        _ => {}
    }
}

fn shorten(text: &mut String) {
    if text.len() > MAX_STRING_BYTES {
        text.truncate(text.floor_char_boundary(MAX_STRING_BYTES));
        text.push_str("[cut]");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_is_captured_is_bounded_and_still_json() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..60 {
            let text = random.choice(["a", "\"", "\u{1}", "語"]).unwrap().repeat(random.usize(..20_000));
            let items = vec![json!({"content": text}); random.usize(..8)];
            for value in [json!(items), json!({"nested": items})] {
                let json = encode(value);
                assert!(json.len() <= MAX_BYTES && serde_json::from_str::<Value>(&json).is_ok());
            }
        }
    }

    #[test]
    fn a_long_history_keeps_its_end() {
        let history = Value::from_iter((0..100).map(|number| json!([number, "x".repeat(1000)])));
        let kept: Vec<Value> = serde_json::from_str(&encode(history)).unwrap();
        assert_eq!((kept.len(), &kept[31][0]), (32, &json!(99)));
    }
}
