//! Compares the rows of an SDK with the faults that its servers drew, and writes the rows that would agree.

use std::collections::BTreeMap;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use wildmatch::WildMatch;

use super::peer::{Peer, Run};
use crate::support::project;

/// On a low-level API, the author's handlers decide the rules of these areas.
const HANDLERS_AREAS: [&str; 7] = ["tools", "resources", "prompts", "pagination", "completion", "content", "interop"];
const LONGEST_ANSWER: usize = 100;

/// One fault of one check.
#[derive(Clone, Copy)]
struct Drawn<'a> {
    run: &'a Run,
    check: &'a Value,
    fault: &'a Value,
}

/// With `UPDATE_SDK_TABLE` set, it also writes the right rows.
pub fn assert_current(peer: &Peer) {
    let path = format!("src/sdk/faults/{}.txt", peer.table);
    let file = std::fs::read_to_string(project(&path)).unwrap();
    let (comments, stored): (Vec<_>, Vec<_>) = file.lines().map(str::to_owned).partition(|line| line.starts_with('#'));
    let drawn = drawn_by(peer);
    let corrected = stored.iter().filter_map(|line| corrected(peer, line, &drawn));
    let right: Vec<_> = corrected.chain(missing(peer, &drawn)).sorted().dedup().collect();

    let removed = stored.iter().filter(|line| !right.contains(line)).map(|line| format!("- {line}\n"));
    let added = right.iter().filter(|line| !stored.contains(line)).map(|line| format!("+ {line}\n"));
    let changes: String = removed.chain(added).collect();
    if std::env::var_os("UPDATE_SDK_TABLE").is_some() {
        std::fs::write(project(&path), comments.iter().chain(&right).join("\n") + "\n").unwrap();
    }
    assert!(changes.is_empty(), "{path} needs these changes, which UPDATE_SDK_TABLE=1 makes:\n{changes}");
    assert!(drawn.iter().all(|drawn| drawn.fault["from_sdk"] == true), "a `high-level` row of {path} did not apply");
}

/// `None` if no server drew it.
fn corrected(peer: &Peer, line: &str, drawn: &[Drawn<'_>]) -> Option<String> {
    let [rule, api, transport, era, probe, fault, answer, _] = line.split(" | ").collect_array().unwrap();
    let patterns = [rule, transport, era, probe, fault, answer].map(WildMatch::new);
    let matched: Vec<_> = drawn.iter().copied().filter(|drawn| drawn.matches(&patterns)).collect();
    (!matched.is_empty()).then(|| row(peer, api, [probe, fault, answer], &matched))
}

fn missing(peer: &Peer, drawn: &[Drawn<'_>]) -> Vec<String> {
    let mut rows = Vec::new();
    let mut missing: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for drawn in drawn.iter().copied().filter(|drawn| drawn.fault["from_sdk"] == false) {
        missing.entry((drawn.rule(), drawn.patterns())).or_default().push(drawn);
    }
    for ((rule, patterns), alike) in missing {
        let is_handlers = HANDLERS_AREAS.contains(&rule.split('/').next().unwrap());
        let api = if is_handlers && !alike.iter().any(|drawn| drawn.run.is_low_level()) { "high-level" } else { "any" };
        rows.push(row(peer, api, patterns.each_ref().map(String::as_str), &alike));
    }
    rows
}

fn drawn_by(peer: &Peer) -> Vec<Drawn<'_>> {
    let mut drawn = Vec::new();
    for run in peer.runs() {
        for check in run.report["checks"].as_array().unwrap() {
            if !(run.is_low_level() && peer.handlers_faults.contains(&text(&check["id"]))) {
                let faults = check["faults"].as_array().into_iter().flatten();
                drawn.extend(faults.map(|fault| Drawn { run, check, fault }));
            }
        }
    }
    drawn
}

/// It claims a transport, an era or a mend only as far as these faults show it.
fn row(peer: &Peer, api: &str, [probe, fault, answer]: [&str; 3], alike: &[Drawn<'_>]) -> String {
    let transport = alike.iter().map(|drawn| drawn.transport()).all_equal_value().unwrap_or("*");
    let era = alike.iter().map(|drawn| drawn.era()).all_equal_value().unwrap_or("*");
    let mender = peer.successor.filter(|successor| alike.iter().all(|drawn| drawn.is_mended_by(successor)));
    let mended_in = mender.map_or("-".into(), Peer::release);
    [alike[0].rule(), api, transport, era, probe, fault, answer, &mended_in].join(" | ")
}

impl<'a> Drawn<'a> {
    fn rule(self) -> &'a str {
        text(&self.check["id"])
    }

    fn transport(self) -> &'a str {
        text(&self.check["transport"])
    }

    fn era(self) -> &'static str {
        if text(&self.check["revision"]) >= "2026-07-28" { "stateless" } else { "handshake" }
    }

    fn probe(self) -> &'a str {
        self.fault["probe"].as_str().unwrap_or("-")
    }

    fn matches(self, patterns: &[WildMatch; 6]) -> bool {
        let (fault, answer) = (text(&self.fault["message"]), text(&self.fault["answer"]));
        let columns = [self.rule(), self.transport(), self.era(), self.probe(), fault, answer];
        patterns.iter().zip(columns).all(|(pattern, column)| pattern.matches(column))
    }

    /// For the probe, the fault and the answer, without what is peculiar to our server or to one transport.
    fn patterns(self) -> [String; 3] {
        let ours = Regex::new(r#"(?i)sample[^\s"'`]*|\|"#).unwrap();
        let fault = ours.replace_all(text(&self.fault["message"]), "*");
        let fault = Regex::new(r"(got error -?\d+|got a result)( with status \d+)?").unwrap().replace(&fault, "$1*");
        let fault = Regex::new(r"\b(id|has) \d+").unwrap().replace_all(&fault, "$1 *");
        let mut answer = ours.replace_all(text(&self.fault["answer"]), "*").into_owned();
        if answer.chars().count() > LONGEST_ANSWER {
            answer = answer.chars().take(LONGEST_ANSWER).chain(['*']).collect();
        }
        [self.probe().to_owned(), fault.into_owned(), answer]
    }

    /// The same server on the newer SDK was put to the same probes, and kept the rule.
    fn is_mended_by(self, successor: &Peer) -> bool {
        let runs = successor.runs().iter().filter(|run| run.flags == self.run.flags);
        let mut checks = runs.flat_map(|run| run.report["checks"].as_array().unwrap());
        let same = checks.find(|check| check["id"] == self.check["id"] && check["revision"] == self.check["revision"]);
        same.is_some_and(|check| check["status"] == "pass")
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
