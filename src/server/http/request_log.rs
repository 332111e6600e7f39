//! One line for each request. It holds no header, query or argument, so no secret either.

use std::time::Instant;

use http::StatusCode;
use http::request::Parts;
use jiff::Timestamp;
use serde_json::Value;

use crate::net::listener::Peer;
use crate::sys::text::excerpt;

/// Written when dropped, so that a request whose client left early is there too.
pub struct LogLine {
    write: fn(&str),
    request: String,
    began: Instant,
    subject: String,
    pub status: Option<StatusCode>,
}

impl LogLine {
    pub fn begin(write: fn(&str), head: &Parts, peer: Peer) -> Self {
        let (verb, path) = (excerpt(head.method.as_str(), 20), excerpt(head.uri.path(), 100));
        let request = format!("{:.3} {} {verb} {path} {:?}", Timestamp::now(), peer.client, head.version);
        Self { write, request, began: Instant::now(), subject: String::new(), status: None }
    }

    /// Adds the message's method, and the tool that it calls.
    pub fn name(&mut self, message: &Value) {
        let words = [&message["method"], &message["params"]["name"]].into_iter().filter_map(Value::as_str);
        self.subject = words.map(|word| excerpt(word, 64)).collect::<Vec<_>>().join(" ");
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        let status = self.status.as_ref().map_or("abandoned", StatusCode::as_str);
        let millis = self.began.elapsed().as_secs_f64() * 1e3;
        (self.write)(format!("{} {status} {millis:.1}ms {}", self.request, self.subject).trim_end());
    }
}
