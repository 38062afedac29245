//! Background processes: starting, reading, writing, ending, and the news of their end.

use super::*;

impl Bench {
    async fn spawn(&self, arguments: Value) -> String {
        let reply = self.call("run_background", arguments).await;
        assert!(reply.ok && reply.data["exit_code"].is_null(), "{reply:?}");
        reply.data["process_id"].as_str().unwrap().to_owned()
    }

    /// Checks a process until what the checks have shown holds `wanted`.
    async fn read_until(&self, id: &str, wanted: &str) -> String {
        let (mut shown, deadline) = (String::new(), std::time::Instant::now() + PATIENCE);
        while !shown.contains(wanted) {
            assert!(std::time::Instant::now() < deadline, "{wanted:?} is not in {shown:?}");
            let reply = self.call("check_process", json!({"process_id": id, "wait": 0.02})).await;
            shown += reply.data["stdout"].as_str().unwrap();
        }
        shown
    }

    async fn write(&self, id: &str, input: &str, close: bool) -> Reply {
        self.call("write_process", json!({"process_id": id, "input": input, "close": close})).await
    }

    async fn wait_for(&self, id: &str) -> Reply {
        self.call("check_process", json!({"process_id": id, "wait": 60})).await
    }

    async fn next_news(&self) -> ProcessEnded {
        let mut events = self.service.watch(Request::new(WatchRequest {})).await.unwrap().into_inner();
        loop {
            let event = tokio::time::timeout(PATIENCE, events.next()).await.unwrap().unwrap().unwrap();
            if let Some(watch_event::Event::ProcessEnded(ended)) = event.event {
                return ended;
            }
        }
    }

    async fn has_news(&self) -> bool {
        let calls = &self.service.0.calls;
        until("every call to end", || !calls.is_working_for("chat")).await;
        !calls.news().borrow().is_empty()
    }
}

#[tokio::test]
async fn a_child_left_behind_does_not_hold_up_the_result_and_is_tracked() {
    let bench = Bench::with(json!({"capacity": 1})).await;
    let reply = bench.run("sleep 300 & echo $! > pid; echo up").await;
    assert!(reply.ok && reply.data["exit_code"] == 0 && reply.data["stdout"] == "up\n", "{reply:?}");
    let child = bench.pids("pid").await[0];
    assert!(is_alive(child) && bench.run("true").await.ok);
    assert!(bench.call("kill_process", json!({"process_id": reply.data["process_id"]})).await.ok);
    assert!(!is_alive(child) && !bench.has_news().await);
}

#[tokio::test]
async fn a_child_that_kill_cannot_reach_is_ended_by_its_pid_in_its_own_conversation() {
    let bench = Bench::start().await;
    bench.run("sleep 300 & echo $! > pid").await;
    let child = bench.pids("pid").await[0];
    let mut request = bench.request("kill_process", json!({"process_id": child.to_string()}));
    request.context = Some(CallContext { conversation: "other".into(), ..CallContext::default() });
    assert!(!bench.reply(&request).await.ok && is_alive(child));
    assert!(bench.call("kill_process", json!({"process_id": child.to_string()})).await.ok);
    assert!(!is_alive(child));
}

#[tokio::test]
async fn a_slow_command_goes_to_the_background_and_its_end_is_news_until_acknowledged() {
    let bench = Bench::with(json!({"shell": {"timeout": 0.2}})).await;
    let request = bench.command(&format!("{GATE}; echo built; exit 2"));
    let reply = bench.reply(&request).await;
    assert!(reply.ok && reply.data["exit_code"].is_null() && reply.text.contains("shell.timeout"));
    assert_eq!(reply.data["process_id"], request.call_id);
    bench.acknowledge(&[&request.call_id], &[]).await;

    bench.open_gate();
    let news = bench.next_news().await;
    let result = Reply::from(news.result.clone().unwrap());
    assert_eq!((&*news.process_id, &*news.conversation), (&*request.call_id, "chat"));
    assert!(!result.ok && result.text.ends_with("built\n[exit code 2]"), "{}", result.text);
    assert_eq!(bench.reply(&request).await, reply);

    let bench = bench.restart(async |_| ()).await;
    assert_eq!(bench.next_news().await, news);
    bench.acknowledge(&[], &[&news.process_id]).await;
    assert!(!bench.restart(async |_| ()).await.has_news().await);
}

#[tokio::test]
async fn each_check_goes_on_from_the_last_even_across_a_restart() {
    let bench = Bench::start().await;
    let id = bench
        .spawn(json!({"command": "tr a-z A-Z <<< ready; while read line; do echo got $line; done"}))
        .await;
    assert_eq!(bench.read_until(&id, "\n").await, "READY\n");
    assert!(bench.write(&id, "one\n", false).await.ok);
    assert_eq!(bench.read_until(&id, "\n").await, "got one\n");

    let bench = bench.restart(async |_| ()).await;
    assert!(bench.write(&id, "two\n", true).await.ok);
    let last = bench.request("check_process", json!({"process_id": id, "wait": 60}));
    let reply = bench.reply(&last).await;
    assert_eq!(reply.text, "got two\n[exit code 0]");
    assert_eq!(bench.reply(&last).await, reply);
    assert_eq!(bench.wait_for(&id).await.text, "[exit code 0]");
    assert!(bench.write(&id, "three\n", false).await.text.contains("has ended"));
    assert!(!bench.has_news().await);
}

#[tokio::test]
async fn a_process_can_have_a_terminal_that_takes_lines_and_control_keys() {
    let bench = Bench::start().await;
    let command = "test -t 0 && read -p 'name? ' name < /dev/tty && echo hello $name && exec sleep 300";
    let id = bench.spawn(json!({"command": command, "terminal": true})).await;
    bench.read_until(&id, "name? ").await;
    bench.write(&id, "Ada\n", false).await;
    bench.read_until(&id, "hello Ada").await;
    bench.write(&id, "\u{3}", false).await;
    assert_eq!(bench.wait_for(&id).await.data["exit_code"], 130);
}

#[tokio::test]
async fn input_that_a_process_does_not_read_is_bounded() {
    let bench = Bench::start().await;
    let id = bench.spawn(json!({"command": GATE})).await;
    let refused = bench.write(&id, &"x".repeat(2 << 20), false).await;
    assert!(refused.text.starts_with("Nothing was written"));
    assert!(bench.write(&id, &"x".repeat(900_000), false).await.ok);
    assert!(bench.call("kill_process", json!({"process_id": id})).await.ok);
}

#[tokio::test]
async fn a_process_that_floods_and_ends_amid_a_large_write_hangs_nothing() {
    let bench = Bench::start().await;
    let id = bench.spawn(json!({"command": "head -c 1 >/dev/null; seq 300000"})).await;
    let input = "\u{1}".repeat(500_000);
    futures_util::future::join_all((0..4).map(|_| bench.write(&id, &input, false))).await;
    let text = bench.wait_for(&id).await.text;
    assert!(text.contains("\n300000\n"), "{}", &text[text.len().saturating_sub(500)..]);
}

#[tokio::test]
async fn cancelling_its_call_ends_a_background_process_without_news() {
    let bench = Bench::start().await;
    let request = bench.request("run_background", json!({"command": "echo $$ > pid; exec sleep 300"}));
    bench.reply(&request).await;
    bench.acknowledge(&[&request.call_id], &[]).await;
    let pid = bench.pids("pid").await[0];
    bench.cancel(&request).await;
    assert!(!is_alive(pid) && !bench.has_news().await);
}

#[tokio::test]
async fn a_background_process_whose_runner_is_killed_is_reported_as_unknown() {
    let bench = Bench::start().await;
    let id = bench.spawn(json!({"command": "echo $PPID > runner; exec sleep 300"})).await;
    signal(bench.pids("runner").await[0], Signal::KILL);
    assert!(bench.next_news().await.result.unwrap().text.contains("outcome unknown"));
    assert!(bench.wait_for(&id).await.data["exit_code"].is_null());
}

#[tokio::test]
async fn a_conversation_sees_only_its_own_processes_and_they_are_limited() {
    let bench = Bench::with(json!({"shell": {"max_background": 1}})).await;
    let id = bench.spawn(json!({"command": GATE})).await;
    assert!(
        bench.call("run_background", json!({"command": GATE})).await.text.contains("shell.max_background")
    );
    assert!(bench.call("check_process", json!({"process_id": "1"})).await.text.contains(&id));

    let mut stranger = bench.request("kill_process", json!({"process_id": id}));
    stranger.context = Some(CallContext { conversation: "other".into(), ..CallContext::default() });
    assert!(bench.reply(&stranger).await.text.ends_with("Running here: none."));
    bench.open_gate();
    assert_eq!(bench.wait_for(&id).await.data["exit_code"], 0);
}
