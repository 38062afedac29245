//! Keeps JSON that is nested too deeply out of the journal. `serde_json` writes any depth and reads 128
//! levels, so what was just readable on its own would be stored in an entry that nobody could read.

use longarm_models::{BrokenArguments, Reply};
use serde_json::Value;

const MAX_DEPTH: usize = 64;

/// Why a container of these values cannot be stored, if it cannot.
pub(crate) fn excess<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<String> {
    let too_deep = values.into_iter().any(|value| exceeds(value, MAX_DEPTH - 1));
    too_deep.then(|| format!("it is nested more than {MAX_DEPTH} levels deep"))
}

fn exceeds(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|it| exceeds(it, levels - 1)),
        Value::Object(fields) => levels == 0 || fields.values().any(|it| exceeds(it, levels - 1)),
        _ => false,
    }
}

/// A call that is too deep is never run, and the provider's own form of the reply is left out if it is.
pub(crate) fn bound(reply: &mut Reply) {
    for call in &mut reply.calls {
        if let Some(why) = call.arguments.as_ref().ok().and_then(|arguments| excess(arguments.values())) {
            call.arguments = Err(BrokenArguments::Invalid(why));
        }
    }
    reply.native.take_if(|native| excess(&serde_json::to_value(native).ok()).is_some());
}
