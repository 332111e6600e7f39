//! Many durations in little memory.

use std::time::Duration;

use hdrhistogram::Histogram;

/// A histogram of microseconds, which grows with the logarithm of the longest.
#[derive(Clone)]
pub struct Latencies {
    histogram: Histogram<u64>,
    max: Duration,
}

/// All are zero if nothing was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Percentiles {
    pub p50: Duration,
    pub p90: Duration,
    pub p99: Duration,
    pub p999: Duration,
    pub max: Duration,
}

impl Latencies {
    /// Right to 0.1%.
    pub fn fine() -> Self {
        Self::with_digits(3)
    }

    /// Right to 1%, in a tenth of the memory.
    pub fn coarse() -> Self {
        Self::with_digits(2)
    }

    fn with_digits(digits: u8) -> Self {
        Self { histogram: Histogram::new(digits).expect("a histogram takes up to 5 digits"), max: Duration::ZERO }
    }

    pub fn add(&mut self, latency: Duration, count: u64) {
        // It refuses only a value that it cannot grow to hold, which is thousands of years.
        let _ = self.histogram.record_n(latency.as_micros() as u64, count);
        self.max = self.max.max(latency);
    }

    pub fn absorb(&mut self, other: &Self) {
        let _ = self.histogram.add(&other.histogram);
        self.max = self.max.max(other.max);
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn percentiles(&self) -> Percentiles {
        // The histogram gives the upper end of a bucket.
        let at = |quantile| Duration::from_micros(self.histogram.value_at_quantile(quantile)).min(self.max);
        Percentiles { p50: at(0.5), p90: at(0.9), p99: at(0.99), p999: at(0.999), max: self.max }
    }
}
