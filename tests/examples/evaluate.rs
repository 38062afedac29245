//! Puts a model through the evaluation's jobs, or those named as arguments, and prints its score.
//!
//! `docs/evaluation.md` says how to name the model.

use std::env;

use longarm_tests::{
    evaluation::{Evaluator, JOBS},
    prelude::*,
};

const REPLY_CHARS_SHOWN: usize = 100;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (names, wanted): (Vec<_>, Vec<_>) =
        (JOBS.iter().map(|job| job.name).collect(), env::args().skip(1).collect());
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no job {unknown:?}\n  The jobs are: {}.", names.join(", "));
    }
    let jobs: Vec<_> =
        JOBS.iter().filter(|job| wanted.is_empty() || wanted.iter().any(|it| it == job.name)).collect();

    let world = World::new()?;
    let yours = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed_on));
    let coordinator = world.coordinator().command(|serve| serve.env_remove("OLLAMA_HOST").envs(yours));
    let evaluator = Evaluator::start(&world, coordinator).await?;
    // From here on, a failure is the model's or the user's, and the servers' logs would only bury it.
    world.finish()?;
    let status = evaluator.coordinator().get("/v1/status").await?;
    let model =
        status["model"].as_str().context("there is no model\n  docs/evaluation.md says how to name one.")?;
    println!(
        "Model: {model}\n\n| Job | Kind | Result | Seconds | Reply, if it failed |\n|---|---|---|---|---|"
    );

    let mut passed = 0;
    for job in &jobs {
        let outcome = evaluator.run(job).await?;
        passed += usize::from(outcome.passed);
        let (result, reply) = if outcome.passed { ("pass", "") } else { ("fail", &*outcome.reply) };
        let reply = reply
            .chars()
            .take(REPLY_CHARS_SHOWN)
            .map(|it| if it.is_control() || it == '|' { ' ' } else { it });
        let reply: String = reply.collect();
        println!("| {} | {} | {result} | {} | {reply} |", job.name, job.kind, outcome.took.as_secs());
    }
    println!("\nPassed {passed} of {}.", jobs.len());
    Ok(())
}

/// What names a model or leads to it. `HOME` tells the sandbox which credential folders to hide.
fn is_passed_on(name: &str) -> bool {
    let name = name.to_uppercase();
    ["LONGARM_MODELS__", "LONGARM_COGNITION__", "SSL_CERT_"].iter().any(|start| name.starts_with(start))
        || ["_API_KEY", "_BASE_URL", "_PROXY"].iter().any(|end| name.ends_with(end))
        || ["OLLAMA_HOST", "HOME"].contains(&&*name)
}
