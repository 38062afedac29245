//! The code, git and system tools, and the owner's switches.

use super::*;

#[tokio::test]
async fn python_runs_in_the_workspace_and_can_time_out() {
    let bench = Bench::start().await;
    fs::write(bench.workspace.join("helper.py"), "answer = 42").unwrap();
    let reply =
        bench.call("execute_python", json!({"code": "import helper\nprint(helper.answer)\n1 / 0"})).await;
    assert!(
        !reply.ok && reply.text.starts_with("42\n") && reply.text.contains("ZeroDivisionError"),
        "{reply:?}"
    );
    let reply =
        bench.call("execute_python", json!({"code": "import time; time.sleep(300)", "timeout": 0.3})).await;
    assert_eq!(reply.data["timed_out"], true);
}

#[tokio::test]
async fn javascript_may_use_require_or_import_and_await() {
    let bench = Bench::start().await;
    for code in [
        "console.log(require('fs').existsSync('present'))",
        "import fs from 'fs'\nconsole.log(fs.existsSync('/mnt/user-data/workspace/present'))",
        "console.log(await Promise.resolve(true))",
    ] {
        assert_eq!(bench.call("execute_javascript", json!({"code": code})).await.text, "true\n[exit code 0]");
    }
}

#[tokio::test]
async fn the_git_tools_follow_a_repository_from_its_first_commit() {
    let settings =
        json!({"shell": {"env": {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CEILING_DIRECTORIES": "/tmp"}}});
    let bench = Bench::with(settings).await;
    let text = async |tool, arguments| bench.call(tool, arguments).await.text;
    assert!(text("git_diff", json!({})).await.contains("not a git repository"));
    assert!(bench.run("git init -q && echo one > a && git add a").await.ok);
    assert!(text("git_diff", json!({})).await.contains("+one"));
    assert!(bench.call("git_commit", json!({"message": "--first $(touch ran)"})).await.ok);
    assert!(text("git_status", json!({})).await.contains("?? present"));

    fs::write(bench.workspace.join("a"), "two\n").unwrap();
    assert!(text("git_diff", json!({"path": "a"})).await.contains("-one\n+two"));
    assert_eq!(text("git_diff", json!({"staged": true})).await, "[exit code 0]");
    assert!(!bench.call("git_diff", json!({"revision": "--output=ran"})).await.ok);
    assert!(bench.call("git_commit", json!({"message": "second"})).await.ok);
    assert!(text("git_commit", json!({"message": "third"})).await.contains("nothing to commit"));
    let log = text("git_log", json!({})).await;
    assert!(log.contains(": second\n") && log.contains(": --first $(touch ran)\n"), "{log}");
    assert!(!text("git_log", json!({"limit": 1})).await.contains("first"));
    assert!(!bench.workspace.join("ran").exists());
}

#[tokio::test]
async fn system_information_agrees_with_the_machine() {
    let bench = Bench::start().await;
    let info = bench.call("get_system_info", json!({})).await.data;
    assert_eq!(format!("{}\n", info["kernel"].as_str().unwrap()), bench.run("uname -r").await.data["stdout"]);
    assert!(info["memory_total_bytes"].as_u64() > info["memory_available_bytes"].as_u64());
    assert!(info["programs"].as_array().unwrap().contains(&json!("bash")));
}

#[tokio::test]
async fn a_tool_that_is_switched_off_or_lacks_its_program_is_not_offered() {
    let settings = json!({
        "tools": {"shell": {"enabled": false}},
        "shell": {"env": {"PATH": "/nowhere"}},
        "labels": {"os": "plan9"},
    });
    let bench = Bench::with(settings).await;
    let hello = bench.hello().await;
    let is_offered = |tool: &str| hello.tools.iter().any(|offered| offered == tool);
    assert!(is_offered("read_file") && !is_offered("run_command") && !is_offered("git_log"));
    assert_eq!((&*hello.lacks["execute_python"], &*hello.labels["os"]), ("python3", "plan9"));
    assert_eq!(hello.labels["arch"], std::env::consts::ARCH);
    assert!(bench.run("true").await.text.contains("tools.shell.enabled"));
    let missing = bench.call("execute_python", json!({"code": ""})).await;
    assert!(missing.data["exit_code"] == 127 && missing.text.contains("python3"), "{missing:?}");
}

#[tokio::test]
async fn a_read_only_workspace_is_changed_by_neither_commands_nor_file_tools() {
    let bench = Bench::with(json!({"read_only": true})).await;
    assert!(bench.run("cat present").await.ok);
    assert!(!bench.run("echo x > present").await.ok);
    assert!(!bench.call("write_file", json!({"path": "present", "content": "x"})).await.ok);
    assert_eq!(fs::read(bench.workspace.join("present")).unwrap(), b"");
}

#[tokio::test]
async fn commands_and_file_tools_share_a_private_workspace_that_others_cannot_read() {
    let bench = Bench::with(json!({"private_workspaces": true})).await;
    assert!(bench.call("write_file", json!({"path": "note", "content": "mine"})).await.ok);
    assert_eq!(bench.run("cat note").await.data["stdout"], "mine");
    let mut stranger = bench.command("cat note ../chat/note");
    stranger.context = Some(CallContext { conversation: "other".into(), ..CallContext::default() });
    assert_eq!(bench.reply(&stranger).await.data["stdout"], "");
}
