//! Collects what the rows measured, and writes it out as Markdown, JSON and a plot.

mod capacity;
mod plot;
mod tables;

use std::{collections::BTreeMap, fs, path::Path};

use longarm_tests::prelude::*;
use serde::Serialize;

pub use self::capacity::{DIRECT_CALL, IDLE_EXECUTOR, PLAIN_TURN, WORKING_TURN};
use crate::rig::{sampling::Samples, swe_rex};

#[derive(Default, Serialize)]
pub struct Report {
    /// The conditions of the run.
    facts: BTreeMap<&'static str, String>,
    goals: Vec<Goal>,
    series: Vec<Series>,
}

#[derive(Serialize)]
struct Goal {
    work: String,
    goal: String,
    figure: String,
    /// The figure as a share of what the goal allows.
    share: f64,
    met: bool,
}

/// Figures that belong side by side.
#[derive(Serialize)]
pub struct Series {
    title: String,
    unit: &'static str,
    figures: Vec<Figure>,
    #[serde(skip)]
    plotted: bool,
}

#[derive(Serialize)]
struct Figure {
    subject: String,
    /// The median, where there are samples.
    value: f64,
    #[serde(flatten)]
    spread: Option<Spread>,
}

#[derive(Serialize)]
struct Spread {
    samples: usize,
    least: f64,
    p90: f64,
    p99: f64,
    most: f64,
}

impl Series {
    pub fn plot(&mut self) {
        self.plotted = true;
    }
}

impl Report {
    pub fn new(quick: bool) -> Result<Self> {
        let mut report = Self::default();
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        let name = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let load = fs::read_to_string("/proc/loadavg")?;
        let (cores, load) =
            (std::thread::available_parallelism()?, load.split(' ').next().unwrap_or_default());
        let name = name.map_or(std::env::consts::ARCH, |(_, name)| name);
        report.fact("Machine", format!("{cores} cores of {name}, with a load of {load} at the start"));
        let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
        let build = match std::env::var_os("LONGARM_TEST_BINARIES") {
            Some(_) => {
                format!("binaries from `LONGARM_TEST_BINARIES`, and a {profile} build of the benchmark")
            }
            None => profile.to_owned(),
        };
        report.fact("Build", if quick { format!("{build}, with quick sizes") } else { build });
        let ssh = std::process::Command::new("ssh").arg("-V").output().context("cannot run ssh")?.stderr;
        let ssh = String::from_utf8_lossy(&ssh);
        report.fact(
            "Peers",
            format!("`{}` and `{}`", ssh.split(' ').next().unwrap_or_default(), swe_rex::PACKAGES[0]),
        );
        Ok(report)
    }

    pub fn fact(&mut self, name: &'static str, text: impl Into<String>) {
        self.facts.insert(name, text.into());
    }

    /// The goal is met where `share` is at most 1.
    pub fn judge(&mut self, work: &str, goal: &str, figure: String, share: f64) {
        self.goals.push(Goal { work: work.into(), goal: goal.into(), figure, share, met: share <= 1.0 });
    }

    pub fn times<'a>(
        &mut self,
        title: &str,
        all: impl IntoIterator<Item = (&'a str, &'a Samples)>,
    ) -> &mut Series {
        self.samples(title, "ms", all)
    }

    pub fn samples<'a>(
        &mut self,
        title: &str,
        unit: &'static str,
        all: impl IntoIterator<Item = (&'a str, &'a Samples)>,
    ) -> &mut Series {
        let figure = |(subject, samples): (&str, &Samples)| {
            let [least, value, p90, p99, most] =
                [0, 50, 90, 99, 100].map(|percent| samples.percentile(percent));
            let spread = Some(Spread { samples: samples.count(), least, p90, p99, most });
            Figure { subject: subject.into(), value, spread }
        };
        self.add(title, unit, all.into_iter().map(figure).collect())
    }

    pub fn values<'a>(
        &mut self,
        title: &str,
        unit: &'static str,
        all: impl IntoIterator<Item = (&'a str, f64)>,
    ) {
        let figure = |(subject, value): (&str, f64)| Figure { subject: subject.into(), value, spread: None };
        self.add(title, unit, all.into_iter().map(figure).collect());
    }

    fn add(&mut self, title: &str, unit: &'static str, figures: Vec<Figure>) -> &mut Series {
        self.series.push_mut(Series { title: title.into(), unit, figures, plotted: false })
    }

    fn value(&self, title: &str, subject: &str) -> Option<f64> {
        let series = self.series.iter().find(|series| series.title == title)?;
        Some(series.figures.iter().find(|figure| figure.subject == subject)?.value)
    }

    /// Each table, by the name of its place in `performance.md`.
    fn tables(&self) -> [(&'static str, String); 4] {
        [
            ("conditions", tables::facts(self)),
            ("figures", tables::figures(self)),
            ("capacity", capacity::plan(self).unwrap_or_default()),
            ("goals", tables::goals(self)),
        ]
    }

    pub fn print(&self) {
        self.tables()
            .iter()
            .filter(|(_, table)| !table.is_empty())
            .for_each(|(_, table)| println!("{table}"));
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("performance.json"), serde_json::to_string_pretty(self)?)?;
        fs::write(folder.join("performance.svg"), plot::draw(self))?;
        eprintln!("performance.json and performance.svg are in {}", folder.display());
        Ok(())
    }

    /// Replaces what lies between `<!-- NAME -->` and `<!-- end -->` in the page, and its plot.
    pub fn publish(&self, docs: &Path) -> Result<()> {
        let path = docs.join("performance.md");
        let mut page =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        for (name, table) in self.tables() {
            let mark = format!("<!-- {name} -->\n");
            let start = page.find(&mark).with_context(|| format!("the page has no {mark}"))? + mark.len();
            let length = page[start..].find("<!-- end -->").with_context(|| format!("{mark} has no end"))?;
            page.replace_range(start..start + length, &format!("\n{table}\n"));
        }
        fs::write(path, page)?;
        Ok(fs::write(docs.join("performance.svg"), plot::draw(self))?)
    }
}

/// A number to about three digits, with commas between thousands.
pub fn short(number: f64) -> String {
    let decimals = [10.0, 100.0].iter().filter(|limit| number.abs() < **limit).count();
    let mut text = format!("{number:.decimals$}");
    if decimals > 0 {
        return text.trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    let digits = text.trim_start_matches('-').len();
    let end = text.len();
    (3..digits).step_by(3).for_each(|from_end| text.insert(end - from_end, ','));
    text
}
