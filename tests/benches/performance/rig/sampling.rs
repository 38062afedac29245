//! Takes samples of several subjects in turn, so that a change in the machine's speed hits them all.

use longarm_tests::prelude::*;

/// Lets one subject's background work end, so that it is not charged to the next.
pub const PAUSE: Duration = Duration::from_millis(10);
const WARM_UP: usize = 10;

/// Does its work once, checks the result, and says how long the work took.
pub type Subject<'a> = &'a mut dyn FnMut() -> Result<Duration>;

#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, value: f64) {
        self.0.insert(self.0.partition_point(|it| *it < value), value);
    }

    /// In milliseconds.
    pub fn push_time(&mut self, time: Duration) {
        self.push(time.as_secs_f64() * 1e3);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        self.0.get(self.0.len().saturating_sub(1) * percent / 100).copied().unwrap_or(f64::NAN)
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

/// Each subject's turn is a pause and then `burst` samples. The order is shuffled for every round.
pub fn interleave<const N: usize>(
    mut subjects: [Subject; N],
    samples: usize,
    burst: usize,
) -> Result<[Samples; N]> {
    for subject in &mut subjects {
        (0..WARM_UP.min(samples)).try_for_each(|_| subject().map(drop))?;
    }
    let mut all: [Samples; N] = std::array::from_fn(|_| Samples::default());
    let (mut order, mut random) = (Vec::from_iter(0..N), fastrand::Rng::with_seed(1));
    for _ in 0..samples.div_ceil(burst) {
        random.shuffle(&mut order);
        for &index in &order {
            std::thread::sleep(PAUSE);
            for _ in 0..burst {
                all[index].push_time(subjects[index]()?);
            }
        }
    }
    Ok(all)
}
