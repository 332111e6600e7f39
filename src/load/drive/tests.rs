//! The arithmetic of a run, on a clock that moves only when every lane waits.

use super::*;
use crate::load::figures::Figures;
use crate::load::meter::Cut;
use crate::transport::Recorder;

/// A server whose delay depends on when a call reaches it. Both are in milliseconds.
struct Imagined {
    meter: Arc<Meter>,
    delay: fn(u64) -> u64,
}

impl Lane for Imagined {
    async fn turn(&mut self, since: Instant) -> Result<(), Kind> {
        let call = self.meter.begin(0, since);
        sleep(ms((self.delay)(self.meter.start.elapsed().as_millis() as u64))).await;
        call.end(Ok(()))
    }
}

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// A run of 10 s, which the user may stop and abandon after so many milliseconds.
async fn measure(lanes: usize, rate: Option<f64>, delay: fn(u64) -> u64, given_up: Option<u64>) -> Figures {
    let plan = Plan { lanes, sessions: 1, connects_in_each_turn: false, duration: ms(10_000), rate };
    let meter = Arc::new(Meter::start(1, Recorder::new(Arc::default())));
    let lanes = (0..lanes).map(|_| Imagined { meter: meter.clone(), delay }).collect();
    let abandon = CancellationToken::new();
    let user = async {
        if let Some(after) = given_up {
            sleep(ms(after)).await;
            meter.cut(Cut::Interrupted);
            abandon.cancel();
        }
    };
    tokio::join!(drive(lanes, &plan, &meter, &abandon), user);
    Figures::of(&meter, plan, vec!["go".into()])
}

#[track_caller]
fn assert_near(latency: Duration, milliseconds: u64) {
    assert!(latency.abs_diff(ms(milliseconds)) <= ms(milliseconds) / 100, "{latency:?} is not {milliseconds} ms");
}

fn stalls_in_the_fifth_second(at: u64) -> u64 {
    if (4000..5000).contains(&at) { 5000 - at } else { 1 }
}

#[tokio::test(start_paused = true)]
async fn back_to_back_the_server_sets_the_rate() {
    let figures = measure(4, None, |_| 20, None).await;
    assert_eq!((figures.calls, figures.errors, figures.per_second()), (2000, 0, 200.0));
    assert_eq!((figures.latency.p50, figures.latency.max), (ms(20), ms(20)));
}

#[tokio::test(start_paused = true)]
async fn a_fixed_rate_is_kept_however_slow_the_server_is() {
    let figures = measure(256, Some(100.0), |_| 500, None).await;
    assert_eq!((figures.calls, figures.errors, figures.queued), (1000, 0, 0));
    assert_eq!((figures.latency.p50, figures.latency.max), (ms(500), ms(500)));
    assert!(!figures.was_generator_the_limit());
}

#[tokio::test(start_paused = true)]
async fn a_stall_of_our_own_is_blamed_on_us() {
    let stall = async {
        sleep(ms(4000)).await;
        // The clock jumps while no lane runs, as when the process gets no core.
        tokio::time::advance(ms(500)).await;
    };
    let (figures, ()) = tokio::join!(measure(256, Some(100.0), |_| 1, None), stall);
    assert!(figures.was_generator_the_limit() && figures.queued == 0, "{:?}", figures.lateness);
    assert_near(figures.lateness.max, 490);
}

#[tokio::test(start_paused = true)]
async fn a_stall_counts_against_every_call_that_was_due_in_it() {
    // Back to back, one call in 9,000 meets the stall.
    assert_near(measure(1, None, stalls_in_the_fifth_second, None).await.latency.p99, 1);
    for lanes in [1, 256] {
        let figures = measure(lanes, Some(100.0), stalls_in_the_fifth_second, None).await;
        assert_eq!((figures.calls, figures.errors), (1000, 0));
        assert_near(figures.latency.p50, 1);
        assert_near(figures.latency.max, 990);
        assert_near(figures.latency.p99, if lanes == 1 { 900 } else { 890 });
        assert_eq!((figures.queued > 90, figures.was_generator_the_limit()), (lanes == 1, false));
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_were_never_sent_are_errors_with_the_time_that_they_waited() {
    // One lane makes 110 calls in the 10 s and the grace, of the 1,000 that are due.
    let figures = measure(1, Some(100.0), |_| 100, None).await;
    assert_eq!((figures.calls, figures.count(Kind::NotSent), figures.per_second()), (1000, 890, 10.0));
    assert_near(figures.latency.max, 9910);
    // 59 of the calls that were sent and 440 of the others have waited less.
    assert_near(figures.latency.p50, 5410);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_given_up_counts_what_was_due_until_then_and_no_more() {
    let hung = measure(2, Some(100.0), |_| 60_000, Some(3000)).await;
    assert_eq!((hung.calls, hung.count(Kind::Unanswered), hung.count(Kind::NotSent)), (300, 2, 298));
    assert_eq!(hung.latency.max, ms(3000));
    let healthy = measure(256, Some(100.0), |_| 1, Some(2995)).await;
    assert_eq!((healthy.calls, healthy.errors), (300, 0));
}

#[tokio::test(start_paused = true)]
async fn a_rate_below_one_a_second_is_counted_over_the_whole_run() {
    let figures = measure(8, Some(0.5), |_| 1, None).await;
    assert_eq!((figures.calls, figures.per_second()), (5, 0.5));
}
