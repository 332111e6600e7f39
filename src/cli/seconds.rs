//! The value of a flag that gives a length of time.

use std::time::Duration;

use jiff::SignedDuration;

const A_WEEK: f64 = 7.0 * 86_400.0;

/// Reads seconds as people type them, such as `3` or `0,5`, or a time with its unit.
pub fn parse_seconds(typed: &str) -> Result<Duration, &'static str> {
    let bare = typed.trim_end_matches('s').replace(',', ".").parse().ok();
    match bare.or_else(|| seconds_with_unit(typed)) {
        Some(seconds @ 0.001..=A_WEEK) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected seconds from 0.001 to 604800, or a time with its unit, such as 500ms or 2m"),
    }
}

/// Reads milliseconds, or a time with its unit.
pub fn parse_milliseconds(typed: &str) -> Result<Duration, &'static str> {
    let bare = typed.trim_end_matches("ms").parse::<f64>().ok();
    match bare.or_else(|| Some(seconds_with_unit(typed)? * 1000.0)) {
        Some(milliseconds @ 0.0..=1e9) => Ok(Duration::from_micros((milliseconds * 1000.0).round() as u64)),
        _ => Err("expected milliseconds, such as 250 or 0.5, or a time with its unit, such as 2s"),
    }
}

/// A comma is refused here: `1,000ms` is as likely to be a thousand as one.
fn seconds_with_unit(typed: &str) -> Option<f64> {
    let time: SignedDuration = typed.parse().ok().filter(|_| !typed.contains(','))?;
    Some(time.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_in_the_flags_own_unit() {
        let seconds =
            ["3", "3s", "0,5", "500ms", "2m", "1m30s", "1h"].map(|typed| parse_seconds(typed).unwrap().as_millis());
        assert_eq!(seconds, [3000, 3000, 500, 500, 120_000, 90_000, 3_600_000]);
        let millis = ["250", "250ms", "2s", "0"].map(|typed| parse_milliseconds(typed).unwrap().as_millis());
        assert_eq!(millis, [250, 250, 2000, 0]);
        for typed in ["", "-1", "-1m", "1,000ms", "NaN", "9999h", "3 apples"] {
            assert!(parse_seconds(typed).is_err() && parse_milliseconds(typed).is_err(), "{typed}");
        }
    }
}
