//! What `doctor` found, and how it is printed.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::terminal;

#[derive(Default, Serialize)]
pub struct Report {
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: String,
    level: Level,
    finding: String,
    /// Details, or the fix.
    notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warn,
    Fail,
}

/// In each text, the first line is the finding and any others are its notes.
impl Report {
    pub fn ok(&mut self, name: &str, text: impl AsRef<str>) {
        self.add(name, Level::Ok, text.as_ref());
    }

    pub fn warn(&mut self, name: &str, text: impl AsRef<str>) {
        self.add(name, Level::Warn, text.as_ref());
    }

    pub fn fail(&mut self, name: &str, error: impl Into<anyhow::Error>) {
        self.add(name, Level::Fail, &terminal::explain(&error.into()));
    }

    pub fn outcome(&mut self, name: &str, outcome: Result<String, impl Into<anyhow::Error>>) {
        match outcome {
            Ok(text) => self.ok(name, text),
            Err(error) => self.fail(name, error),
        }
    }

    fn add(&mut self, name: &str, level: Level, text: &str) {
        let mut lines = text.lines().map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned());
        let finding = lines.next().unwrap_or_default();
        self.checks.push(Check { name: name.to_owned(), level, finding, notes: lines.collect() });
    }

    /// Warnings alone do not fail it.
    pub fn print(&self, as_json: bool) -> Result<ExitCode> {
        if as_json {
            terminal::json(self)?;
        } else {
            let width = self.checks.iter().map(|check| check.name.len()).max().unwrap_or_default();
            for Check { name, level, finding, notes } in &self.checks {
                let level = match level {
                    Level::Ok => "ok",
                    Level::Warn => "warn",
                    Level::Fail => "FAIL",
                };
                terminal::out(format!("{level:<4}  {name:<width$}  {finding}"))?;
                notes.iter().try_for_each(|note| terminal::out(format!("      {:width$}  {note}", "")))?;
            }
        }
        let failed = self.checks.iter().any(|check| check.level == Level::Fail);
        Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
