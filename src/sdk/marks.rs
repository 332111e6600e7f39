//! The habits by which an SDK shows itself in a transcript.

use std::collections::HashSet;

use serde_json::Value;
use wildmatch::WildMatch;

use super::answer;
use crate::mcp::{Party, method};
use crate::rules::probes;
use crate::transcript::{Record, pair};

/// A pattern is matched against [`answer::refusal`], in which `METHOD` stands for the request's method.
#[derive(Debug)]
pub enum Mark {
    /// How it refuses a method that no server has.
    UnknownMethod(&'static str),
    /// How it refuses some request for this method.
    Refuses(&'static str, &'static str),
    /// How it refuses some request for any method.
    RefusesAny(&'static str),
    /// Its result for this method has the member at this JSON pointer.
    ResultHas(&'static str, &'static str),
    /// A tool that it lists has the member at this JSON pointer.
    ToolHas(&'static str),
    /// It writes `result` before `jsonrpc` and `id`.
    ResultFirst,
}

/// What a server answered, sorted for the marks to search.
#[derive(Default)]
pub struct Answers<'a> {
    refusals: HashSet<Refusal<'a>>,
    /// Each response that has a result, after its method.
    successes: Vec<(&'a str, &'a Value)>,
}

#[derive(PartialEq, Eq, Hash)]
struct Refusal<'a> {
    method: &'a str,
    is_of_unknown_method: bool,
    line: String,
}

impl<'a> Answers<'a> {
    pub fn new(records: &'a [Record]) -> Self {
        let mut answers = Self::default();
        for call in pair(records) {
            let (Some(request), Some(response)) = (call.request, call.response) else { continue };
            let Some(method) = call.method().filter(|_| request.record.sender == Party::Client) else { continue };
            match answer::refusal(response.message) {
                Some(line) => {
                    let is_of_unknown_method = request.record.probe.as_deref() == Some(probes::UNKNOWN_METHOD);
                    let line = line.replacen(method, "METHOD", 1);
                    answers.refusals.insert(Refusal { method, is_of_unknown_method, line });
                }
                None => answers.successes.push((method, response.message)),
            }
        }
        answers
    }

    pub fn count(&self, marks: &[Mark]) -> usize {
        marks.iter().filter(|mark| self.have(mark)).count()
    }

    fn have(&self, mark: &Mark) -> bool {
        match *mark {
            Mark::UnknownMethod(pattern) => self.have_refusal(pattern, |refusal| refusal.is_of_unknown_method),
            Mark::Refuses(method, pattern) => self.have_refusal(pattern, |refusal| refusal.method == method),
            Mark::RefusesAny(pattern) => self.have_refusal(pattern, |_| true),
            Mark::ResultHas(method, pointer) => self.results(method).any(|result| result.pointer(pointer).is_some()),
            Mark::ToolHas(pointer) => {
                let pages = self.results(method::TOOLS_LIST).filter_map(|result| result["tools"].as_array());
                pages.flatten().any(|tool| tool.pointer(pointer).is_some())
            }
            Mark::ResultFirst => self.successes.iter().any(|(_, response)| first_member(response) == Some("result")),
        }
    }

    fn have_refusal(&self, pattern: &str, is_meant: impl Fn(&Refusal<'_>) -> bool) -> bool {
        let pattern = WildMatch::new(pattern);
        self.refusals.iter().any(|refusal| is_meant(refusal) && pattern.matches(&refusal.line))
    }

    fn results(&self, method: &str) -> impl Iterator<Item = &'a Value> {
        self.successes.iter().filter(move |(asked, _)| *asked == method).map(|(_, response)| &response["result"])
    }
}

fn first_member(message: &Value) -> Option<&str> {
    message.as_object()?.keys().next().map(String::as_str)
}
