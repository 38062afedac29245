//! Prometheus metrics. Counters and histograms are statics beside what they count, and so outlast a reload.
//! Gauges are read when they are scraped. A label's values must be few, and never a client's or a model's choice.

use std::sync::OnceLock;

use prometheus::{
    CounterVec, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry, TextEncoder, core::Collector,
};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// From a call that does nothing to a turn that waits for a person.
const SECONDS: [f64; 14] =
    [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 1800.0];

/// A metric with `N` labels, which is registered when it is first used.
pub struct Family<V, const N: usize> {
    name: &'static str,
    help: &'static str,
    labels: [&'static str; N],
    series: OnceLock<V>,
}

pub type Counter<const N: usize> = Family<CounterVec, N>;
/// A histogram of seconds.
pub type Timer<const N: usize> = Family<HistogramVec, N>;

impl<V: Collector + Clone + 'static, const N: usize> Family<V, N> {
    pub const fn new(name: &'static str, help: &'static str, labels: [&'static str; N]) -> Self {
        Self { name, help, labels, series: OnceLock::new() }
    }

    fn series(&self, make: impl FnOnce(Opts, &[&str]) -> prometheus::Result<V>) -> &V {
        self.series.get_or_init(|| {
            register(prometheus::default_registry(), make(Opts::new(self.name, self.help), &self.labels))
        })
    }
}

impl<const N: usize> Counter<N> {
    pub fn with(&self, values: [&str; N]) -> prometheus::Counter {
        self.series(CounterVec::new).with_label_values(&values)
    }
}

impl<const N: usize> Timer<N> {
    pub fn record(&self, values: [&str; N], took: std::time::Duration) {
        let make = |options: Opts, labels: &[&str]| {
            HistogramVec::new(HistogramOpts::from(options).buckets(SECONDS.into()), labels)
        };
        self.series(make).with_label_values(&values).observe(took.as_secs_f64());
    }
}

/// `increase` misses the first event of a series that begins with it.
pub fn start_at_zero<'a>(counter: &Counter<1>, values: impl IntoIterator<Item = &'a str>) {
    values.into_iter().for_each(|value| drop(counter.with([value])));
}

fn register<V: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<V>) -> V {
    let registered = metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric));
    registered.expect("metrics have valid and distinct names")
}

/// The values that are read for one scrape.
#[derive(Default)]
pub struct Scrape(Registry);

impl Scrape {
    pub fn gauge(&self, name: &str, help: &str, value: f64) {
        self.gauges(name, help, [], [([], value)]);
    }

    pub fn gauges<'a, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        rows: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let gauges = register(&self.0, GaugeVec::new(Opts::new(name, help), &labels));
        rows.into_iter().for_each(|(values, value)| gauges.with_label_values(&values).set(value));
    }

    /// For totals that something else keeps.
    pub fn counters<'a, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        rows: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let counters = register(&self.0, CounterVec::new(Opts::new(name, help), &labels));
        rows.into_iter().for_each(|(values, total)| counters.with_label_values(&values).inc_by(total));
    }

    /// These values, the process's own, and every static that has been used. It reads files in `/proc`.
    pub fn render(self) -> String {
        crate::process::read(&self);
        let mut families = self.0.gather();
        families.extend(prometheus::gather());
        families.sort_by(|one, other| one.name().cmp(other.name()));
        TextEncoder::new().encode_to_string(&families).expect("a gathered metric has a name and a value")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scrape_holds_the_statics_and_its_own_gauges_with_labels_quoted() {
        static EVENTS: Counter<1> = Counter::new("test_events_total", "Events.", ["kind"]);
        start_at_zero(&EVENTS, ["rare"]);
        EVENTS.with(["usual"]).inc();
        let scrape = Scrape::default();
        scrape.gauge("test_plain", "Plain.", 1.5);
        scrape.gauges("test_pools", "Pools.", ["pool"], [(["a\"\n"], 2.0)]);
        scrape.gauges("test_nothing", "Nothing.", ["pool"], []);
        let text = scrape.render();
        for line in [
            r#"test_events_total{kind="rare"} 0"#,
            r#"test_events_total{kind="usual"} 1"#,
            "test_plain 1.5",
            r#"test_pools{pool="a\"\n"} 2"#,
        ] {
            assert!(text.lines().any(|it| it == line), "{line} is not in {text}");
        }
        assert!(!text.contains("test_nothing"));
    }
}
