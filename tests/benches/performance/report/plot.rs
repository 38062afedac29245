//! Draws the report as SVG: longarm beside its peers, and then each figure against its goal.

use super::{Report, Series, short};

const WIDTH: f64 = 900.0;
const MARGIN: f64 = 16.0;
const LINE: f64 = 19.0;
const OURS: &str = "#0969da";
const THEIRS: &str = "#afb8c1";
const MISSED: &str = "#bc4c00";
/// The axis of shares runs from a sixteenth of the goal to four times it, in doublings.
const DOUBLINGS: std::ops::RangeInclusive<i32> = -4..=2;

#[derive(Default)]
struct Canvas(Vec<String>);

pub fn draw(report: &Report) -> String {
    let (mut canvas, mut top) = (Canvas::default(), MARGIN);
    for pair in Vec::from_iter(report.series.iter().filter(|series| series.plotted)).chunks(2) {
        for (left, series) in [MARGIN, WIDTH / 2.0].into_iter().zip(pair) {
            canvas.bars(left, top, series);
        }
        top += LINE * (2 + pair.iter().map(|series| series.figures.len()).max().unwrap_or(0)) as f64;
    }
    let height = canvas.goals(top, report) + MARGIN;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' \
         font-size='12' fill='#1f2328'>\n<rect width='100%' height='100%' fill='#fff'/>\n{}\n</svg>\n",
        canvas.0.join("\n")
    )
}

impl Canvas {
    fn bars(&mut self, left: f64, top: f64, series: &Series) {
        let better = if series.unit == "ms" { "less" } else { "more" };
        let unit = if series.unit == "/s" { String::new() } else { format!("{}, ", series.unit) };
        self.text(left, top, "font-weight='bold'", &format!("{} ({unit}{better} is better)", series.title));
        let most = series.figures.iter().map(|figure| figure.value).fold(f64::MIN_POSITIVE, f64::max);
        for (line, figure) in (1..).zip(&series.figures) {
            let (y, length) = (top + LINE * f64::from(line), 240.0 * figure.value / most);
            self.text(left + 124.0, y, "text-anchor='end'", &figure.subject);
            self.bar(left + 130.0, y, length, if figure.subject == "longarm" { OURS } else { THEIRS });
            self.text(left + 135.0 + length, y, "", &short(figure.value));
        }
    }

    /// Returns where it ends.
    fn goals(&mut self, top: f64, report: &Report) -> f64 {
        let (first, last) = (f64::from(*DOUBLINGS.start()), f64::from(*DOUBLINGS.end()));
        let x =
            |share: f64| 600.0 + 270.0 * (share.max(0.0).log2().clamp(first, last) - first) / (last - first);
        let bottom = top + LINE * (1 + report.goals.len()) as f64;
        self.text(
            MARGIN,
            top,
            "font-weight='bold'",
            "Each figure as a share of what its goal allows (1 or less is met)",
        );
        for share in DOUBLINGS.map(|doublings| 2_f64.powi(doublings)) {
            let (label, colour) = match share {
                ..1.0 => (format!("1/{}", 1.0 / share), "#eaeef2"),
                1.0 => ("1".to_owned(), "#1f2328"),
                4.0.. => (format!("{share}+"), "#eaeef2"),
                _ => (share.to_string(), "#eaeef2"),
            };
            self.0.push(format!("<path d='M{:.1} {}V{bottom}' stroke='{colour}'/>", x(share), top + LINE));
            self.text(x(share), bottom, "text-anchor='middle'", &label);
        }
        for (line, goal) in (1..).zip(&report.goals) {
            let (y, colour) = (top + LINE * f64::from(line), if goal.met { OURS } else { MISSED });
            self.text(MARGIN, y, "", &goal.work);
            self.text(290.0, y, "fill='#59636e'", &goal.goal);
            let (from, to) = (x(goal.share.min(1.0)), x(goal.share.max(1.0)));
            self.bar(from - 1.0, y, to - from + 2.0, colour);
        }
        bottom + LINE
    }

    fn bar(&mut self, x: f64, top: f64, length: f64, colour: &str) {
        self.0.push(format!(
            "<rect x='{x:.1}' y='{}' width='{length:.1}' height='13' fill='{colour}'/>",
            top + 2.0
        ));
    }

    fn text(&mut self, x: f64, top: f64, style: &str, text: &str) {
        let text = text.replace('`', "").replace('&', "&amp;").replace('<', "&lt;");
        self.0.push(format!("<text x='{x:.1}' y='{}' {style}>{text}</text>", top + 13.0));
    }
}
