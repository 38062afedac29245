//! `run_command`: results, limits, secrets and policy.

use super::*;

#[tokio::test]
async fn a_command_reports_both_streams_and_its_exit_code() {
    let bench = Bench::start().await;
    let reply = bench.run("pwd; echo oops > /dev/stderr; exit 3").await;
    let folder = bench.workspace.display();
    assert_eq!((reply.ok, reply.text), (false, format!("{folder}\n[stderr]\noops\n[exit code 3]")));
    let seen = ["exit_code", "stdout", "stderr", "timed_out", "truncated"].map(|key| reply.data[key].clone());
    assert_eq!(json!(seen), json!([3, format!("{folder}\n"), "oops\n", false, false]));
    assert_eq!(bench.run("kill -SEGV $$").await.data["exit_code"], 139);
}

#[tokio::test]
async fn one_runner_serves_commands_in_turn_and_hands_them_no_descriptor() {
    let bench = Bench::start().await;
    let first = bench.run("echo $PPID").await;
    assert_eq!(bench.run("echo $PPID").await.data["stdout"], first.data["stdout"]);
    assert_eq!(bench.run("ls /proc/$$/fd; true").await.data["stdout"], "0\n1\n2\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_leads_its_session_and_gets_none_of_its_runners_signal_handling() {
    for sandbox in [true, false] {
        let bench = Bench::with(json!({"sandbox": {"enabled": sandbox}})).await;
        let status = bench.run("exec cat /proc/self/status").await.text;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
        assert_eq!(field("NSsid:"), field("NSpid:"));
        for mask in ["SigBlk:", "SigIgn:"] {
            // The C library keeps two signals above these for itself.
            assert_eq!(u64::from_str_radix(field(mask), 16).unwrap() % (1 << 31), 0, "{mask}");
        }
    }
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why_and_leaves_its_runner_usable() {
    let bench = Bench::start().await;
    let runner = bench.run("echo $PPID").await.data["stdout"].clone();
    // No system takes a variable of this size.
    let mut request = bench.command("true");
    request.secrets.insert("HUGE".into(), "x".repeat(3 << 20));
    let reply = bench.reply(&request).await;
    assert!(!reply.ok && reply.text.contains("Argument list too long"), "{}", reply.text);
    assert_eq!(bench.run("echo $PPID").await.data["stdout"], runner);
}

#[tokio::test]
async fn a_runner_that_was_killed_while_idle_is_replaced() {
    let bench = Bench::start().await;
    bench.run("echo $PPID > runner").await;
    let runner = bench.pids("runner").await[0];
    signal(runner, Signal::KILL);
    until("the runner to end", || !is_alive(runner)).await;
    assert!(bench.run("true").await.ok);
}

#[tokio::test]
async fn nothing_waits_for_input_a_terminal_or_an_editor() {
    let bench = Bench::start().await;
    let reply = bench.run("cat; read a; read b < /dev/tty; $EDITOR x; echo paged | $PAGER").await;
    assert_eq!((&reply.data["stdout"], &reply.data["exit_code"]), (&json!("paged\n"), &json!(0)));
}

#[tokio::test]
async fn a_timeout_ends_children_that_trap_term_or_leave_the_session_and_keeps_the_output() {
    let bench = Bench::start().await;
    let command = r#"trap '' TERM; sleep 300 & a=$!
        b=$(setsid sh -c 'sleep 300 >/dev/null 2>&1 & echo $!')
        echo $$ $a $b > pids; echo so far; sleep 300"#;
    let reply = bench.call("run_command", json!({"command": command, "timeout": 3})).await;
    assert!(!reply.ok && reply.text.contains("timed out after 3 s"), "{}", reply.text);
    assert_eq!((&reply.data["timed_out"], &reply.data["stdout"]), (&json!(true), &json!("so far\n")));
    assert_eq!(bench.pids("pids").await.into_iter().map(is_alive).collect::<Vec<_>>(), [false; 3]);
}

#[tokio::test]
async fn a_cancel_lets_the_command_clean_up() {
    let bench = Bench::start().await;
    let request = bench.command("trap 'echo tidied; exit 0' TERM; echo $$ > pid; sleep 300 & wait");
    let events = bench.send(&request).await;
    bench.file("pid").await;
    bench.cancel(&request).await;
    let reply = events.reply().await;
    assert!(!reply.ok && reply.data["cancelled"] == true && reply.data["stdout"] == "tidied\n", "{reply:?}");
}

#[tokio::test]
async fn long_output_shows_its_ends_and_can_be_read_in_pages() {
    let bench = Bench::start().await;
    let request = bench.command("seq 1 30000");
    let reply = bench.reply(&request).await;
    let shown = reply.data["stdout"].as_str().unwrap();
    assert!(reply.data["truncated"] == true && shown.starts_with("1\n2\n") && shown.ends_with("\n30000\n"));
    assert!(reply.text.len() < 31_000 && reply.text.contains("shell.max_output_bytes"));
    bench.acknowledge(&[&request.call_id], &[]).await;

    let (mut whole, mut page) = (String::new(), json!({"next_offset": 0, "truncated": true}));
    while page["truncated"] == true {
        let arguments = json!({"process_id": reply.data["process_id"], "offset": page["next_offset"]});
        page = bench.call("check_process", arguments).await.data;
        whole += page["stdout"].as_str().unwrap();
    }
    assert!(whole == (1..=30_000).map(|n| format!("{n}\n")).collect::<String>());
}

#[tokio::test]
async fn output_past_the_cap_loses_its_middle_and_says_so() {
    let bench = Bench::with(json!({"shell": {"output_cap_mb": 3}})).await;
    let reply = bench.run("echo first; head -c 20000000 /dev/zero | tr '\\0' x; echo last").await;
    assert!(reply.text.starts_with("first\n") && reply.text.contains("xlast\n"));
    assert!(reply.text.contains("shell.output_cap_mb"));
    let id = reply.data["process_id"].as_str().unwrap();
    assert_eq!(fs::read_dir(bench.setup.home.join("ledger/output").join(id)).unwrap().count(), 3);
    let page = bench.call("check_process", json!({"process_id": id, "offset": 5_000_000})).await;
    assert!(page.text.contains("those from 5000000 were not kept"));
}

#[tokio::test]
async fn bytes_that_are_not_text_are_streamed_as_they_are_and_shown_safely() {
    let bench = Bench::start().await;
    let mut request = bench.command(r"printf 'a\0b\377c\342\202'");
    request.set_output(OutputMode::Exact);
    let (bytes, Event::Result(result)) = bench.send(&request).await.finish().await else {
        panic!("no result")
    };
    assert_eq!(bytes, b"a\0b\xffc\xe2\x82");
    assert_eq!(result.text, "a␀b\u{fffd}c\u{fffd}\n[exit code 0]");
}

#[tokio::test]
async fn an_exact_reader_slows_its_own_command_only_and_gets_every_byte() {
    let bench = Bench::with(json!({"shell": {"output_cap_mb": 3, "timeout": 0.001}})).await;
    let mut request = bench.command("head -c 70000000 /dev/zero; echo > done");
    request.set_output(OutputMode::Exact);
    let stalled = bench.send(&request).await;
    let spool = bench.setup.home.join("ledger/output").join(&request.call_id);
    until("the command to run ahead", || spool.join("7").exists()).await;
    assert!(bench.call("run_command", json!({"command": "true", "timeout": 60})).await.ok);
    assert!(!spool.join("9").exists() && !bench.workspace.join("done").exists());

    let (bytes, last) = stalled.finish().await;
    assert!(bytes.len() == 70_000_000 && matches!(last, Event::Result(CallResult { ok: true, .. })));
    request.offset = 40_000_000;
    assert_eq!(bench.send(&request).await.finish().await.0.len(), 30_000_000);
}

#[tokio::test]
async fn a_command_whose_exact_reader_has_gone_for_good_can_finish() {
    let bench = Bench::start().await;
    let mut request = bench.command("head -c 20000000 /dev/zero");
    request.set_output(OutputMode::Exact);
    drop(bench.send(&request).await);
    request.set_output(OutputMode::None);
    assert!(bench.reply(&request).await.ok);
}

#[tokio::test]
async fn a_command_too_long_for_an_argument_still_runs() {
    let bench = Bench::start().await;
    let reply = bench.run(&format!("wc -c <<'END'\n{}END\n", "123456789\n".repeat(30_000))).await;
    assert_eq!(reply.data["stdout"], "300000\n", "{}", reply.text);
}

#[tokio::test]
async fn a_secret_reaches_one_command_and_neither_its_output_nor_the_disk() {
    let bench = Bench::start().await;
    let mut request = bench.command(
        r#"printf %s "${KEY:0:5}"; sleep 0.1; echo "${KEY:5}" ${#KEY}; echo $KEY >&2
        tr '\0' ' ' < /proc/$$/cmdline | grep -cF -e "$KEY""#,
    );
    request.secrets.insert("KEY".into(), "swordfish-42".into());
    let reply = bench.reply(&request).await;
    assert_eq!(reply.text, "[secret] 12\n0\n[stderr]\n[secret]\n[exit code 1]");
    assert_eq!(bench.run("echo \"<$KEY>\"").await.data["stdout"], "<>\n");
    let search = std::process::Command::new("grep").args(["-rqs", "sword"]).arg(&bench.setup.home).status();
    assert!(!search.unwrap().success());
}

#[tokio::test]
async fn a_secret_cannot_change_which_code_runs() {
    let bench = Bench::start().await;
    let mut request = bench.command("true");
    request.secrets.insert("BASH_ENV".into(), "./script".into());
    assert!(bench.reply(&request).await.text.starts_with("Nothing was run"));
}

#[tokio::test]
async fn an_approval_lifts_an_ask_and_never_a_deny() {
    let bench =
        Bench::with(json!({"shell": {"mode": "allowlist", "allow": ["echo"], "deny": ["mkdir"]}})).await;
    let mut asked = bench.command("touch asked");
    let Event::NeedsApproval(question) = bench.send(&asked).await.next().await else { panic!("it ran") };
    assert!(question.programs == ["touch"] && !bench.workspace.join("asked").exists());
    asked.approved = true;
    assert!(bench.reply(&asked).await.ok && bench.workspace.join("asked").exists());

    let denied = bench.reply(&RunRequest { approved: true, ..bench.command("mkdir denied") }).await;
    assert!(denied.text.starts_with("Denied") && !bench.workspace.join("denied").exists());
    let code = bench.request("execute_python", json!({"code": "print(1)"}));
    assert!(matches!(bench.send(&code).await.next().await, Event::NeedsApproval(_)));
}

#[tokio::test]
async fn a_working_directory_must_be_a_folder_of_the_workspace() {
    let bench = Bench::start().await;
    let pwd = async |folder| {
        bench.call("run_command", json!({"command": "pwd", "working_directory": folder})).await
    };
    assert!(bench.run("mkdir /mnt/user-data/workspace/sub; touch /mnt/user-data/outputs/report").await.ok);
    assert_eq!(pwd("sub").await.data["stdout"], format!("{}/sub\n", bench.workspace.display()));
    for refused in ["..", "/etc", "missing", "outputs/report"] {
        assert!(pwd(refused).await.text.starts_with("working_directory: "), "{refused}");
    }
}

#[tokio::test]
async fn a_script_file_that_fails_on_a_virtual_path_is_told_what_to_use() {
    let bench = Bench::start().await;
    fs::write(bench.workspace.join("script"), "cat /mnt/user-data/workspace/present").unwrap();
    let reply = bench.run("sh script").await;
    assert!(!reply.ok && reply.text.contains("relative to the workspace"), "{reply:?}");
}

#[tokio::test]
async fn a_full_executor_is_busy_for_new_commands_only_and_has_room_as_soon_as_it_answers() {
    let bench = Bench::with(json!({"capacity": 1})).await;
    let (first, second) = (bench.command(GATE), bench.command("true"));
    let running = bench.send(&first).await;
    assert_eq!(bench.send(&second).await.next().await, Event::Busy(Busy {}));
    assert!(bench.call("get_system_info", json!({})).await.ok);
    let attached = bench.send(&first).await;
    bench.open_gate();
    assert!(running.reply().await.ok && bench.reply(&second).await.ok && attached.reply().await.ok);
    for _ in 0..100 {
        assert!(bench.run("true").await.ok);
    }
}
