//! When to ask again, by the rules of Anthropic's own SDKs.

use std::time::Duration;

use http::{HeaderMap, StatusCode};

use crate::net::client::parse_retry_after;

const MOST_RETRIES: u32 = 2;
/// Beyond this the user is told how long to wait, instead of being kept waiting.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How long to wait after this reply, or `None` to give up.
pub fn after_reply(status: StatusCode, headers: &HeaderMap, retries: u32) -> Option<Duration> {
    let worth_it = match header(headers, "x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => matches!(status.as_u16(), 408 | 409 | 429 | 500..),
    };
    let usual = backoff(retries)?;
    let wait = asked_wait(headers).unwrap_or(usual);
    (worth_it && wait <= LONGEST_WAIT).then_some(wait)
}

/// 0.5 s and then 1 s, each less up to a quarter at random.
pub fn backoff(retries: u32) -> Option<Duration> {
    (retries < MOST_RETRIES).then(|| Duration::from_millis(500 << retries).mul_f64(1.0 - fastrand::f64() / 4.0))
}

pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    match header(headers, "retry-after-ms").and_then(|value| value.parse::<f64>().ok()) {
        Some(milliseconds) => Duration::try_from_secs_f64(milliseconds / 1000.0).ok(),
        None => parse_retry_after(header(headers, "retry-after")?),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], retries: u32) -> Option<u128> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        after_reply(StatusCode::from_u16(status).unwrap(), &headers, retries).map(|wait| wait.as_millis())
    }

    #[test]
    fn the_status_decides_unless_the_server_does() {
        for status in [408, 409, 429, 500, 529] {
            assert!((375..=500).contains(&wait(status, &[], 0).unwrap()));
            assert!((750..=1000).contains(&wait(status, &[], 1).unwrap()));
            assert_eq!(wait(status, &[], 2), None);
            assert_eq!(wait(status, &[("x-should-retry", "false")], 0), None);
        }
        assert_eq!(wait(400, &[], 0), None);
        assert!(wait(400, &[("x-should-retry", "true")], 0).is_some());
    }

    #[test]
    fn the_asked_wait_is_kept_within_reason() {
        assert_eq!(wait(429, &[("retry-after", "3"), ("retry-after-ms", "250")], 0), Some(250));
        assert_eq!(wait(429, &[("retry-after", "3")], 0), Some(3000));
        assert_eq!(wait(429, &[("retry-after", "3600")], 0), None);
        assert_eq!(wait(429, &[("retry-after", "Thu, 01 Jan 2099 00:00:00 GMT")], 0), None);
        for useless in ["-1", "NaN", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert!(wait(429, &[("retry-after", useless)], 0).unwrap() <= 500);
        }
    }
}
