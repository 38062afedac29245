//! Checks JSON against a schema that an owner wrote.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::{Map, Value};

const LOCATION: &str = "urn:longarm:schema";

pub struct JsonShape {
    schemas: Schemas,
    index: SchemaIndex,
}

impl JsonShape {
    /// A `$ref` can only point within the schema: no file or URL is read.
    pub fn new(schema: &Map<String, Value>) -> Result<Self, String> {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error: boon::CompileError| format!("its schema is not valid: {error:#}");
        compiler.add_resource(LOCATION, Value::Object(schema.clone())).map_err(invalid)?;
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { schemas, index })
    }

    /// The error names each place that does not fit.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.schemas.validate(value, self.index).map_err(|error| {
            let report = format!("{error:#}");
            report.split_once('\n').map_or(report.as_str(), |(_, places)| places).to_owned()
        })
    }
}
