//! The round trip of `true` through the HTTP API, beside a bare `bash -c true` in the same run.
//!
//! `docs/performance.md` describes the method.

use std::{process::Command, time::Instant};

use longarm_tests::prelude::*;

const WARM_UP: usize = 50;
const SAMPLES: usize = 500;
/// Lets one subject's background work end, so that it is not charged to the next.
const PAUSE: Duration = Duration::from_millis(10);

enum Subject {
    Bash,
    Api { executor: &'static str },
}

const SUBJECTS: [(&str, Subject); 3] = [
    ("`bash -c true`", Subject::Bash),
    ("API, local executor", Subject::Api { executor: "local" }),
    ("API, enrolled executor", Subject::Api { executor: "enrolled" }),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let world = World::new()?;
    let defaults = json!({"shell": {"mode": "allowlist"}});
    let coordinator =
        world.coordinator().embedded().config(json!({"local_executor": defaults})).start().await?;
    let _enrolled = world.executor("enrolled").config(defaults).join(&coordinator).await?;

    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    let load = std::fs::read_to_string("/proc/loadavg")?;
    let load = load.split(' ').next().unwrap_or_default();
    println!(
        "{build} build, {} cores, load {load}, {SAMPLES} samples a row",
        std::thread::available_parallelism()?
    );
    println!(
        "Sandbox: {}\n",
        coordinator.executor("enrolled").await?.context("it is not listed")?["sandbox"]
    );
    println!("| Pace | Subject | Median (ms) | 90% | 99% | Median over bash's |\n|---|---|---|---|---|---|");

    measure(&coordinator, WARM_UP, WARM_UP).await?;
    for (pace, burst) in [("One at a time", 1), ("Bursts of 50", 50)] {
        let times = measure(&coordinator, SAMPLES, burst).await?;
        for ((name, _), own) in SUBJECTS.iter().zip(&times) {
            let [median, high, highest] = [50, 90, 99].map(|percent| percentile(own, percent));
            let ratio = median / percentile(&times[0], 50);
            println!("| {pace} | {name} | {median:.2} | {high:.2} | {highest:.2} | {ratio:.2} |");
        }
    }
    world.finish()
}

/// Each subject's times, sorted. Subjects take turns, so a change in the machine's speed hits them all.
async fn measure(client: &Client, samples: usize, burst: usize) -> Result<[Vec<Duration>; 3]> {
    let mut times = SUBJECTS.map(|_| Vec::with_capacity(samples));
    for _ in 0..samples / burst {
        for ((_, subject), times) in SUBJECTS.iter().zip(&mut times) {
            tokio::time::sleep(PAUSE).await;
            for _ in 0..burst {
                let began = Instant::now();
                run(client, subject).await?;
                times.push(began.elapsed());
            }
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    Ok(times)
}

async fn run(client: &Client, subject: &Subject) -> Result<()> {
    match subject {
        Subject::Bash => {
            // Cargo's library path would slow the loader down, and flatter the ratio.
            let status = Command::new("/bin/bash").args(["-c", "true"]).env_clear().status()?;
            ensure!(status.success(), "bash gave {status}");
        }
        Subject::Api { executor } => {
            let result = client.tool("run_command", json!({"command": "true", "executor": executor})).await?;
            ensure!(result["data"]["exit_code"] == 0, "the call gave {result}");
        }
    }
    Ok(())
}

/// In milliseconds.
fn percentile(sorted: &[Duration], percent: usize) -> f64 {
    sorted[(sorted.len() - 1) * percent / 100].as_secs_f64() * 1e3
}
