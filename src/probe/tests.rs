use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::driver::{Run, Session};
use super::*;
use crate::mcp::{Revision, Selection};
use crate::net::listener::{Body, Listener};
use crate::sys::process::ProcessSpec;
use crate::transport::{Endpoint, Recorder, Target};

fn options() -> Options {
    Options {
        interrupted: Default::default(),
        revisions: Revisions::Newest,
        only: Vec::new(),
        no_calls: false,
        selection: Selection::default(),
        clues: Default::default(),
        timeout: Duration::from_secs(10),
        start_timeout: Duration::from_secs(600),
        oauth: crate::oauth::Setup::for_survey(Default::default(), Default::default()),
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_process_gets_the_whole_time_to_start_and_no_blame() {
    let target = Target::Stdio(ProcessSpec::new("sh", ["-c", "while read line; do :; done"]));
    let began = Instant::now();
    let error =
        run(&target, "silent", &Recorder::new(Default::default()), &options(), |_| {}, |_| {}).await.unwrap_err();
    assert_eq!(error.to_string(), "it did not answer within 600 s; if it is slow to start, raise --start-timeout");
    assert!(began.elapsed() >= options().timeout + options().start_timeout);
}

#[tokio::test]
async fn closing_a_connection_wakes_a_request_that_waits_on_the_shared_stream() {
    let listener = Listener::bind("127.0.0.1:0", None).await.unwrap();
    let target =
        Target::Http(Endpoint::new(listener.url("/").parse().unwrap(), Default::default(), Default::default()));
    let accept_and_keep_silent = async |request: http::Request<_>, _| {
        let events = stream::iter([Ok("event: endpoint\ndata: /\n\n".into())]).chain(stream::pending());
        let body = if request.method() == "GET" { Body::stream(events) } else { Body::default() };
        http::Response::builder().header("content-type", "text/event-stream").body(body).unwrap()
    };
    tokio::spawn(listener.serve(accept_and_keep_silent, Default::default()));
    let mut run =
        Run::new(&target, "old", &Recorder::new(Default::default()), &options(), Arc::new(|_| {}), Arc::new(|_| {}));
    run.is_old_sse = true.into();
    let session = Session::connect(&Arc::new(run), Revision::V2024_11_05).await.unwrap();
    let connection = session.connection().await;
    let mut ping = session.trivial().dispatch(&connection);
    assert_eq!(ping.head(options().timeout).await, Some(200));
    connection.close(options().timeout).await;
    assert!(ping.settle(Duration::ZERO).await);
}
