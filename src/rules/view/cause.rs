//! Finds what drew a line that names no request, such as a log message on stdout.

use super::index::Msg;
use crate::mcp::{Party, method};

/// How many messages back the search goes, so that a flood of lines takes linear time.
const MOST_EARLIER: usize = 64;

impl Msg<'_> {
    /// The one input that the server was dealing with when it sent this on a shared stream. `None` if
    /// there were several or none, or the server was still starting.
    pub fn cause(self) -> Option<Self> {
        if self.from != Party::Server || self.is_response() || self.carrier().is_some() {
            return None;
        }
        let earlier = || self.earlier().take(MOST_EARLIER);
        let last_response = earlier().find(|message| message.from == Party::Server && message.is_response())?;
        let is_open = |input: &Self| match input.response() {
            Some(response) => response.at > self.at,
            None => input.at > last_response.at && input.method != method::LISTEN,
        };
        let inputs = earlier().filter(|message| message.from == Party::Client && !message.is_response());
        match inputs.filter(is_open).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            // A probe follows odd input with a request, only to see that the server lives.
            [after, odd] if after.probe() == odd.probe() && !(odd.is_request() && odd.is_well_formed()) => Some(odd),
            _ => None,
        }
    }
}
