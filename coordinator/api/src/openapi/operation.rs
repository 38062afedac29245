//! The description of one route.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::Schemas;
use crate::{
    table::{Access, Route},
    wire::Problem,
};

const JSON: &str = "application/json";

pub(crate) struct Operation<'a> {
    schemas: &'a mut Schemas,
    /// Those of the path come first, in order.
    parameters: Vec<Value>,
    body: Value,
    responses: Value,
}

impl<'a> Operation<'a> {
    pub(super) fn describe(route: &Route, schemas: &'a mut Schemas) -> Value {
        let names = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name: &str| {
            let schema = json!({ "type": "string", "minLength": 1 });
            json!({ "name": name.trim_start_matches('*'), "in": "path", "required": true, "schema": schema })
        };
        let parameters = names.map(parameter).collect();
        let mut operation = Self { schemas, parameters, body: Value::Null, responses: json!({}) };
        route.facts.iter().for_each(|fact| fact(&mut operation));
        operation.fails_with::<Problem>("application/problem+json");

        let Self { parameters, body, responses, .. } = operation;
        let mut described = json!({
            "operationId": id(route),
            "tags": [route.tag],
            "summary": route.summary,
            "parameters": parameters,
            "responses": responses,
        });
        if !body.is_null() {
            described["requestBody"] = body;
        }
        match route.access {
            Access::Public | Access::Page => described["security"] = json!([]),
            Access::Owners => described["description"] = "Only an owner may do this.".into(),
            Access::Scrapers => {
                described["description"] =
                    "It takes an owner's token, or the setting `metrics_token`.".into();
            }
            Access::Users => {}
        }
        described
    }

    /// `T` is the type of the path's one parameter, or a tuple of them all.
    pub fn path<T: JsonSchema>(&mut self) {
        let schema = self.schemas.parameters.subschema_for::<T>().to_value();
        let each = schema["prefixItems"].as_array().cloned().unwrap_or_else(|| vec![schema]);
        for (parameter, schema) in self.parameters.iter_mut().zip(each) {
            if parameter["in"] == "path"
                && schema != json!({ "type": "string" })
                && schema["type"] != "object"
            {
                parameter["schema"] = schema;
            }
        }
    }

    pub fn query<T: JsonSchema>(&mut self) {
        let whole = self.schemas.parameters.subschema_for::<T>().to_value();
        for (name, mut schema) in whole["properties"].as_object().cloned().into_iter().flatten() {
            let required = whole["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let mut parameter = json!({ "name": name, "in": "query", "required": required });
            if let Some(description) = schema.as_object_mut().and_then(|it| it.shift_remove("description")) {
                parameter["description"] = description;
            }
            parameter["schema"] = without_null(schema);
            self.parameters.push(parameter);
        }
    }

    pub fn header(&mut self, name: &str, description: &str) {
        if self.parameters.iter().all(|parameter| parameter["name"] != name) {
            let schema = json!({ "type": "string" });
            self.parameters
                .push(json!({ "name": name, "in": "header", "description": description, "schema": schema }));
        }
    }

    pub fn takes_json<T: JsonSchema>(&mut self) {
        self.body["content"][JSON] = json!({ "schema": self.schemas.requests.subschema_for::<T>() });
    }

    pub fn takes(&mut self, media_type: &str) {
        self.body["content"][media_type] = raw(media_type);
    }

    pub fn gives_json<T: JsonSchema>(&mut self, status: StatusCode, media_type: &str) {
        let schema = self.schemas.replies.subschema_for::<T>();
        self.answers(status)["content"][media_type] = json!({ "schema": schema });
    }

    pub fn gives(&mut self, status: StatusCode, media_type: &str) {
        self.answers(status)["content"][media_type] = raw(media_type);
    }

    pub fn answers(&mut self, status: StatusCode) -> &mut Value {
        let response = &mut self.responses[status.as_str()];
        response["description"] = status.canonical_reason().unwrap_or_default().into();
        response
    }

    pub fn fails_with<T: JsonSchema>(&mut self, media_type: &str) {
        let schema = self.schemas.replies.subschema_for::<T>();
        self.responses["default"]["description"] = "An error, with its cause and the next step".into();
        self.responses["default"]["content"][media_type] = json!({ "schema": schema });
    }
}

fn raw(media_type: &str) -> Value {
    match media_type {
        JSON | "text/event-stream" => json!({}),
        text if text.starts_with("text/") => json!({ "schema": { "type": "string" } }),
        _ => json!({ "schema": { "type": "string", "format": "binary" } }),
    }
}

/// A query has no way to say null: the parameter is left out instead.
fn without_null(mut schema: Value) -> Value {
    let Some(fields) = schema.as_object_mut() else { return schema };
    fields.retain(|name, value| name != "default" || !value.is_null());
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(choices)) = fields.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(kind) = fields.get_mut("type")
        && let Some([only, null]) = kind.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *kind = only.clone();
    }
    schema
}

/// Such as `post_turns_by_id_cancel`. Generated clients name their methods after it, so it depends on
/// nothing that may be reworded.
fn id(route: &Route) -> String {
    let path = route.path.strip_prefix("/v1").unwrap_or(&route.path).replace('{', "by_");
    let words = path.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let method = route.method.as_str().to_ascii_lowercase();
    [method.as_str()].into_iter().chain(words).collect::<Vec<_>>().join("_")
}
