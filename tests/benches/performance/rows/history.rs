//! Whether a step gets slower as its conversation gets longer.

use longarm_tests::prelude::*;

use crate::{
    report::{Report, short},
    rig::{
        model::Talk,
        sampling::{PAUSE, Samples},
        stage::{EXECUTOR, Stage},
    },
    sizes::Sizes,
};

const FEW: usize = 100;
/// One of them is the model's two replies.
const MESSAGES_IN_A_TURN: usize = 50;
const STEPS_IN_A_TURN: usize = 4;

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let stage = Stage::start(world, report).await?;
    let long = fill(&stage, sizes.messages).await?;
    let mut talks = [fill(&stage, FEW).await?, long];
    let [mut firsts, mut steps, mut requests]: [[Samples; 2]; 3] = Default::default();
    for turn in 0..sizes.samples / 12 {
        for (side, talk) in talks.iter_mut().enumerate() {
            std::thread::sleep(PAUSE);
            talk.begin(&format!("Run check {turn}."))?
                .into_iter()
                .for_each(|took| firsts[side].push_time(took));
            for _ in 0..STEPS_IN_A_TURN {
                std::thread::sleep(PAUSE);
                talk.step()?.into_iter().for_each(|took| steps[side].push_time(took));
                requests[side].push(talk.request_bytes as f64 / 1e3);
            }
            talk.end()?;
        }
    }
    stage.check_calls().await?;

    let names = [FEW, sizes.messages].map(|count| format!("{} messages", short(count as f64)));
    let named = |all| names.iter().map(String::as_str).zip(all);
    report.times("From a message to the model's request", named(&firsts));
    report.times("A step in mid-turn", named(&steps));
    report.samples("The request in those steps", "KB", named(&requests));
    let [first, step] = [&firsts, &steps].map(|[few, many]| many.median() / few.median());
    let figure = format!("{} times; a turn's first step, {} times", short(step), short(first));
    let (work, goal) =
        (format!("A step with {} stored", names[1]), format!("At most 1.5 times one with {FEW}"));
    report.judge(&work, &goal, figure, step.max(first) / 1.5);
    Ok(())
}

/// Grows a conversation through the API, so its journal and compactions are the product's own.
async fn fill(stage: &Stage, messages: usize) -> Result<Talk<'_>> {
    let mut talk = Talk::new(&stage.coordinator, &stage.model, EXECUTOR)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || Vec::from_iter((0..50).map(|_| format!("word{}", random.u32(..5000)))).join(" ");
    for _ in 0..messages / MESSAGES_IN_A_TURN {
        talk.begin(&text())?;
        for _ in 2..MESSAGES_IN_A_TURN {
            talk.post(&text())?;
        }
        talk.reply(&text())?;
        talk.end()?;
    }
    let count = format!("SELECT count(*) FROM messages WHERE conversation = '{}'", talk.id);
    let stored = stage.database.number(&count).await?;
    ensure!(stored == messages as f64, "{stored} messages are stored, not {messages}");
    Ok(talk)
}
