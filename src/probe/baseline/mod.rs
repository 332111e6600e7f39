//! Known failures, so that CI fails on new ones only.

mod outcome;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;
use serde_saphyr::Spanned;

pub use self::outcome::{Outcome, tool_named};
use crate::mcp::Revision;
use crate::rules::{self, Rule, Status};
use crate::sys::text;
use crate::transcript::TransportKind;

const VERSION: u32 = 1;
const HEADING: &str = "# Failures that `mcp-lab conform --baseline` excuses.";

#[derive(Clone, Debug, Default)]
pub struct Baseline {
    known: Vec<Known>,
    /// The file as it was read, so that its comments outlast a rewrite.
    source: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    known: Vec<Spanned<Known>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub id: String,
    /// `None` for every revision.
    pub revision: Option<Revision>,
    /// `None` for every transport.
    pub transport: Option<TransportKind>,
    /// Empty for every tool.
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BaselineError(String);

impl Baseline {
    pub fn parse(yaml: &str) -> Result<Self, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        if let Ok(Versioned { version }) = serde_saphyr::from_str(yaml)
            && version > VERSION
        {
            return Err(BaselineError(format!(
                "it has format version {version} and this release reads up to {VERSION}; upgrade mcp-lab"
            )));
        }
        let known = entries(yaml)?.into_iter().map(|entry| entry.value).collect();
        let baseline = Self { known, source: yaml.to_owned() };
        if let Some(Known { id, .. }) = baseline.known.iter().find(|known| rules::find(&known.id).is_none()) {
            let meant = text::closest(id, rules::all().map(|rule| rule.id));
            let way_out =
                meant.map_or("see `mcp-lab conform --list`".into(), |meant| format!("did you mean `{meant}`?"));
            return Err(BaselineError(format!("there is no rule `{}`; {way_out}", text::excerpt(id, 80))));
        }
        Ok(baseline)
    }

    /// The first entry about this check, if the check failed or warned and the entries cover all of its tools.
    pub fn entry_for(&self, outcome: &Outcome<'_>) -> Option<&Known> {
        let first = self.known.iter().find(|known| known.is_about(outcome) && outcome.is_broken())?;
        self.new_tools(outcome).is_empty().then_some(first)
    }

    /// Whether an entry for the rule has the tool in its list.
    pub fn lists_tool(&self, rule: &Rule, tool: &str) -> bool {
        self.known.iter().any(|known| known.id == rule.id && known.tools.iter().any(|listed| listed == tool))
    }

    /// The tools at fault that no entry covers.
    fn new_tools(&self, outcome: &Outcome<'_>) -> Vec<String> {
        let entries = Vec::from_iter(self.known.iter().filter(|known| known.is_about(outcome)));
        if entries.iter().any(|known| known.tools.is_empty()) {
            return Vec::new();
        }
        let listed: HashSet<&str> = entries.iter().flat_map(|known| &known.tools).map(String::as_str).collect();
        outcome.tools.iter().filter(|tool| !listed.contains(*tool)).map(|tool| (*tool).to_owned()).collect()
    }

    /// Where the entry is in the file that was read.
    pub fn line_of(&self, known: &Known) -> Option<usize> {
        let stored = entries(&self.source).ok()?.into_iter().find(|entry| entry.value == *known)?;
        stored.referenced.line().try_into().ok()
    }

    /// Entries for what now passes. One whose rule was not judged is kept: nothing shows it mended.
    pub fn stale<'a>(&'a self, outcomes: &[Outcome<'_>]) -> Vec<&'a Known> {
        let is_stale = |known: &&Known| {
            let mut covered = outcomes.iter().filter(|outcome| known.is_about(outcome));
            covered.clone().any(|outcome| outcome.check.status == Status::Pass) && !covered.any(Outcome::is_broken)
        };
        self.known.iter().filter(is_stale).collect()
    }

    /// With the entries of `other` and the new checks whose status `fails` the run, and without the stale entries.
    pub fn updated(&self, other: &Self, outcomes: &[Outcome<'_>], fails: impl Fn(Status) -> bool) -> Self {
        let mut updated = self.clone();
        for known in &other.known {
            if !updated.known.iter().any(|ours| ours.scope() == known.scope()) {
                updated.known.push(known.clone());
            }
        }
        let stale: Vec<_> = updated.stale(outcomes).into_iter().cloned().collect();
        updated.known.retain(|known| !stale.contains(known));
        let mut failed: Vec<_> = outcomes.iter().filter(|outcome| fails(outcome.check.status)).collect();
        failed.sort_by_key(|outcome| (outcome.check.rule.id, outcome.check.revision));
        for outcome in failed {
            if updated.entry_for(outcome).is_none() {
                updated.known.push(Known {
                    id: outcome.check.rule.id.into(),
                    revision: Some(outcome.check.revision),
                    transport: outcome.transport,
                    tools: updated.new_tools(outcome),
                    reason: outcome.check.message.clone(),
                });
            }
        }
        updated
    }

    /// The file that was read, edited. One whose layout allows no edit is written anew, under its comments.
    pub fn to_yaml(&self) -> String {
        let reads_back = |yaml: &String| Self::parse(yaml).is_ok_and(|read| read.known == self.known);
        if let Some(edited) = self.edited_source().filter(reads_back) {
            return edited;
        }
        let comments = self.source.lines().filter(|line| is_comment(line) && *line != HEADING);
        let mut yaml: String = [HEADING].into_iter().chain(comments).map(|line| format!("{}\n", line.trim())).collect();
        yaml += &format!("version: {VERSION}\nknown:{}\n", if self.known.is_empty() { " []" } else { "" });
        yaml.extend(self.known.iter().map(|known| known.to_yaml("  ")));
        yaml
    }

    /// Takes out the lines of the entries that are gone, and adds the new ones at the end.
    fn edited_source(&self) -> Option<String> {
        let stored = entries(&self.source).ok()?;
        let (mut edited, mut indent, mut is_gone) = (String::new(), "  ", false);
        for (number, line) in (1..).zip(self.source.lines()) {
            let depth = line.len() - line.trim_start().len();
            if let Some(entry) = stored.iter().find(|entry| entry.referenced.line() == number) {
                (indent, is_gone) = (&line[..depth], !self.known.contains(&entry.value));
            } else if depth <= indent.len() && !line.trim().is_empty() {
                is_gone = false;
            }
            if !is_gone {
                edited += &format!("{line}\n");
            }
        }
        let added = self.known.iter().filter(|known| !stored.iter().any(|entry| entry.value == **known));
        edited.extend(added.map(|known| known.to_yaml(indent)));
        (!stored.is_empty()).then_some(edited)
    }
}

impl Known {
    fn is_about(&self, outcome: &Outcome<'_>) -> bool {
        self.id == outcome.check.rule.id
            && self.revision.is_none_or(|revision| revision == outcome.check.revision)
            && self.transport.zip(outcome.transport).is_none_or(|(listed, used)| listed == used)
    }

    fn scope(&self) -> impl PartialEq {
        (&self.id, self.revision, self.transport, &self.tools)
    }

    fn to_yaml(&self, indent: &str) -> String {
        // JSON is YAML too.
        let fields = [
            self.revision.map(|revision| format!("revision: {revision}")),
            self.transport.map(|transport| format!("transport: {}", text::text_of(&json!(transport)))),
            (!self.tools.is_empty()).then(|| format!("tools: {}", json!(self.tools))),
            Some(format!("reason: {}", json!(self.reason))),
        ];
        let mut yaml = format!("{indent}- id: {}\n", self.id);
        yaml.extend(fields.iter().flatten().map(|field| format!("{indent}  {}\n", text::printable(field))));
        yaml
    }
}

fn entries(yaml: &str) -> Result<Vec<Spanned<Known>>, BaselineError> {
    let document: Option<Document> = serde_saphyr::from_str(yaml).map_err(|error| BaselineError(error.to_string()))?;
    Ok(document.unwrap_or_default().known)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}
