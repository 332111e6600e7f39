//! Numbers as people read them.

use std::time::Duration;

use crate::load::Progress;

/// With commas, as in `12,345`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// About three digits, or all that come before the point.
pub fn amount(value: f64) -> String {
    match value {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => count(value.round() as u64),
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

pub fn latency(time: Duration) -> String {
    format!("{} ms", amount(milliseconds(time)))
}

/// A few errors among very many calls must not read as none.
pub fn percent(value: f64) -> String {
    if value > 0.0 && value < 0.01 { "under 0.01%".to_owned() } else { format!("{}%", amount(value)) }
}

/// The live display. `per_second` is the recent rate, and the rest counts from the start.
pub fn progress_line(progress: &Progress, per_second: f64) -> String {
    let (p50, p99) = (latency(progress.latency.p50), latency(progress.latency.p99));
    let (calls, errors, rate) = (count(progress.calls), count(progress.errors), amount(per_second));
    format!("calls {calls}  now {rate}/s  p50 {p50}  p99 {p99}  errors {errors}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_about_three_digits() {
        assert_eq!([0.0412, 9.999, 99.96, 1234567.8].map(amount), ["0.04", "10.0", "100", "1,234,568"]);
        assert_eq!([0.0, 0.001, 12.5].map(percent), ["0.00%", "under 0.01%", "12.5%"]);
    }
}
