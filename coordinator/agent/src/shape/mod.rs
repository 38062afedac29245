//! Checks JSON against a schema that an owner wrote.

mod effort;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::{Map, Value};

use effort::Effort;

const LOCATION: &str = "urn:longarm:schema";
const DRAFTS: [&str; 3] = [
    "https://json-schema.org/draft/2020-12/schema",
    "http://json-schema.org/draft-07/schema#",
    "http://json-schema.org/draft-04/schema#",
];

pub struct JsonShape {
    schemas: Schemas,
    index: SchemaIndex,
    effort: Effort,
}

impl JsonShape {
    /// A `$ref` can only point within the schema: no file or URL is read.
    pub fn new(schema: &Map<String, Value>) -> Result<Self, String> {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error: boon::CompileError| format!("its schema is not valid: {error:#}");
        compiler.add_resource(LOCATION, Value::Object(schema.clone())).map_err(invalid)?;
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { schemas, index, effort: Effort::new(schema) })
    }

    /// For a schema from elsewhere, which may be of an older draft or have patterns in another language's
    /// syntax. Its tool then checks those itself.
    pub fn lenient(schema: &Map<String, Value>) -> Result<Self, String> {
        Self::new(schema).or_else(|why| {
            let mut schema = schema.clone();
            drop_patterns(&mut schema);
            let mut drafts = DRAFTS.into_iter().map(|draft| {
                schema.insert("$schema".into(), draft.into());
                Self::new(&schema)
            });
            drafts.find_map(Result::ok).ok_or(why)
        })
    }

    /// The error names each place that does not fit.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        if !self.effort.is_bearable(value) {
            return Err("it is nested too deeply for this schema to be checked in good time".into());
        }
        self.schemas.validate(value, self.index).map_err(|error| {
            let report = format!("{error:#}");
            report.split_once('\n').map_or(report.as_str(), |(_, places)| places).to_owned()
        })
    }
}

fn drop_patterns(schema: &mut Map<String, Value>) {
    schema.retain(|key, value| !(key == "pattern" && value.is_string()));
    for value in schema.values_mut() {
        match value {
            Value::Object(inner) => drop_patterns(inner),
            Value::Array(items) => items.iter_mut().filter_map(Value::as_object_mut).for_each(drop_patterns),
            _ => {}
        }
    }
}
