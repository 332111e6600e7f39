//! Our own server behind the HTTP+SSE transport of 2024-11-05. Its one stream never ends.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use super::mock::{self, Reply};
use crate::support::{Lab, Running};

/// The processes come first, so that they end before their folder is removed.
struct Backend {
    sessions: Mutex<Vec<Running>>,
    lab: Lab,
}

thread_local! {
    /// A mock is never dropped, so it is the test's thread that owns these.
    static BACKENDS: RefCell<Vec<Arc<Backend>>> = RefCell::default();
}

/// Each stream gets a process of its own, until the test ends. Gives the URL.
pub fn start() -> String {
    let owned = Arc::new(Backend { sessions: Mutex::default(), lab: Lab::new() });
    let backend = Arc::downgrade(&owned);
    BACKENDS.with_borrow_mut(|backends| backends.push(owned));
    mock::start(move |request| {
        let Some(backend) = backend.upgrade() else { return Reply::new(503) };
        let (lab, mut sessions) = (&backend.lab, backend.sessions.lock().unwrap());
        if request.head.0[0].starts_with("GET /mcp ") {
            let mut child = lab.command(&["serve"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let (stream, mut events) = std::io::pipe().unwrap();
            write!(events, "event: endpoint\ndata: /messages/{}\n\n", sessions.len()).unwrap();
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
            std::thread::spawn(move || lines.try_for_each(|line| write!(events, "data: {line}\n\n")));
            sessions.push(Running(child));
            return Reply::of("text/event-stream", stream);
        }
        let Some(number) = request.path().strip_prefix("/messages/") else { return Reply::new(405) };
        let Some(session) = sessions.get_mut(number.parse::<usize>().unwrap()) else { return Reply::new(404) };
        session.0.stdin.as_mut().unwrap().write_all(&[&request.body[..], b"\n"].concat()).unwrap();
        Reply::new(202)
    })
}
