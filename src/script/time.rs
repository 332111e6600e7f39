//! Lengths of time, as a script writes them and as a message shows them.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;

use crate::sys::text::text_of;

const LONGEST: Duration = Duration::from_secs(86_400);

/// Such as `500ms`, `2s` or `1m 30s`. A bare number is seconds.
pub fn parse(written: &Value) -> Option<Duration> {
    let text = text_of(written);
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => text.parse::<SignedDuration>().ok()?.try_into().ok()?,
    };
    (time <= LONGEST).then_some(time)
}

/// In a form that [`parse`] reads.
pub fn written(time: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(time).unwrap_or(SignedDuration::MAX))
}

/// A measured time, to three or four digits.
pub fn measured(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2}s"),
        seconds @ 0.01.. => format!("{:.1}ms", seconds * 1000.0),
        seconds => format!("{:.2}ms", seconds * 1000.0),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_time_is_read_as_people_write_it() {
        let read = |times: Value| Vec::from_iter(times.as_array().unwrap().iter().map(parse));
        let times = read(json!(["500ms", "2s", "1.5 s", "1m", "1m30s", "2 minutes", 3, 0.25, "3", 0]));
        let millis = [500, 2000, 1500, 60_000, 90_000, 120_000, 3000, 250, 3000, 0];
        assert_eq!(times, millis.map(|millis| Some(Duration::from_millis(millis))));
        assert!(times.iter().all(|time| parse(&written(time.unwrap()).into()) == *time));
        assert_eq!(read(json!(["soon", "-1s", -1, "25h", 1e300, "NaN", true, null, ""])), [None; 9]);
    }
}
