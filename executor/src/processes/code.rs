//! `execute_python` and `execute_javascript`. Code goes in on standard input, so it leaves no file behind.

use longarm_toolspec::processes::{ExecuteJavascript, ExecutePython};

use super::{Invocation, Site, Subject, virtual_paths};
use crate::{environment::find_program, runner::Stdin};

/// On Windows `python3` is often only a link to the Store.
pub const PYTHON: &[&str] = if cfg!(windows) { &["py", "python"] } else { &["python3", "python"] };
pub const NODE: &[&str] = &["node", "nodejs"];

pub fn python(ExecutePython { code, timeout }: ExecutePython, site: &Site) -> Invocation {
    let own =
        site.workspace.join(if cfg!(windows) { r".venv\Scripts\python.exe" } else { ".venv/bin/python" });
    let program =
        if own.exists() { own.to_string_lossy().into_owned() } else { first_found(PYTHON, site).into() };
    let stdin = Stdin::Text(virtual_paths::in_text(&code, site));
    Invocation { stdin, timeout, ..Invocation::new(Subject::Words(&["python3"]), program, ["-"]) }
}

pub fn javascript(ExecuteJavascript { code, timeout }: ExecuteJavascript, site: &Site) -> Invocation {
    let args = [if is_module(&code) { "--input-type=module" } else { "--input-type=commonjs" }, "-"];
    let stdin = Stdin::Text(virtual_paths::in_text(&code, site));
    Invocation { stdin, timeout, ..Invocation::new(Subject::Words(&["node"]), first_found(NODE, site), args) }
}

pub(super) fn first_found(names: &[&'static str], site: &Site) -> &'static str {
    names.iter().find(|name| find_program(site.path, name).is_some()).unwrap_or(&names[0])
}

/// Node.js before 22 must be told whether code uses `import` and a bare `await`, or `require`.
fn is_module(code: &str) -> bool {
    let declares =
        |line: &str| ["import ", "import{", "export "].iter().any(|word| line.trim_start().starts_with(word));
    code.lines().any(declares) || code.contains("await ") && !code.contains("require(")
}
