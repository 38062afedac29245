//! When to connect again, and what a close code means.

use std::time::Duration;

use super::rest::BAD_TOKEN;

/// A connection that lasts this long counts as a success.
pub const STEADY: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Discord drops connections as a matter of routine, so fewer failures than this are no fault.
const TOLERATED: u32 = 3;

const REMEMBERED_SECONDS: u64 = 3600;
const IDENTIFY_GAP_SECONDS: u64 = 5;
const LONGEST_IDENTIFY_GAP_SECONDS: u64 = 300;

/// The connections in a row that failed or did not last.
#[derive(Debug, Default)]
pub struct Streak {
    failures: u32,
    /// Whether the last one got a session before it failed.
    had_session: bool,
}

impl Streak {
    pub fn failed(&mut self, had_session: bool) {
        *self = Self { failures: self.failures.saturating_add(1), had_session };
    }

    pub fn is_a_fault(&self) -> bool {
        self.failures > TOLERATED
    }

    /// Whether getting a session is no sign that the fault is over.
    pub fn is_flapping(&self) -> bool {
        self.is_a_fault() && self.had_session
    }

    pub fn pause(&self) -> Duration {
        let Some(doublings) = self.failures.checked_sub(2) else { return Duration::ZERO };
        let ceiling = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_PAUSE);
        ceiling.mul_f64(0.75 + fastrand::f64() / 4.0)
    }
}

/// Plans the next new session: adds its time to `times`, and returns the wait until then.
///
/// Discord resets the token of a bot that starts 1,000 sessions in a day. The times are stored, so that the
/// gaps also grow for a coordinator that keeps crashing.
pub fn plan_identify(times: &mut Vec<u64>, now: u64) -> Duration {
    times.retain(|time| now.abs_diff(*time) < REMEMBERED_SECONDS);
    let doublings = times.len().saturating_sub(2).min(10);
    let gap = (IDENTIFY_GAP_SECONDS << doublings).min(LONGEST_IDENTIFY_GAP_SECONDS);
    // One more, since the times are rounded down.
    let wait = times.last().map_or(0, |last| (last + gap + 1).saturating_sub(now).min(gap + 1));
    times.push(now + wait);
    Duration::from_secs(wait)
}

#[derive(Debug, PartialEq, Eq)]
pub enum AfterClose {
    Resume,
    Identify,
    Stop(&'static str),
}

pub fn after_close(code: Option<u16>) -> AfterClose {
    match code {
        Some(4004) => AfterClose::Stop(BAD_TOKEN),
        Some(4014) => AfterClose::Stop(
            "Discord does not allow the bot the Message Content intent (4014)\n  Switch it on in the developer \
             portal, or set `channels.discord.message_content: false`. Then run `longarm reload`.",
        ),
        Some(4010 | 4011) => AfterClose::Stop(
            "Discord wants the bot split into shards, which longarm does not do\n  Take it out of some servers, \
             and run `longarm reload`.",
        ),
        Some(4012 | 4013) => AfterClose::Stop(
            "Discord no longer takes this version of its API, or its intents\n  Upgrade longarm.",
        ),
        Some(4007 | 4009) => AfterClose::Identify,
        _ => AfterClose::Resume,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_start_at_nothing_and_level_off() {
        let mut streak = Streak::default();
        let pauses = [(); 100].map(|()| {
            streak.failed(false);
            streak.pause()
        });
        assert!(pauses[0].is_zero() && pauses[..8].is_sorted());
        assert!(pauses[10..].iter().all(|pause| (LONGEST_PAUSE / 2..=LONGEST_PAUSE).contains(pause)));
    }

    #[test]
    fn sessions_that_fail_at_any_pace_stay_far_below_the_daily_limit() {
        for lifetime in [0, 1, 30, 80, 200] {
            let (mut times, mut now, mut count) = (Vec::new(), 0, 0);
            while now < 24 * 3600 {
                now += plan_identify(&mut times, now).as_secs() + lifetime;
                count += 1;
            }
            assert!(count < 400 && times.len() < 30, "{count} sessions of {lifetime} s");
        }
    }

    #[test]
    fn close_codes_mean_what_discord_documents() {
        for code in 4000..=4014 {
            let fatal = matches!(after_close(Some(code)), AfterClose::Stop(_));
            assert_eq!(fatal, code == 4004 || code >= 4010, "{code}");
        }
        assert_eq!([after_close(None), after_close(Some(4009))], [AfterClose::Resume, AfterClose::Identify]);
    }
}
