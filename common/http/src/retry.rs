//! Which failures are worth another try, and how long to wait first.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{StatusCode, header::HeaderMap};

/// Exponential backoff with jitter, which gives way to what the server asks for.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// Tries in all, the first included.
    pub attempts: u32,
    pub first_delay: Duration,
    pub max_delay: Duration,
    /// A server that asks for a longer wait than this is given up on, not asked early.
    pub max_retry_after: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 4,
            first_delay: Duration::from_millis(500),
            max_delay: Duration::from_secs(8),
            max_retry_after: Duration::from_secs(120),
        }
    }
}

impl Retry {
    /// How long to wait after `failures` failed tries, or `None` to give up.
    pub fn delay(&self, failures: u32, asked: Option<Duration>) -> Option<Duration> {
        if failures >= self.attempts {
            return None;
        }
        if let Some(asked) = asked {
            return (asked <= self.max_retry_after).then_some(asked);
        }
        let factor = 2u32.saturating_pow(failures.saturating_sub(1));
        let delay = self.first_delay.saturating_mul(factor).min(self.max_delay);
        Some(delay.mul_f64(0.75 + fastrand::f64() / 4.0))
    }
}

/// Whether the same request may succeed later.
pub fn is_transient(status: StatusCode, headers: &HeaderMap) -> bool {
    match header(headers, "x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=504 | 506..=599),
    }
}

/// The wait that a reply asks for, in `retry-after-ms`, or in `Retry-After` as seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    retry_after_at(headers, Timestamp::now())
}

fn retry_after_at(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(now).try_into().unwrap_or_default())
    })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let now = "2026-10-21T07:28:00Z".parse().unwrap();
        let millis = |pairs: &[_]| retry_after_at(&headers(pairs), now).map(|wait| wait.as_millis());
        assert_eq!(millis(&[("retry-after", "2")]), Some(2000));
        assert_eq!(millis(&[("retry-after", "2"), ("retry-after-ms", "250")]), Some(250));
        assert_eq!(millis(&[("retry-after", "Wed, 21 Oct 2026 07:28:05 GMT")]), Some(5000));
        assert_eq!(millis(&[("retry-after", "Wed, 21 Oct 2026 07:00:00 GMT")]), Some(0));
        for nonsense in ["-1", "NaN", "1e400", "soon", ""] {
            assert_eq!(millis(&[("retry-after", nonsense)]), None, "{nonsense}");
        }
    }

    #[test]
    fn delays_double_up_to_a_cap_and_then_run_out() {
        let retry = Retry { attempts: 100, ..Retry::default() };
        let millis = |failures| retry.delay(failures, None).unwrap().as_millis();
        assert!((375..=500).contains(&millis(1)));
        assert!((750..=1000).contains(&millis(2)));
        assert!((6000..=8000).contains(&millis(99)));
        assert_eq!(retry.delay(100, None), None);
    }

    #[test]
    fn a_server_is_never_asked_earlier_than_it_said() {
        let retry = Retry::default();
        assert_eq!(retry.delay(1, Some(Duration::from_secs(30))), Some(Duration::from_secs(30)));
        assert_eq!(retry.delay(1, Some(Duration::from_secs(3600))), None);
    }

    #[test]
    fn the_servers_word_on_retrying_beats_the_status() {
        assert!(is_transient(StatusCode::SERVICE_UNAVAILABLE, &headers(&[])));
        assert!(!is_transient(StatusCode::SERVICE_UNAVAILABLE, &headers(&[("x-should-retry", "false")])));
        assert!(!is_transient(StatusCode::UNAUTHORIZED, &headers(&[])));
    }
}
