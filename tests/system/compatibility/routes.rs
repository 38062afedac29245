//! Finds the changes to an OpenAPI description that would break a client of the old one.

use longarm_tests::prelude::*;

use super::schema::{Comparison, Flow};

pub fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (path, methods) in entries(&old["paths"]) {
        for (method, was) in entries(methods) {
            let at = format!("{} {path}", method.to_uppercase());
            match new["paths"][path].get(method) {
                Some(is) => found.extend(operation_breaks(&at, [old, new], [was, is])),
                None => found.push(format!("{at} is gone")),
            }
        }
    }
    found
}

fn operation_breaks(at: &str, [old, new]: [&Value; 2], [was, is]: [&Value; 2]) -> Vec<String> {
    let compare =
        |flow, at: &str, was: &Value, is: &Value| Comparison::new(old, new, flow).breaks(at, was, is);
    let bodies = |flow, at: &str, was: &Value, is: &Value| {
        let each = entries(&was["content"]).map(|(media, body)| match is["content"].get(media) {
            Some(successor) => compare(flow, at, &body["schema"], &successor["schema"]),
            None => vec![format!("{at} is no longer {media}")],
        });
        each.flatten().collect::<Vec<_>>()
    };
    let mut found = compare(Flow::Sent, &format!("{at}: parameters"), &parameters(was), &parameters(is));
    found.extend(bodies(Flow::Sent, &format!("{at}: body"), &was["requestBody"], &is["requestBody"]));
    if is["requestBody"]["required"] == true && was["requestBody"]["required"] != true {
        found.push(format!("{at} now needs a body"));
    }
    if was["security"] == json!([]) && is["security"] != json!([]) {
        found.push(format!("{at} now needs a token"));
    }
    if was["operationId"] != is["operationId"] {
        found.push(format!("{at} has another name in generated clients"));
    }
    for (status, reply) in entries(&was["responses"]) {
        match is["responses"].get(status) {
            Some(successor) => {
                found.extend(bodies(Flow::Read, &format!("{at}: reply {status}"), reply, successor))
            }
            None => found.push(format!("{at} no longer replies {status}")),
        }
    }
    found
}

/// An operation's parameters, as the schema of one object.
fn parameters(operation: &Value) -> Value {
    let (mut schema, mut required) = (json!({"type": "object"}), Vec::new());
    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        let [place, name] = ["in", "name"].map(|key| parameter[key].as_str().unwrap_or_default());
        schema["properties"][format!("{place}.{name}")] = parameter["schema"].clone();
        required.extend((parameter["required"] == true).then(|| format!("{place}.{name}")));
    }
    schema["required"] = required.into();
    schema
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[test]
fn each_kind_of_break_in_the_real_description_is_found() -> Result<()> {
    let real: Value = serde_json::from_str(include_str!("../../../docs/openapi.json"))?;
    assert_eq!(breaks(&real, &real), [""; 0]);
    let call = "/paths/~1v1~1tools~1{name}/post";
    let changes = [
        ("/paths/~1v1~1tools".into(), json!({}), "GET /v1/tools is gone"),
        (format!("{call}/parameters/1/required"), json!(true), "parameters.query.wait is now required"),
        (format!("{call}/parameters/1/name"), json!("patience"), "parameters.query.wait is gone"),
        (format!("{call}/responses"), json!({}), "no longer replies 202"),
        (format!("{call}/requestBody"), json!({"required": true}), "now needs a body"),
        ("/paths/~1healthz/get/security".into(), Value::Null, "GET /healthz now needs a token"),
        ("/components/schemas/NewCall/properties".into(), json!({}), "body.arguments is gone"),
        ("/components/schemas/CallState/required".into(), json!([]), "reply 200.call_id may now be absent"),
        (
            "/components/schemas/TurnStatus/oneOf/1/const".into(),
            json!("paused"),
            "can no longer be \"waiting\"",
        ),
    ];
    for (pointer, value, expected) in changes {
        let mut changed = real.clone();
        *changed.pointer_mut(&pointer).with_context(|| format!("there is no {pointer}"))? = value;
        let found = breaks(&real, &changed);
        ensure!(found.iter().any(|it| it.contains(expected)), "{pointer} gave {found:?}");
    }
    Ok(())
}
