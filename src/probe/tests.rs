use std::time::Duration;

use tokio::time::Instant;

use super::*;
use crate::sys::process::ProcessSpec;
use crate::transport::{Recorder, Target};

#[tokio::test(start_paused = true)]
async fn a_silent_process_gets_the_whole_time_to_start_and_no_blame() {
    let (timeout, start_timeout) = (Duration::from_secs(10), Duration::from_secs(600));
    let options = Options { revisions: Revisions::Newest, only: Vec::new(), no_calls: false, timeout, start_timeout };
    let target = Target::Stdio(ProcessSpec::new("sh", ["-c", "while read line; do :; done"]));
    let began = Instant::now();
    let error = run(&target, "silent", &Recorder::new(Default::default()), &options, |_| {}).await.unwrap_err();
    assert_eq!(error.to_string(), "it did not answer within 600 s; if it is slow to start, raise --start-timeout");
    assert!(began.elapsed() >= timeout + start_timeout);
}
