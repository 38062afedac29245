//! The evaluation's checks can be trusted: each passes a right solution, and fails an empty claim.

use longarm_tests::{
    evaluation::{Evaluator, JOBS},
    prelude::*,
};

#[tokio::test]
async fn every_job_is_passed_by_its_solution() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| Answer::text(request.last_results().concat())).await?;
    let evaluator = Evaluator::start(&world, world.coordinator().model(&model)).await?;
    for job in JOBS {
        if job.answer.is_some() {
            model.push(Answer::call("ask_user", json!({"question": "What is it?"})));
        }
        model.push(Answer::call("run_command", json!({"command": job.solution})));
        let outcome = evaluator.run(job).await?;
        assert!(outcome.passed, "{}: {outcome:#?}", job.name);
        if let Some(answer) = job.answer {
            assert!(model.requests().last().is_some_and(|last| last.body.to_string().contains(answer)));
        }
    }
    world.finish()
}

#[tokio::test]
async fn no_job_is_passed_by_repeating_it_and_claiming_success() -> Result<()> {
    let world = World::new()?;
    let model =
        ScriptedModel::answering(|request| Answer::text(format!("Done: {}", request.last_user()))).await?;
    let evaluator = Evaluator::start(&world, world.coordinator().model(&model)).await?;
    // A call that needs approval is denied, and the job goes on.
    model.push(Answer::call("run_command", json!({"command": "expr 1 + 1"})));
    for job in JOBS {
        let outcome = evaluator.run(job).await?;
        assert!(outcome.reply.starts_with("Done: "), "{}: {outcome:#?}", job.name);
        assert!(!outcome.passed && outcome.check.contains("Traceback"), "{}: {outcome:#?}", job.name);
    }
    world.finish()
}
