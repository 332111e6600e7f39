//! A server with two backends, each of which knows only its own sessions.

use super::desk;
use crate::gateway::{mock, verdicts};

#[test]
fn a_sticky_load_balancer_changes_no_verdict() {
    let start = || desk::start(|_, _| {});
    let balanced = verdicts(&mock::start_sticky([start(), start()]));
    assert_eq!(balanced.0, "pass");
    assert_eq!(balanced, verdicts(&start()));
}
