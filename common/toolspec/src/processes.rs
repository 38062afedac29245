//! Arguments of the tools that start or look at processes.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Arguments, Descriptor, Effect, Spec, ToolArgs, rename, skills::RunSkillScript};

pub(crate) const TOOLS: &[Descriptor] = &[
    Descriptor::of::<RunCommand>(),
    Descriptor::of::<RunBackground>(),
    Descriptor::of::<CheckProcess>(),
    Descriptor::of::<KillProcess>(),
    Descriptor::of::<WriteProcess>(),
    Descriptor::of::<ExecutePython>(),
    Descriptor::of::<ExecuteJavascript>(),
    Descriptor::of::<GitStatus>(),
    Descriptor::of::<GitDiff>(),
    Descriptor::of::<GitLog>(),
    Descriptor::of::<GitCommit>(),
    Descriptor::of::<GetSystemInfo>(),
    Descriptor::of::<RunSkillScript>(),
];

/// Whether a tool starts a command, and so needs room under an executor's `capacity`.
pub fn starts_command(tool: &str) -> bool {
    [
        RunCommand::SPEC,
        RunBackground::SPEC,
        ExecutePython::SPEC,
        ExecuteJavascript::SPEC,
        GitStatus::SPEC,
        GitDiff::SPEC,
        GitLog::SPEC,
        GitCommit::SPEC,
        RunSkillScript::SPEC,
    ]
    .iter()
    .any(|spec| spec.name == tool)
}

/// Whether a variable says where programs are, or which version of them is active.
pub fn is_toolchain_variable(name: &str) -> bool {
    const NAMES: &str = "PATH VIRTUAL_ENV PYTHONPATH PYENV_ROOT PYENV_VERSION CONDA_PREFIX CONDA_DEFAULT_ENV \
        MAMBA_ROOT_PREFIX CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH GOROOT GOBIN GOTOOLCHAIN JAVA_HOME \
        ANDROID_HOME SDKMAN_DIR NODE_PATH NVM_DIR NVM_BIN VOLTA_HOME PNPM_HOME BUN_INSTALL DENO_INSTALL \
        GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR DOTNET_ROOT \
        HOMEBREW_PREFIX CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH";
    NAMES.split(' ').any(|known| known == name)
}

/// Run a bash command (PowerShell on Windows) in the workspace. Without `timeout`, a slow command goes on in the background.
#[derive(Deserialize, JsonSchema)]
pub struct RunCommand {
    pub command: String,
    /// Seconds until it is killed.
    pub timeout: Option<f64>,
    pub working_directory: Option<String>,
    /// Names of stored secrets to set as variables.
    #[serde(default)]
    pub secrets: Vec<String>,
    /// Its standard input. It is not in the schema, so only a custom tool gives any.
    #[schemars(skip)]
    pub input: Option<String>,
}

impl ToolArgs for RunCommand {
    const SPEC: Spec = Spec::new("run_command", "shell", Effect::Keyed).aliases(&["shell_exec", "bash"]);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        respell_command(arguments);
        if let Some(given) = arguments.shift_remove("timeout_ms") {
            let milliseconds = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok());
            let milliseconds = milliseconds.ok_or("timeout_ms must be a number of milliseconds")?;
            arguments.entry("timeout").or_insert(Value::from(milliseconds / 1000.0));
        }
        Ok(())
    }
}

fn respell_command(arguments: &mut Arguments) {
    arguments.shift_remove("description");
    rename(arguments, "cmd", "command");
    rename(arguments, "cwd", "working_directory");
}

/// Start a bash command in the background and return its process_id. You are told when it ends.
#[derive(Deserialize, JsonSchema)]
pub struct RunBackground {
    pub command: String,
    /// Give it a terminal, for programs that need one.
    #[serde(default)]
    pub terminal: bool,
    /// Seconds until it is killed. Default: never.
    pub timeout: Option<f64>,
    pub working_directory: Option<String>,
    /// Names of stored secrets to set as variables.
    #[serde(default)]
    pub secrets: Vec<String>,
}

impl ToolArgs for RunBackground {
    const SPEC: Spec = Spec::new("run_background", "shell", Effect::Keyed);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        respell_command(arguments);
        rename(arguments, "tty", "terminal");
        rename(arguments, "pty", "terminal");
        Ok(())
    }
}

/// Show a process's state, and its output since the last check.
#[derive(Deserialize, JsonSchema)]
pub struct CheckProcess {
    pub process_id: String,
    /// Seconds to wait for it to end first, at most 600.
    pub wait: Option<f64>,
    /// Read one page of output from this byte instead.
    pub offset: Option<u64>,
}

impl ToolArgs for CheckProcess {
    // A check moves the place where the next one starts, so a repeat must not be a second check.
    const SPEC: Spec = Spec::new("check_process", "shell", Effect::Keyed);
}

/// End a background process and everything that it started.
#[derive(Deserialize, JsonSchema)]
pub struct KillProcess {
    pub process_id: String,
}

impl ToolArgs for KillProcess {
    const SPEC: Spec = Spec::new("kill_process", "shell", Effect::Keyed);
}

/// Write to the standard input of a process started by run_background.
#[derive(Deserialize, JsonSchema)]
pub struct WriteProcess {
    pub process_id: String,
    /// Sent as it is: end a line with a newline.
    pub input: String,
    /// End its input afterwards.
    #[serde(default)]
    pub close: bool,
}

impl ToolArgs for WriteProcess {
    const SPEC: Spec = Spec::new("write_process", "shell", Effect::Keyed);
}

/// Run Python in the workspace, with its .venv if it has one. Print what you want to see.
#[derive(Deserialize, JsonSchema)]
pub struct ExecutePython {
    pub code: String,
    /// Seconds until it is killed.
    pub timeout: Option<f64>,
}

impl ToolArgs for ExecutePython {
    const SPEC: Spec = Spec::new("execute_python", "code", Effect::Keyed);
}

/// Run JavaScript with Node.js in the workspace. Print what you want to see.
#[derive(Deserialize, JsonSchema)]
pub struct ExecuteJavascript {
    pub code: String,
    /// Seconds until it is killed.
    pub timeout: Option<f64>,
}

impl ToolArgs for ExecuteJavascript {
    const SPEC: Spec = Spec::new("execute_javascript", "code", Effect::Keyed);
}

/// Show the branch and the changed files of a git repository.
#[derive(Deserialize, JsonSchema)]
pub struct GitStatus {
    /// The repository's folder, if not the workspace.
    pub working_directory: Option<String>,
}

impl ToolArgs for GitStatus {
    const SPEC: Spec = Spec::new("git_status", "git", Effect::Read);
}

/// Show the changes to tracked files since the last commit.
#[derive(Deserialize, JsonSchema)]
pub struct GitDiff {
    /// Only this file or folder.
    pub path: Option<String>,
    /// Only what is staged.
    #[serde(default)]
    pub staged: bool,
    /// Compare with this commit or range instead.
    pub revision: Option<String>,
    /// The repository's folder, if not the workspace.
    pub working_directory: Option<String>,
}

impl ToolArgs for GitDiff {
    const SPEC: Spec = Spec::new("git_diff", "git", Effect::Read);
}

/// List the latest commits.
#[derive(Deserialize, JsonSchema)]
pub struct GitLog {
    /// How many. Default: 20.
    pub limit: Option<u32>,
    /// Only commits that touch this file or folder.
    pub path: Option<String>,
    /// The repository's folder, if not the workspace.
    pub working_directory: Option<String>,
}

impl ToolArgs for GitLog {
    const SPEC: Spec = Spec::new("git_log", "git", Effect::Read);
}

/// Commit what is staged, or every change if nothing is.
#[derive(Deserialize, JsonSchema)]
pub struct GitCommit {
    pub message: String,
    /// The repository's folder, if not the workspace.
    pub working_directory: Option<String>,
}

impl ToolArgs for GitCommit {
    const SPEC: Spec = Spec::new("git_commit", "git", Effect::Keyed);
}

/// Describe the machine: system, processors, memory, disk, load and installed programs.
#[derive(Deserialize, JsonSchema)]
pub struct GetSystemInfo {}

impl ToolArgs for GetSystemInfo {
    const SPEC: Spec = Spec::new("get_system_info", "system", Effect::Read);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn other_agents_spellings_of_a_command_are_accepted() {
        let tool = Descriptor::of::<RunCommand>();
        let given = json!({"command": "ls", "description": "look", "timeout_ms": "1500"});
        let accepted = tool.accept("shell_exec", &tool.describe().1, serde_json::from_value(given).unwrap());
        assert_eq!(accepted.map(Value::Object), Ok(json!({"command": "ls", "timeout": 1.5})));
    }
}
