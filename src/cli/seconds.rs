//! The value of a flag that gives a time.

use std::time::Duration;

const A_WEEK: f64 = 7.0 * 86_400.0;

/// Reads seconds as people type them, such as `3`, `3s` or `0,5`.
pub fn parse_seconds(typed: &str) -> Result<Duration, &'static str> {
    match typed.trim_end_matches('s').replace(',', ".").parse() {
        Ok(seconds @ 0.001..=A_WEEK) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected seconds from 0.001 to 604800"),
    }
}
