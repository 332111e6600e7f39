//! Reads the JSON-RPC in any program's log. Nothing here knows a particular program.
//!
//! `find` takes the messages out of the text, each with what stands beside it. The rest is decided from the whole log,
//! since only that shows which time is the log's own, and which words mean which direction.

mod account;
mod beside;
mod find;
mod habits;
mod layout;
mod message;
mod records;
mod senders;
mod servers;
mod sift;
mod stamp;
mod syntax;
mod time;
mod words;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use regex::Regex;

pub use account::Account;
pub use find::MOST_MESSAGES;
pub use records::evidence;
pub use time::{Hint, Setting};

use super::{Event, Record, Redactor};
use crate::mcp::Party;
use crate::sys::lang::tell;
use find::Found;

/// The log is held whole.
pub const SIZE_LIMIT: usize = 256 << 20;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[a-zA-Z]").expect("the pattern is valid"));

#[derive(Debug)]
pub struct Reading {
    /// Not redacted.
    pub records: Vec<Record>,
    pub account: Account,
    /// The text outside the messages, which may show that a value in them is a secret.
    rest: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", tell!(
    "line {line}: there are over {} million messages, or over {} million values in one piece of JSON; cut it down",
    "línea {line}: hay más de {} millón de mensajes, o más de {} millones de valores en un solo JSON; recórtelo",
    MOST_MESSAGES / 1_000_000,
    syntax::MOST_VALUES / 1_000_000,
))]
pub struct TooLarge {
    pub line: usize,
}

impl Reading {
    /// Shows the redactor the text outside the messages, and redacts the servers' names, which come from there.
    pub fn teach(&mut self, redactor: &mut Redactor) {
        redactor.record(&mut self.rest_as_record());
        let mut clean: HashMap<Arc<str>, Arc<str>> = HashMap::new();
        for record in &mut self.records {
            let name = clean.entry(record.server.clone()).or_insert_with_key(|name| redactor.url(name).into());
            record.server = name.clone();
        }
    }

    /// The text outside the messages is to a log what stderr is to a transcript.
    pub fn rest_as_record(&self) -> Record {
        Record::new(Record::NO_TIME, Party::Server, Event::Stderr(self.rest.clone()))
    }
}

pub fn read(text: &str, setting: &Setting) -> Result<Reading, TooLarge> {
    let found = find::find(&COLOUR.replace_all(text, "")).map_err(|line| TooLarge { line })?;
    let Found { mut messages, vocabulary, rest, other_lines, repeats, .. } = found;
    let mut account = Account { other_lines, repeats, ..Account::default() };
    account.other_lines += sift::drop_lookalikes(&mut messages);
    account.has_mixed_servers = servers::assign(&mut messages, &vocabulary);
    account.repeats += sift::drop_repeats(&mut messages, &vocabulary);
    time::assign(&mut messages, setting, &mut account);
    senders::assign(&mut messages, &vocabulary, &mut account);
    // The few that there are may as well be times that somebody spoke of.
    if !account.has_times() {
        messages.iter_mut().for_each(|message| message.at = None);
    }

    let (whole, cut): (Vec<_>, Vec<_>) = messages.iter().partition(|message| message.json.is_some());
    account.from_client = whole.iter().filter(|message| message.sender == Party::Client).count();
    account.from_server = whole.len() - account.from_client;
    account.servers = whole.iter().map(|message| &message.server).unique().count();
    account.cut = cut.len();
    account.first_cut_line = cut.iter().map(|message| message.line).min().unwrap_or_default();
    Ok(Reading { records: records::build(&messages), account, rest })
}

#[cfg(test)]
mod tests;
