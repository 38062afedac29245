//! Works the capacity plan out from the measured costs.

use super::{Report, short, tables::table};

pub const DIRECT_CALL: &str = "Cost of a call through the API";
pub const PLAIN_TURN: &str = "Cost of a turn with no call";
pub const WORKING_TURN: &str = "Cost of a turn with 5 calls";
pub const IDLE_EXECUTOR: &str = "Cost of an idle executor, each second";

const FLEET: f64 = 100_000.0;
/// The largest fleet that the benchmark connects is a tenth of this.
const CELL: f64 = 10_000.0;
const SECONDS_BETWEEN_TURNS: f64 = 600.0;
const DATABASE_CORES: f64 = 8.0;
/// The rest is left for peaks, vacuum and a failover.
const USABLE: f64 = 0.5;

/// `None` unless the rows `floor`, `executors` and `costs` have all run.
pub fn plan(report: &Report) -> Option<String> {
    let turn = |subject| report.value(WORKING_TURN, subject);
    let turns = |executors: f64| executors / SECONDS_BETWEEN_TURNS;
    // What one executor uses in each second, at rest and in its share of turns.
    let rate = |subject| Some(report.value(IDLE_EXECUTOR, subject)?.max(0.0) + turn(subject)? * turns(1.0));
    let commit_limit = report.value("Durable commits of one row", "16 clients")?;
    let memory = report.value("Coordinator memory for each executor", "after a restart")?;
    let each = [
        ("Turns a second", turns(1.0)),
        ("Commits a second", rate("commits")?),
        ("PostgreSQL cores", rate("PostgreSQL CPU µs")? / 1e6),
        ("WAL, MB a second", rate("WAL bytes")? / 1e6),
        ("Stored, GB a day", turn("stored bytes")? * turns(1.0) * 86_400.0 / 1e9),
        ("Coordinator cores", rate("coordinator CPU µs")? / 1e6),
        ("Coordinator memory for links, MB", memory / 1e3),
    ];
    let row = |(name, cost): (&str, f64)| {
        [name.to_owned(), short(cost * 1e3), short(cost * CELL), short(cost * FLEET)]
    };
    let loads = table(["Executors", "1,000", &short(CELL), &short(FLEET)], each.map(row));

    let by_cpu = DATABASE_CORES * 1e6 * USABLE / turn("PostgreSQL CPU µs")?;
    let by_commits = commit_limit * USABLE / turn("commits")?;
    let limit = |name: String, rate: f64| [name, short(rate), short(rate * SECONDS_BETWEEN_TURNS)];
    let limits = [
        limit(format!("Half of {DATABASE_CORES} cores like these"), by_cpu),
        limit(
            format!("Half of the {} commits a second that this disk took", short(commit_limit)),
            by_commits,
        ),
    ];
    Some(format!("{loads}\n{}", table(["One PostgreSQL's limit", "Turns a second", "Executors"], limits)))
}
