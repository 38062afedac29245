//! `executor.yaml`, which is also the coordinator's `local_executor` block.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    browser::BrowserConfig,
    connect::ConnectConfig,
    departure::ShutdownConfig,
    desktop::DesktopConfig,
    files::FilesConfig,
    ledger::LedgerConfig,
    policy::{Mode, Policy, Rules},
    sandbox::{ContainerConfig, Isolation, SandboxConfig},
    web::WebConfig,
};

/// What this executor does, and where. Only its machine's owner can change this.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExecutorConfig {
    /// The folder that tools work in. Absent: `workspace` in the executor's home. The local executor then
    /// works in whichever folder you run `longarm` from.
    #[schemars(extend("format" = "path"))]
    pub workspace: Option<PathBuf>,
    /// A conversation may choose any folder under one of these as its workspace.
    #[schemars(extend("format" = "path"))]
    pub workspace_roots: Vec<PathBuf>,
    /// Give each conversation a folder of its own inside `workspace`, hidden from the others.
    pub private_workspaces: bool,
    /// Let no tool or command change the workspace.
    pub read_only: bool,
    /// What selectors choose this executor by. `os` and `arch` are filled in.
    pub labels: BTreeMap<String, String>,
    /// How many commands may run at once, not counting background processes. 0: no limit.
    pub capacity: u32,
    /// Which commands run, in what environment, and how much of their output is kept.
    pub shell: ShellConfig,
    /// Switches for families of tools.
    pub tools: Families,
    /// What commands can read, write and reach.
    pub sandbox: SandboxConfig,
    /// Where commands run: `host`, in the sandbox, or `container`, in a container for each workspace.
    pub isolation: Isolation,
    /// The engine and image for `isolation: container`.
    pub container: ContainerConfig,
    /// Limits of the file tools, transfers and undo.
    pub files: FilesConfig,
    /// How this executor and its coordinator reach each other.
    pub connect: ConnectConfig,
    /// How long calls and their output are remembered.
    pub ledger: LedgerConfig,
    /// What happens to its work when the executor is told to stop.
    pub shutdown: ShutdownConfig,
}

/// How commands are judged and run.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShellConfig {
    /// With `allowlist`, any other command needs approval. With `full-access`, anything but `deny` runs.
    pub mode: Mode,
    /// The programs that run without approval, in place of the default list.
    pub allow: Option<Vec<String>>,
    /// Programs to add to the allowlist.
    pub also_allow: Vec<String>,
    /// Commands that never run, such as `git push`, beside the default ones.
    pub deny: Vec<String>,
    /// Whether a person may approve a command that is not on the allowlist. If not, it is denied.
    pub approvals: bool,
    /// Seconds after which a command with no timeout of its own goes to the background.
    pub timeout: f64,
    /// Variables of the executor's environment that commands get too. A name may end in `*`.
    pub pass_env: Vec<String>,
    /// Variables to set for every command, such as `PATH`.
    pub env: BTreeMap<String, String>,
    /// The most bytes of each output stream in a result. Longer output shows its start and its end.
    pub max_output_bytes: usize,
    /// The most output, in MiB, that is kept on disk for one command. Longer output loses its middle.
    pub output_cap_mb: u64,
    /// `run_background` is refused while this many background processes are running.
    pub max_background: usize,
}

impl Default for ShellConfig {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            allow: None,
            also_allow: Vec::new(),
            deny: Vec::new(),
            approvals: true,
            timeout: 30.0,
            pass_env: Vec::new(),
            env: BTreeMap::new(),
            max_output_bytes: 30_000,
            output_cap_mb: 64,
            max_background: 64,
        }
    }
}

impl ShellConfig {
    pub(crate) fn policy(&self) -> Policy {
        Policy::new(Rules {
            mode: self.mode,
            allow: self.allow.as_deref(),
            also_allow: &self.also_allow,
            deny: &self.deny,
            approvals: self.approvals,
        })
    }
}

/// The families of tools that run on an executor.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Families {
    /// Commands and background processes.
    pub shell: Family,
    /// Reading, changing, searching and transferring files.
    pub files: Family,
    /// `execute_python` and `execute_javascript`.
    pub code: Family,
    /// `git_status`, `git_diff`, `git_log` and `git_commit`.
    pub git: Family,
    /// `tail_file` and `check_file_modified`.
    pub observation: Family,
    /// `read_pdf`.
    pub pdf: Family,
    /// `get_system_info`.
    pub system: Family,
    /// Fetching pages and reaching Home Assistant from this machine.
    pub web: WebConfig,
    /// `run_skill_script`, and the files of skills.
    pub skills: Family,
    /// MCP servers that a coordinator starts here. They need `shell` too.
    pub mcp: Family,
    /// The browser tools.
    pub browser: BrowserConfig,
    /// The desktop tools.
    pub remote_session: DesktopConfig,
}

/// One family of tools.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Family {
    /// Whether this executor offers its tools.
    pub enabled: bool,
}

impl Default for Family {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Families {
    pub(crate) fn is_enabled(&self, family: &str) -> bool {
        match family {
            "shell" => self.shell.enabled,
            "files" => self.files.enabled,
            "code" => self.code.enabled,
            "git" => self.git.enabled,
            "observation" => self.observation.enabled,
            "pdf" => self.pdf.enabled,
            "system" => self.system.enabled,
            "web" => self.web.enabled,
            "skills" => self.skills.enabled,
            "mcp" => self.mcp.enabled,
            "browser" => self.browser.enabled,
            "remote_session" => self.remote_session.enabled,
            _ => false,
        }
    }

    /// Equal for settings under which open pages and desktops may stay.
    pub(crate) fn screens(&self) -> impl PartialEq {
        (&self.browser, &self.remote_session, &self.web, self.shell.enabled)
    }
}

impl ExecutorConfig {
    /// Equal for settings under which a program may read, write and reach the same things.
    pub(crate) fn confinement(&self) -> impl PartialEq {
        let Self { workspace, private_workspaces, read_only, sandbox, isolation, container, .. } = self;
        (workspace, private_workspaces, read_only, sandbox, isolation, container)
    }

    /// For an executor that is to see its commands through, and take on nothing else.
    pub fn without_tools(mut self) -> Self {
        let Families {
            shell,
            files,
            code,
            git,
            observation,
            pdf,
            system,
            web,
            skills,
            mcp,
            browser,
            remote_session,
        } = &mut self.tools;
        for family in [shell, files, code, git, observation, pdf, system, skills, mcp] {
            family.enabled = false;
        }
        (web.enabled, browser.enabled, remote_session.enabled) = (false, false, false);
        self
    }

    /// Finds values that have the right type and cannot work.
    pub fn check(&self) -> Result<(), String> {
        let shell = &self.shell;
        if shell.timeout.is_nan() || shell.timeout <= 0.0 {
            return Err("shell.timeout must be more than 0 seconds".into());
        }
        // A result holds each stream twice, escaped, and must fit in one gRPC message.
        if !(256..=500_000).contains(&shell.max_output_bytes) {
            return Err("shell.max_output_bytes must be from 256 to 500000".into());
        }
        if shell.output_cap_mb < 3 {
            return Err("shell.output_cap_mb must be at least 3".into());
        }
        if let Some(name) = shell.env.keys().find(|name| !crate::environment::is_variable_name(name)) {
            return Err(format!("shell.env: {name:?} is not a variable's name"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_belongs_to_a_family_with_a_switch() {
        for tool in longarm_toolspec::executor_tools() {
            assert!(Families::default().is_enabled(tool.spec.family), "{}", tool.spec.name);
            assert!(!ExecutorConfig::default().without_tools().tools.is_enabled(tool.spec.family));
        }
    }
}
