//! Loads a settings type from its file and the environment.

use std::{
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use crate::{
    environment::{self, Variables},
    error::{ConfigError, Mistake, Origin},
    fit::Fitter,
    shape::Shape,
    tree::{Content, Node},
    yaml,
};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A settings file, and the variables that override it.
pub struct Source {
    file: PathBuf,
    prefix: &'static str,
    variables: Variables,
}

impl Source {
    /// `longarm.yaml` in `home`, and variables such as `LONGARM_LISTEN__HTTP`.
    pub fn coordinator(home: &Path) -> Self {
        Self::new(home.join("longarm.yaml"), "LONGARM_")
    }

    /// `executor.yaml` in `home`, and variables such as `LONGARM_EXECUTOR_SHELL__MODE`.
    pub fn executor(home: &Path) -> Self {
        Self::new(home.join("executor.yaml"), "LONGARM_EXECUTOR_")
    }

    /// A file that no variable overrides.
    pub fn document(file: &Path) -> Self {
        // No variable's name has an equals sign.
        Self::new(file.to_owned(), "=")
    }

    fn new(file: PathBuf, prefix: &'static str) -> Self {
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        Self { file, prefix, variables: variables.collect() }
    }

    /// Reads these variables in place of the process's own.
    pub fn with_environment(
        self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { variables, ..self }
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    /// A file that is missing or empty gives the type's defaults.
    pub fn load<T: DeserializeOwned + JsonSchema>(&self) -> Result<T, ConfigError> {
        let bytes = self.read()?;
        self.interpret(&bytes).map_err(|mistake| mistake.in_file(&self.file))
    }

    fn read(&self) -> Result<Vec<u8>, ConfigError> {
        let mut bytes = Vec::new();
        match File::open(&self.file).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(_) => Ok(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound && !self.file.is_symlink() => {
                // Running on defaults while the user's file is ignored could loosen a policy unnoticed.
                let near_misses = ["yml", "json", "yaml.txt"].map(|ending| self.file.with_extension(ending));
                let Some(misnamed) = near_misses.iter().find(|path| path.exists()) else { return Ok(bytes) };
                let advice = format!("Rename it to {}.", self.file.display());
                Err(Origin::File.mistake("settings are not read from this name", advice).in_file(misnamed))
            }
            Err(source) => Err(ConfigError::Unreadable { file: self.file.clone(), source }),
        }
    }

    pub(crate) fn interpret<T: DeserializeOwned + JsonSchema>(&self, bytes: &[u8]) -> Result<T, Mistake> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            let problem = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Origin::File.mistake(problem, "Check that it is the right file."));
        }
        // A byte order mark overrides UTF-8. Bytes that do not decode are refused only inside a value.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(Origin::File.mistake("the file is not UTF-8 text", "Save it as UTF-8."));
        }
        let shape = Shape::of::<T>();
        let mut written = yaml::parse(&text, None)?;
        if matches!(written.content, Content::Map(_) | Content::Empty) {
            environment::apply(&self.variables, self.prefix, &shape, &mut written)?;
        }
        let mut fitter = Fitter::new(&shape, &self.variables);
        let settings = fitter.settings(&written)?;
        serde_path_to_error::deserialize(settings)
            .map_err(|error| refused(&error, &written, &fitter.sensitive))
    }
}

/// A value of the right shape that its own type refuses, such as an address with no port.
fn refused(
    error: &serde_path_to_error::Error<serde_json::Error>,
    written: &Node,
    sensitive: &[String],
) -> Mistake {
    let mut node = written;
    for segment in error.path() {
        let child = match (segment, &node.content) {
            (Segment::Map { key }, _) => node.get(key),
            (Segment::Seq { index }, Content::List(items)) => items.get(*index),
            _ => None,
        };
        let Some(child) = child else { break };
        node = child;
    }
    let mut reason = error.inner().to_string();
    // Replacing a few letters would garble the sentence, and they are no credential.
    for value in sensitive.iter().filter(|value| value.len() > 3) {
        reason = reason.replace(&format!("{value:?}"), "[hidden]").replace(value, "[hidden]");
    }
    let advice = match reason.contains("socket address") {
        true => "Write an IP address and a port, such as 127.0.0.1:7420 or 0.0.0.0:7420.",
        false => "docs/configuration.md describes every setting.",
    };
    node.origin.mistake(format_args!("`{}` is not valid: {reason}", error.path()), advice)
}
