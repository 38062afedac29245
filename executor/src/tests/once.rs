//! A call takes effect at most once, whatever is repeated, restarted, killed or lost.

use super::*;

async fn is_unknown(bench: &Bench, request: &RunRequest) -> bool {
    matches!(bench.send(request).await.finish().await.1, Event::OutcomeUnknown(_))
}

/// What a reboot does to the ledger.
fn pretend_reboot(home: &std::path::Path) {
    let header = home.join("ledger/calls/header");
    fs::write(&header, fs::read_to_string(&header).unwrap().replace(r#""boot":""#, r#""boot":"earlier"#))
        .unwrap();
}

#[tokio::test]
async fn repeats_at_once_later_and_after_the_acknowledgement_share_one_run() {
    let bench = Bench::start().await;
    let append = bench.request("append_file", json!({"path": "runs", "content": "file\n"}));
    for request in [bench.command("echo command >> runs; echo $RANDOM"), append] {
        let mut replies = futures_util::future::join_all((0..20).map(|_| bench.reply(&request))).await;
        bench.acknowledge(&[&request.call_id], &[]).await;
        replies.push(bench.reply(&request).await);
        replies.dedup();
        assert!(replies.len() == 1 && replies[0].ok, "{replies:?}");
    }
    assert_eq!(bench.file("runs").await, "command\nfile\n");
    assert_eq!(fs::read_dir(bench.setup.home.join("ledger/output")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_command_outlives_its_stream_and_a_restart_and_is_read_on_from_the_offset() {
    let bench = Bench::with(json!({"capacity": 1})).await;
    let mut request = bench.command(&format!("echo run >> runs; echo before; {GATE}; echo after; exit 7"));
    request.set_output(OutputMode::Live);
    let first = bench.send(&request).await.output().await;
    assert_eq!(first.data, "before\n");

    let bench = bench.restart(async |_| ()).await;
    assert_eq!(bench.send(&bench.command("true")).await.next().await, Event::Busy(Busy {}));
    request.offset = first.next_offset;
    let mut events = bench.send(&request).await;
    bench.open_gate();
    assert_eq!(events.output().await.data, "after\n");
    assert_eq!(events.reply().await.text, "before\nafter\n[exit code 7]");
    assert_eq!(bench.file("runs").await, "run\n");
}

#[tokio::test]
async fn a_timeout_holds_and_is_recorded_while_no_executor_runs() {
    let bench = Bench::start().await;
    let arguments = json!({"command": "echo $PPID > runner; echo begun; sleep 300", "timeout": 2});
    let request = bench.request("run_command", arguments);
    drop(bench.send(&request).await);
    let runner = bench.pids("runner").await[0];
    let bench = bench.restart(async |_| until("the runner to end", || !is_alive(runner)).await).await;
    let reply = bench.reply(&request).await;
    assert!(reply.data["timed_out"] == true && reply.data["stdout"] == "begun\n", "{reply:?}");
}

#[tokio::test]
async fn a_killed_runner_leaves_the_outcome_unknown_and_nothing_running() {
    let bench = Bench::start().await;
    let mut request =
        bench.command("echo run >> runs; sleep 300 & echo $PPID $$ $! > pids; echo begun; wait");
    request.set_output(OutputMode::Live);
    let mut events = bench.send(&request).await;
    events.output().await;
    let pids = bench.pids("pids").await;
    signal(pids[0], Signal::KILL);
    assert!(matches!(events.next().await, Event::OutcomeUnknown(_)));
    until("the command to end", || !pids.iter().copied().any(is_alive)).await;

    let bench = bench.restart(async |_| ()).await;
    assert!(is_unknown(&bench, &request).await);
    assert_eq!(bench.file("runs").await, "run\n");
}

#[tokio::test]
async fn what_a_killed_runner_left_in_another_session_ends_even_after_a_restart() {
    let bench = Bench::start().await;
    let leave = |file| format!("setsid sh -c \"echo $PPID \\$\\$ > {file}; exec sleep 300\" &");
    assert!(bench.run(&leave("first")).await.ok && bench.run(&leave("second")).await.ok);
    let (first, second) = (bench.pids("first").await, bench.pids("second").await);
    signal(first[0], Signal::KILL);
    until("the first stray to end", || !is_alive(first[1])).await;
    assert!(is_alive(second[1]));

    let kill_runner = async |_: &std::path::Path| {
        signal(second[0], Signal::KILL);
        until("the runner to end", || !is_alive(second[0])).await;
    };
    let _bench = bench.restart(kill_runner).await;
    until("the second stray to end", || !is_alive(second[1])).await;
}

#[tokio::test]
async fn after_a_reboot_only_recorded_results_are_known_and_no_earlier_call_starts() {
    let bench = Bench::start().await;
    let (done, unsent) = (bench.command("echo done"), bench.command("echo unsent >> runs"));
    let cut = bench.command("echo cut >> runs; echo $PPID > runner; exec sleep 300");
    let first = bench.reply(&done).await;
    drop(bench.send(&cut).await);
    let runner = bench.pids("runner").await[0];
    let reboot = async |home: &std::path::Path| {
        signal(runner, Signal::KILL);
        pretend_reboot(home);
    };
    let bench = bench.restart(reboot).await;

    assert_ne!(bench.hello().await.incarnation, done.incarnation);
    assert_eq!(bench.reply(&done).await, first);
    assert!(is_unknown(&bench, &cut).await && is_unknown(&bench, &unsent).await);
    assert_eq!(bench.file("runs").await, "cut\n");
}

#[tokio::test]
async fn a_ledger_deleted_under_a_running_executor_repeats_nothing_and_new_calls_work() {
    let bench = Bench::start().await;
    let request = bench.command("echo run >> runs");
    assert!(bench.reply(&request).await.ok);
    until("the call to be let go", || !bench.service.0.calls.is_working_for("chat")).await;
    fs::remove_dir_all(bench.setup.home.join("ledger")).unwrap();
    assert!(is_unknown(&bench, &request).await);
    assert_eq!(bench.run("cat runs").await.data["stdout"], "run\n");
}

#[tokio::test]
async fn a_call_that_comes_after_its_cancel_or_its_time_never_starts() {
    let bench = Bench::start().await;
    let cancelled = bench.command("touch ran");
    bench.cancel(&cancelled).await;
    let bench = bench.restart(async |_| ()).await;
    assert!(!bench.reply(&cancelled).await.ok);
    assert!(
        is_unknown(&bench, &RunRequest { start_by_ms: now_ms() - 1, ..bench.command("touch ran") }).await
    );
    assert!(!bench.workspace.join("ran").exists());
}

#[tokio::test]
async fn a_write_that_a_crash_cut_short_is_not_made_again() {
    let bench = Bench::start().await;
    let request = bench.request("append_file", json!({"path": "log", "content": "line\n"}));
    // A crash can leave as little as the entry's name.
    fs::write(bench.setup.home.join("ledger/calls").join(&request.call_id), "").unwrap();
    assert!(is_unknown(&bench, &request).await && !bench.workspace.join("log").exists());
}

#[tokio::test]
async fn a_runner_obeys_no_caller_that_lacks_its_token() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let bench = Bench::start().await;
    let events = bench.send(&bench.command(&format!("echo > begun; {GATE}"))).await;
    bench.file("begun").await;
    let sockets = bench.setup.home.join("ledger/runners");
    let socket = fs::read_dir(sockets).unwrap().next().unwrap().unwrap().path();
    let short_name = bench.workspace.join("socket");
    std::os::unix::fs::symlink(socket, &short_name).unwrap();
    let mut caller = tokio::net::UnixStream::connect(short_name).await.unwrap();
    caller.write_all(b"{\"attach\":\"guess\"}\n\"cancel\"\n").await.unwrap();
    assert_eq!(caller.read(&mut [0; 1]).await.unwrap(), 0);
    bench.open_gate();
    assert!(events.reply().await.ok);
}
