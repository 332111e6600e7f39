//! How the log's clock relates to the capture's.
//!
//! Everything rests on causality: a program logs what it sends before the first frame leaves,
//! and what it receives after the last frame arrives. The time between the two is the *lag*.
//! Times are seconds since the capture began, and scores are natural logarithms.

use itertools::Itertools;
use jiff::Timestamp;

use crate::mcp::Party;

/// Every time zone is a whole number of these from UTC.
const QUARTER_HOUR: f64 = 900.0;
/// The widest distance between two time zones.
pub const MOST_ZONE_SLIP: f64 = 26.0 * 3600.0;
/// Two sessions may well agree in this many messages, so fewer do not prove an offset.
pub const OPENING: usize = 9;
/// A packet's time is taken a little apart from the moment at which a program sees it.
const JITTER: f64 = 0.0003;
/// How fast two quartz clocks part.
const DRIFT: f64 = 50e-6;
/// About this many are enough to fit a clock to.
const MOST_TIMINGS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    /// The log's clock minus the capture's.
    pub offset: f64,
    /// What the log's writer sends. Most logs are a client's.
    pub outgoing: Party,
    /// How far off a logged time may be: the log's tick, and more while the offset is a rough guess.
    pub slack: f64,
    /// The logged time at which the offset was measured.
    measured_at: Option<f64>,
    usual_sending_lag: f64,
    usual_receiving_lag: f64,
}

/// A way to place one server's messages in the capture.
#[derive(Debug)]
pub struct Match<Placement> {
    pub clock: Clock,
    pub score: f64,
    pub placement: Placement,
}

/// When a message was logged, and when its first and its last frame were captured.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub sender: Party,
    pub logged: f64,
    pub first: f64,
    pub last: f64,
}

pub fn seconds(origin: Timestamp, at: Timestamp) -> f64 {
    at.duration_since(origin).as_secs_f64()
}

/// The offset nearest to this one that a time zone could explain, zero included.
pub fn nearest_zone(offset: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (offset.clamp(-MOST_ZONE_SLIP, MOST_ZONE_SLIP) / QUARTER_HOUR).round() * QUARTER_HOUR + 0.0
}

/// Every offset from one to another that a time zone could explain.
pub fn zones_between(from: f64, to: f64) -> impl Iterator<Item = f64> {
    let step = |offset: f64| (nearest_zone(offset) / QUARTER_HOUR) as i32;
    (step(from)..=step(to)).map(|step| f64::from(step) * QUARTER_HOUR).filter(move |zone| (from..=to).contains(zone))
}

impl Clock {
    pub fn new(offset: f64, slack: f64) -> Self {
        let (usual_sending_lag, usual_receiving_lag) = (0.005, 0.002);
        Self { offset, outgoing: Party::Client, slack, measured_at: None, usual_sending_lag, usual_receiving_lag }
    }

    /// The clock that best explains the timings. It is the capture's own, or a time zone away
    /// from it, unless causality says otherwise.
    pub fn fit(timings: &[Timing], resolution: f64) -> Option<Self> {
        // An odd stride keeps both requests and responses.
        let timings = &timings.iter().copied().step_by((timings.len() / MOST_TIMINGS) | 1).collect_vec();
        let measured_at = Some(timings.get(timings.len() / 2)?.logged);
        let mut trials = Vec::new();
        for (outgoing, prior) in [(Party::Client, 0.0), (Party::Server, -5.0)] {
            let base = Self { outgoing, measured_at, ..Self::new(0.0, resolution) };
            // The best offset leaves some message with no lag: one of the quickest, outliers aside.
            for sent in [true, false] {
                let lags = base.sorted_lags(timings, sent);
                let ranks = [0, 1, 2, lags.len() / 20, lags.len() / 5, lags.len() / 2].into_iter().sorted().dedup();
                for &lag in ranks.filter_map(|rank| lags.get(rank)) {
                    let clock = Self { offset: if sent { -lag } else { lag }, ..base };
                    trials.push((prior + timings.iter().map(|seen| clock.density(seen).ln()).sum::<f64>(), clock));
                }
            }
        }
        let (_, mut clock) = trials.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;

        let round = Self { offset: nearest_zone(clock.offset), ..clock };
        if (round.offset - clock.offset).abs() < 1.0 + resolution
            && round.violations(timings) <= clock.violations(timings) + timings.len() / 50
        {
            clock = round;
        }
        let usual = |sent: bool| {
            let lags = clock.sorted_lags(timings, sent);
            lags.get(lags.len() / 2).map_or(0.005, |median| median.clamp(0.001, 0.2))
        };
        Some(Self { usual_sending_lag: usual(true), usual_receiving_lag: usual(false), ..clock })
    }

    /// Of what the log's writer sent, or else of what it received.
    fn sorted_lags(&self, timings: &[Timing], sent: bool) -> Vec<f64> {
        let side = timings.iter().filter(|seen| self.sends(seen.sender) == sent);
        side.map(|seen| self.lag(seen)).sorted_by(f64::total_cmp).collect()
    }

    pub fn sends(&self, sender: Party) -> bool {
        sender == self.outgoing
    }

    pub fn lag(&self, seen: &Timing) -> f64 {
        let logged = seen.logged - self.offset;
        if self.sends(seen.sender) { seen.first - logged } else { logged - seen.last }
    }

    /// How negative the lag of a message logged at this time may be, and still be causal.
    pub fn tolerance(&self, logged: f64) -> f64 {
        // A round offset means that one machine made both files, so nothing drifts.
        let measured_at = self.measured_at.filter(|_| self.offset != nearest_zone(self.offset));
        JITTER + self.slack + measured_at.map_or(0.0, |measured_at| DRIFT * (logged - measured_at).abs())
    }

    /// The probability density of this lag, per second. Its tails are long: a busy machine
    /// stalls, and a lost packet waits for its timer.
    pub fn density(&self, seen: &Timing) -> f64 {
        let tail = |x: f64, median: f64| median / ((x + median) * (x + median));
        let (lag, tolerance) = (self.lag(seen), self.tolerance(seen.logged));
        if lag < -tolerance {
            return 0.005 * tail(-lag - tolerance, tolerance.max(0.005));
        }
        let usual = if self.sends(seen.sender) { self.usual_sending_lag } else { self.usual_receiving_lag };
        0.85 * tail(lag.abs(), usual.max(tolerance)) + 0.145 * tail(lag.abs(), tolerance.max(0.15))
    }

    /// How many of the timings put an effect before its cause.
    pub fn violations(&self, timings: &[Timing]) -> usize {
        timings.iter().filter(|seen| self.lag(seen) < -self.tolerance(seen.logged)).count()
    }

    /// How likely this offset is before any evidence, next to none at all.
    pub fn prior(&self) -> f64 {
        let zone = nearest_zone(self.offset);
        let slip = if zone == 0.0 { 0.0 } else { -6.0 };
        let skew = (self.offset - zone).abs();
        slip + if skew == 0.0 { 0.0 } else { -6.0 - skew.ln_1p() }
    }

    /// Whether this offset needs no proof of its own: it is next to none, or next to one already found.
    pub fn is_expected(&self, known: Option<&Self>) -> bool {
        (self.offset - known.map_or(0.0, |clock| clock.offset)).abs() < 0.05
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcp::Party::{Client, Server};

    /// Ten calls, each logged 3 ms or more before it leaves and 1 ms or more after its reply.
    fn calls(offset: f64, sign: f64) -> Vec<Timing> {
        let seen = |sender, at: f64, lag: f64| Timing { sender, logged: at + offset + lag, first: at, last: at };
        let call =
            |n: f64| [seen(Client, n, -sign * (0.003 + n / 1e3)), seen(Server, n + 0.1, sign * (0.001 + n / 1e4))];
        (0..10).flat_map(|n| call(f64::from(n))).collect()
    }

    #[test]
    fn a_round_offset_wins_whenever_causality_allows_it() {
        for offset in [0.0, -6.0 * 3600.0, 5.75 * 3600.0] {
            assert_eq!(Clock::fit(&calls(offset, 1.0), 0.0).unwrap().offset, offset);
        }
    }

    #[test]
    fn a_skew_is_measured_to_within_the_lags() {
        for offset in [0.02, -3.7, 3600.0 + 42.0, 86_400.0 * 30.0] {
            let found = Clock::fit(&calls(offset, 1.0), 0.0).unwrap().offset;
            assert!((-0.0031..=0.002).contains(&(found - offset)), "{found} for {offset}");
        }
    }

    #[test]
    fn a_servers_log_is_told_by_its_lags() {
        let clock = Clock::fit(&calls(0.0, -1.0), 0.0).unwrap();
        assert_eq!((clock.outgoing, clock.offset), (Server, 0.0));
    }
}
