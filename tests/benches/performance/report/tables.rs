//! The report as Markdown tables.

use super::{Figure, Goal, Report, Series, short};

/// Empty where there are no rows.
pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: String = rows.into_iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    if rows.is_empty() { rows } else { format!("| {} |\n{}|\n{rows}", head.join(" | "), "|---".repeat(N)) }
}

pub fn facts(report: &Report) -> String {
    report.facts.iter().map(|(name, text)| format!("- {name}: {text}.\n")).collect()
}

pub fn goals(report: &Report) -> String {
    let row = |Goal { work, goal, figure, met, .. }: &Goal| {
        [work.as_str(), goal, figure, if *met { "met" } else { "**missed**" }].map(str::to_owned)
    };
    table(["Work", "Goal", "Measured", "Result"], report.goals.iter().map(row))
}

pub fn figures(report: &Report) -> String {
    let figure = |Figure { subject, value, spread }: &Figure| match spread {
        Some(spread) if spread.samples >= 20 => {
            format!("{subject}: {} ({})", short(*value), short(spread.p90))
        }
        _ => format!("{subject}: {}", short(*value)),
    };
    let row = |Series { title, unit, figures, .. }: &Series| {
        [title.clone(), (*unit).to_owned(), Vec::from_iter(figures.iter().map(figure)).join("; ")]
    };
    table(
        ["Measure", "Unit", "Figures: the median, and in brackets the 90th percentile"],
        report.series.iter().map(row),
    )
}
