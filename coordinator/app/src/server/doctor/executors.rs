//! What each executor said about itself, and what in it needs attention.

use std::collections::BTreeMap;

use longarm_api::wire::{Executor, Tool};

use super::report::Report;

pub fn check(executors: &[Executor], catalogue: &[Tool], server_version: &str, report: &mut Report) {
    if executors.is_empty() {
        let fix = "Add one with `longarm executors invite NAME`, or set `local_executor: true`.";
        report.warn("executors", format!("there is none, so no command can run\n{fix}"));
    }
    for executor in executors {
        let Executor { name, version, os, arch, sandbox, shell_mode, path, .. } = executor;
        let label = format!("executor {name}");
        if !executor.online {
            let seen =
                executor.last_seen.map_or("never connected".into(), |time| format!("last seen {time:.0}"));
            let fix = match executor.local {
                true => "Its coordinator's log says why.".to_owned(),
                false => {
                    format!("Start `longarm-executor run` there, or run `longarm executors revoke {name}`.")
                }
            };
            report.warn(&label, format!("offline, {seen}\n{fix}"));
            continue;
        }
        let workspace =
            if executor.workspace.is_empty() { "the folder that you ask from" } else { &executor.workspace };
        report.ok(
            &label,
            format!("online, {os} {arch}, sandbox {sandbox}, shell {shell_mode}\nworkspace: {workspace}\nPATH: {path}"),
        );
        if sandbox == "none" {
            let fix = match os.as_str() {
                "windows" => "Windows has none. Run it under an account of its own.",
                "macos" => "Turn `sandbox` on in its settings. If it is on, its log says why it failed.",
                _ => "Turn `sandbox` on in its settings. It needs Linux with Landlock.",
            };
            report
                .warn(&label, format!("has no sandbox, so commands can reach all that its user can\n{fix}"));
        }
        if version != server_version {
            report.warn(
                &label,
                format!("is version {version}, and the server {server_version}\nUpgrade the older."),
            );
        }
        let mut tools_by_program = BTreeMap::<_, Vec<&str>>::new();
        let is_off = |name: &str| catalogue.iter().any(|tool| tool.name == name && !tool.enabled);
        for (tool, program) in executor.lacks.iter().filter(|(tool, _)| !is_off(tool)) {
            tools_by_program.entry(program).or_default().push(tool);
        }
        for (program, tools) in tools_by_program {
            let fix =
                format!("Install {program} there, on the PATH above, and reload or restart the executor.");
            report.warn(&label, format!("lacks {program}, so it does not offer {}\n{fix}", tools.join(", ")));
        }
    }
}
