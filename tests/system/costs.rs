//! What lies behind the benchmark's figures and can be counted without a clock.

use std::{collections::BTreeMap, fs};

use longarm_tests::prelude::*;

const REPEATS: usize = 40;

/// The statements that `work` sends for each of its repeats, by a log of all of them.
///
/// How often a poll runs depends on the time taken, so whatever also runs during a rest is left out.
async fn statements_in(postgres: &Postgres, work: impl Future<Output = Result<()>>) -> Result<Vec<String>> {
    let since = |start: usize| {
        let mut counts = BTreeMap::<String, usize>::new();
        for entry in postgres.process().log()[start..].split("LOG:  ").skip(1) {
            let sql = entry.split_once(": ").unwrap_or_default().1.lines().enumerate();
            let sql = sql.take_while(|(number, line)| *number == 0 || line.starts_with('\t'));
            *counts.entry(sql.map(|(_, line)| line).collect()).or_default() += 1;
        }
        counts
    };
    let start = postgres.process().log().len();
    work.await?;
    let (mut counts, end) = (since(start), postgres.process().log().len());
    until("two seconds of polls", async || Ok(since(end).values().any(|count| *count > 2))).await?;
    let polls = since(end);
    counts.retain(|sql, _| polls.get(sql).is_none_or(|count| *count < 2));
    Ok(counts.into_iter().flat_map(|(sql, count)| vec![sql; count / REPEATS]).collect())
}

#[tokio::test]
async fn a_call_takes_two_statements_and_a_step_of_a_turn_at_most_six() -> Result<()> {
    let world = World::new()?;
    let postgres = world.postgres().await?;
    let database = postgres.database().await?;
    database.sql("ALTER ROLE CURRENT_USER SET log_statement = 'all'").await?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        round @ ..REPEATS => Answer::call("run_command", json!({"command": format!("true {round}")})),
        _ => Answer::text("Done."),
    })
    .await?;
    let config = json!({"cognition": {"tool_continuation_rounds": REPEATS + 1}});
    let api = world.coordinator().database(&database).model(&model).config(config).start().await?;

    let calls = async {
        for _ in 0..REPEATS {
            assert_eq!(api.run("true").await?["ok"], true);
        }
        Ok(())
    };
    let each = statements_in(&postgres, calls).await?;
    assert_eq!(each.len(), 2, "{each:#?}");

    let turn = async {
        let turn = api.send(&api.conversation(json!({})).await?, "Go on.").await?;
        // A client that waits for the turn reads it after each write.
        model.request(REPEATS).await?;
        assert_eq!(api.turn(&turn).await?["text"], "Done.");
        Ok(())
    };
    let each = statements_in(&postgres, turn).await?;
    assert!((2..=6).contains(&each.len()), "{each:#?}");
    world.finish()
}

#[tokio::test]
async fn a_coordinator_lifts_the_usual_limit_on_open_files_as_far_as_it_may() -> Result<()> {
    let world = World::new()?;
    let limited = world.coordinator().command(|serve| serve.under(["prlimit", "--nofile=256:1000"]));
    let coordinator = limited.no_local_executor().start().await?;
    let limits = fs::read_to_string(format!("/proc/{}/limits", coordinator.process().pid()))?;
    let files = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap_or_default();
    assert_eq!(Vec::from_iter(files.split_whitespace()), ["1000", "1000", "files"]);
    world.finish()
}
