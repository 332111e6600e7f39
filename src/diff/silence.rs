//! Why a request in a transcript got no answer.

use crate::mcp::Party;
use crate::sys::text::excerpt;
use crate::transcript::{Event, Record};

/// How many records after the request are searched.
const MOST_SEARCHED: usize = 2000;

/// `request` is the index of its record.
pub fn cause(records: &[Record], request: usize) -> String {
    let asked = &records[request];
    let later = records[request + 1..].iter().take(MOST_SEARCHED);
    let (mut last_words, mut has_hung_up) = (String::new(), false);
    for record in later.filter(|record| record.conversation() == asked.conversation()) {
        let is_its_reply = record.sender == Party::Server && record.exchange == asked.exchange;
        let status = record.http.as_ref().and_then(|http| http.status).filter(|status| is_its_reply && *status >= 300);
        match (&record.event, status) {
            (_, Some(status)) => return format!("the server answered HTTP {status}"),
            (Event::Stderr(line), _) => last_words = format!(", after writing `{}`", excerpt(line, 200)),
            (Event::Exit(exit), _) if !has_hung_up => return format!("the server {exit}{last_words}"),
            (Event::Timeout { id }, _) if asked.messages().iter().any(|message| message["id"] == *id) => {
                let waited = record.at.duration_since(asked.at).as_secs_f64();
                return format!("the client stopped waiting after {waited:.1} s");
            }
            (Event::End { .. }, _) if is_its_reply && record.exchange.is_some() => {
                return "the server ended its reply with no answer in it".into();
            }
            (Event::End { .. }, _) => has_hung_up |= record.sender == Party::Client && record.exchange.is_none(),
            _ => {}
        }
    }
    format!("none had come when the conversation ended{last_words}")
}
