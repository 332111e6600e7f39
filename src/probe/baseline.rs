//! Known failures, so that CI fails on new ones only.

use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::mcp::Revision;
use crate::rules::{self, Check, Status};
use crate::sys::text;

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

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub id: String,
    /// `None` for every revision.
    pub revision: Option<Revision>,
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

    /// The entry that lists this check, if the check failed or warned.
    pub fn entry_for(&self, check: &Check) -> Option<&Known> {
        self.known.iter().find(|known| known.covers(check) && is_broken(check))
    }

    /// Where the entry is in the file that was read.
    pub fn line_of(&self, known: &Known) -> Option<usize> {
        let stored = entries(&self.source).ok()?.into_iter().find(|entry| entry.value == *known)?;
        stored.referenced.line().try_into().ok()
    }

    /// Entries for what now passes. One whose rule was not judged is kept: nothing shows it mended.
    pub fn stale<'a>(&'a self, checks: &[&Check]) -> Vec<&'a Known> {
        let is_stale = |known: &&Known| {
            let mut covered = checks.iter().filter(|check| known.covers(check));
            covered.clone().any(|check| check.status == Status::Pass) && !covered.any(|check| is_broken(check))
        };
        self.known.iter().filter(is_stale).collect()
    }

    /// With the entries of `other` and the new checks whose status `fails` the run, and without the stale entries.
    pub fn updated(&self, other: &Self, checks: &[&Check], fails: impl Fn(Status) -> bool) -> Self {
        let mut updated = self.clone();
        for known in &other.known {
            if !updated.known.iter().any(|ours| (&ours.id, ours.revision) == (&known.id, known.revision)) {
                updated.known.push(known.clone());
            }
        }
        let stale: Vec<_> = updated.stale(checks).into_iter().cloned().collect();
        updated.known.retain(|known| !stale.contains(known));
        let mut failed: Vec<_> = checks.iter().filter(|check| fails(check.status)).collect();
        failed.sort_by_key(|check| (check.rule.id, check.revision));
        for check in failed {
            if !updated.known.iter().any(|known| known.covers(check)) {
                let (id, reason) = (check.rule.id.into(), check.message.clone());
                updated.known.push(Known { id, revision: Some(check.revision), reason });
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
    fn covers(&self, check: &Check) -> bool {
        self.id == check.rule.id && self.revision.is_none_or(|revision| revision == check.revision)
    }

    fn to_yaml(&self, indent: &str) -> String {
        let revision = self.revision.map(|revision| format!("{indent}  revision: {revision}\n")).unwrap_or_default();
        // A JSON string is a YAML string too.
        let reason = Value::from(self.reason.as_str()).to_string();
        format!("{indent}- id: {}\n{revision}{indent}  reason: {}\n", self.id, text::printable(&reason))
    }
}

fn entries(yaml: &str) -> Result<Vec<Spanned<Known>>, BaselineError> {
    let document: Option<Document> = serde_saphyr::from_str(yaml).map_err(|error| BaselineError(error.to_string()))?;
    Ok(document.unwrap_or_default().known)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_broken(check: &Check) -> bool {
    matches!(check.status, Status::Fail | Status::Warn)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(id: &str, revision: Revision, status: Status) -> Check {
        let message = "it said \"no\": #1\u{1b}".to_owned();
        Check {
            rule: rules::find(id).unwrap(),
            revision,
            status,
            message,
            faults: Vec::new(),
            judged: Vec::new(),
            count: 1,
            left_out: None,
        }
    }

    fn is_failure(status: Status) -> bool {
        status == Status::Fail
    }

    /// The file is what users have stored. It must never be edited to make this test pass.
    fn released() -> Baseline {
        Baseline::parse(include_str!("../../tests/stored/baseline-v1.yaml")).unwrap()
    }

    #[test]
    fn an_entry_excuses_its_rule_in_its_revision() {
        let excused =
            |id, revision| released().entry_for(&check(id, revision, Status::Fail)).map(|known| known.reason.clone());
        assert_eq!(excused("ping/empty-result", Revision::V2025_11_25).unwrap(), "The SDK has no ping.");
        assert_eq!(excused("ping/empty-result", Revision::V2025_06_18), None);
        assert!(excused("jsonrpc/version-field", Revision::V2026_07_28).is_some());
    }

    #[test]
    fn an_entry_is_stale_only_when_its_rule_was_seen_to_pass_everywhere() {
        let stale = |statuses: [Status; 2]| {
            let checks = statuses.map(|status| check("ping/empty-result", Revision::V2025_11_25, status));
            released().stale(&checks.each_ref()).len()
        };
        assert_eq!(
            [[Status::Pass, Status::Skip], [Status::Pass, Status::Fail], [Status::Skip; 2]].map(stale),
            [1, 0, 0]
        );
    }

    #[test]
    fn writing_keeps_reasons_drops_what_is_mended_and_reads_back() {
        let checks = [
            check("ping/empty-result", Revision::V2025_11_25, Status::Fail),
            check("ping/empty-result", Revision::V2025_06_18, Status::Fail),
            check("jsonrpc/version-field", Revision::V2025_11_25, Status::Pass),
        ];
        let updated = released().updated(&Baseline::default(), &checks.each_ref(), is_failure);
        let reasons: Vec<_> = updated.known.iter().map(|known| known.reason.as_str()).collect();
        assert_eq!(reasons, ["The SDK has no ping.", &checks[1].message]);
        assert_eq!(Baseline::parse(&updated.to_yaml()).unwrap().known, updated.known);
        assert_eq!(Baseline::parse(&Baseline::default().to_yaml()).unwrap().known, []);
    }

    #[test]
    fn writing_keeps_comments() {
        let checks = [
            check("jsonrpc/version-field", Revision::V2025_11_25, Status::Pass),
            check("http/origin-403", Revision::V2025_11_25, Status::Fail),
        ];
        let rewritten = |yaml| {
            Baseline::parse(yaml).unwrap().updated(&Baseline::default(), &checks.each_ref(), is_failure).to_yaml()
        };
        let kept = "# Ask the SDK's authors.\n- id: ping/empty-result # since May\n  reason: Later.\n";
        let block = format!("# Ours.\nknown:\n- id: jsonrpc/version-field\n  reason: Mended.\n{kept}");
        assert!(rewritten(&block).starts_with(&format!("# Ours.\nknown:\n{kept}- id: http/origin-403\n")));
        assert!(
            rewritten("# Ours.\nknown: [{id: jsonrpc/version-field}]")
                .contains("# Ours.\nversion: 1\nknown:\n  - id: http")
        );
    }

    #[test]
    fn mistakes_are_named() {
        let error = |yaml| Baseline::parse(yaml).unwrap_err().to_string();
        assert!(error("known: [{id: ping/empty-reslt}]").contains("did you mean `ping/empty-result`?"));
        assert!(error("known:\n  - rule: a").contains("line 2"));
        assert!(error("version: 2\nother: 1").contains("upgrade mcp-lab"));
    }
}
