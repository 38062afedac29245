//! longarm beside a bare spawn, OpenSSH and SWE-ReX, measured against its performance goals.
//!
//! `docs/performance.md` describes the method. `rig` starts and watches things, `rows` measures, and
//! `report` prints.

mod report;
mod rig;
mod rows;
mod sizes;

use std::{path::PathBuf, time::Instant};

use longarm_tests::prelude::*;

use crate::{report::Report, rows::ROWS, sizes::Sizes};

const USAGE: &str = "cargo bench --bench performance -- [--quick] [--out FOLDER] [--docs FOLDER] [ROW]...
  --quick        small sizes: it shows that every row runs, and judges little
  --out FOLDER   where performance.json and performance.svg go
  --docs FOLDER  also rewrite the tables of performance.md, and the plot, in that folder";

struct Options {
    quick: bool,
    out: PathBuf,
    docs: Option<PathBuf>,
    rows: Vec<String>,
}

impl Options {
    fn read() -> Result<Self> {
        let out = env!("CARGO_TARGET_TMPDIR").into();
        let mut options = Self { quick: false, out, docs: None, rows: Vec::new() };
        let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
        while let Some(word) = words.next() {
            match word.as_str() {
                "--quick" => options.quick = true,
                "--out" => options.out = words.next().context(USAGE)?.into(),
                "--docs" => options.docs = Some(words.next().context(USAGE)?.into()),
                row if ROWS.iter().any(|(name, _)| *name == row) => options.rows.push(word),
                _ => bail!("usage: {USAGE}\nRows: {}", ROWS.map(|(name, _)| name).join(" ")),
            }
        }
        ensure!(options.docs.is_none() || options.rows.is_empty(), "--docs needs every row, so name none");
        Ok(options)
    }
}

/// Samples are taken with blocking calls on this thread, so that no scheduler of ours is in them.
#[tokio::main(worker_threads = 1)]
async fn main() -> Result<()> {
    let options = Options::read()?;
    let sizes = if options.quick { Sizes::QUICK } else { Sizes::FULL };
    eprintln!(
        "Building the release binaries, if they are out of date. From nothing, that takes many minutes."
    );
    binaries()?;
    rig::usage::allow_many_files()?;
    let mut report = Report::new(options.quick)?;
    let mut failures = Vec::new();
    for (name, row) in ROWS {
        if options.rows.is_empty() || options.rows.iter().any(|chosen| chosen == name) {
            let (began, world) = (Instant::now(), World::new()?);
            match row(&world, &sizes, &mut report).await {
                Ok(()) => world.finish()?,
                Err(error) => failures.push(format!("the row {name} failed: {error:#}")),
            }
            eprintln!("{name}: {:.0} s", began.elapsed().as_secs_f64());
        }
    }
    report.print();
    report.save(&options.out)?;
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    options.docs.map_or(Ok(()), |docs| report.publish(&docs))
}
