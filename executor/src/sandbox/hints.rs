//! Tells a model when a command's failure looks like the sandbox's doing.

use super::SandboxConfig;

pub(super) fn explain(config: &SandboxConfig, stderr: &str) -> Option<&'static str> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
    let is_refused = cfg!(target_os = "macos") && says(&["Operation not permitted"]) && !says(&["kill"]);
    if is_refused || says(&["Read-only file system", "read-only file system"]) {
        Some(
            "The sandbox lets commands write only to the workspace and $TMPDIR. The executor's owner can \
             open more with `sandbox.writable`.",
        )
    } else if says(&["kill"]) && says(&["Operation not permitted"]) {
        Some(
            "In the sandbox a command can signal only what it started. For what an earlier command left running, give its pid to `kill_process`.",
        )
    } else if says(&["no new privileges", "sudo: /", "must be setuid"]) {
        Some("Commands cannot gain privileges unless the executor's owner turns `sandbox.enabled` off.")
    } else if !config.network && says(&["unreachable", "resolve host", "name resolution", "EAI_AGAIN"]) {
        Some("The executor's owner has turned the network off with `sandbox.network`.")
    } else if says(&[
        "(publickey",
        "Host key verification failed",
        "could not read Username",
        "/.ssh",
        "/.aws",
    ]) {
        Some("The sandbox hides credentials. The executor's owner can show them with `sandbox.readable`.")
    } else if config.max_processes.is_some() && says(&["Resource temporarily unavailable", "new thread"]) {
        Some("The command may have reached `sandbox.max_processes`.")
    } else if config.max_memory_mb.is_some() && says(&["Killed", "MemoryError", "allocat", "out of memory"]) {
        Some("The command may have reached `sandbox.max_memory_mb`.")
    } else if says(&[" /tmp/", "'/tmp/", "\"/tmp/", "‘/tmp/"]) && says(&["No such file or directory"]) {
        Some("In the sandbox /tmp is this workspace's own, and lacks the files of the machine's /tmp.")
    } else if says(&[" /tmp/", "'/tmp/", "\"/tmp/", "‘/tmp/"]) && says(&["Permission denied"]) {
        Some("The sandbox may keep commands from writing to /tmp here. Use $TMPDIR.")
    } else {
        None
    }
}

/// A model that was told of bash finds out here that it has another shell.
pub(super) fn explain_powershell(stderr: &str) -> Option<&'static str> {
    let signs = [
        "ParserError",
        "ParseException",
        "is not recognized as",
        "A parameter cannot be found",
        "positional",
    ];
    (signs.iter().any(|sign| stderr.contains(sign)))
        .then_some("This executor is on Windows, where a command is PowerShell and not bash.")
}
