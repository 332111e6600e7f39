//! Known failures, so that CI fails on new ones only.

use serde::Deserialize;
use serde_json::Value;

use crate::mcp::Revision;
use crate::rules::{self, Check, Status};
use crate::sys::text;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    #[serde(default)]
    version: Option<u32>,
    #[serde(default)]
    known: Vec<Known>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub id: String,
    /// `None` for every revision.
    #[serde(default)]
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
        let baseline: Option<Self> = serde_saphyr::from_str(yaml).map_err(|error| BaselineError(error.to_string()))?;
        let baseline = baseline.unwrap_or_default();
        if let Some(Known { id, .. }) = baseline.known.iter().find(|known| rules::find(&known.id).is_none()) {
            let meant = text::closest(id, rules::all().map(|rule| rule.id));
            let way_out =
                meant.map_or("see `mcp-lab conform --list`".into(), |meant| format!("did you mean `{meant}`?"));
            return Err(BaselineError(format!("there is no rule `{}`; {way_out}", text::excerpt(id, 80))));
        }
        Ok(baseline)
    }

    /// The entry that excuses this check, if the check needs an excuse.
    pub fn excuse(&self, check: &Check) -> Option<&Known> {
        self.known.iter().find(|known| known.covers(check) && is_broken(check))
    }

    /// Entries for what now passes. One whose rule was not judged is kept: nothing shows it mended.
    pub fn stale<'a>(&'a self, checks: &[&Check]) -> Vec<&'a Known> {
        let is_stale = |known: &&Known| {
            let mut covered = checks.iter().filter(|check| known.covers(check));
            covered.clone().any(|check| check.status == Status::Pass) && !covered.any(|check| is_broken(check))
        };
        self.known.iter().filter(is_stale).collect()
    }

    /// Without the stale entries and with the new failures. The reasons that people wrote stay.
    pub fn updated(&self, checks: &[&Check]) -> Self {
        let stale = self.stale(checks);
        let mut known: Vec<_> = self.known.iter().filter(|known| !stale.contains(known)).cloned().collect();
        for check in checks.iter().filter(|check| check.status == Status::Fail) {
            if !known.iter().any(|known| known.covers(check)) {
                known.push(Known {
                    id: check.rule.id.into(),
                    revision: Some(check.revision),
                    reason: check.message.clone(),
                });
            }
        }
        known.sort_by(|a, b| (&a.id, a.revision).cmp(&(&b.id, b.revision)));
        Self { version: Some(VERSION), known }
    }

    pub fn to_yaml(&self) -> String {
        let mut yaml = format!("# Failures that `mcp-lab conform --baseline` excuses.\nversion: {VERSION}\nknown:");
        for Known { id, revision, reason } in &self.known {
            let revision = revision.map(|revision| format!("\n    revision: {revision}")).unwrap_or_default();
            // A JSON string is a YAML string too.
            yaml += &format!(
                "\n  - id: {id}{revision}\n    reason: {}",
                text::printable(&Value::from(reason.as_str()).to_string())
            );
        }
        yaml + if self.known.is_empty() { " []\n" } else { "\n" }
    }
}

impl Known {
    fn covers(&self, check: &Check) -> bool {
        self.id == check.rule.id && self.revision.is_none_or(|revision| revision == check.revision)
    }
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
            count: 1,
            left_out: None,
        }
    }

    /// The file is what users have stored. It must never be edited to make this test pass.
    fn released() -> Baseline {
        Baseline::parse(include_str!("../../tests/stored/baseline-v1.yaml")).unwrap()
    }

    #[test]
    fn an_entry_excuses_its_rule_in_its_revision() {
        let excused =
            |id, revision| released().excuse(&check(id, revision, Status::Fail)).map(|known| known.reason.clone());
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
        let updated = released().updated(&checks.each_ref());
        let reasons: Vec<_> = updated.known.iter().map(|known| known.reason.as_str()).collect();
        assert_eq!(reasons, [&checks[1].message, "The SDK has no ping."]);
        assert_eq!(Baseline::parse(&updated.to_yaml()), Ok(updated));
        assert_eq!(Baseline::parse(&Baseline::default().to_yaml()).unwrap().known, []);
    }

    #[test]
    fn mistakes_are_named() {
        let error = |yaml| Baseline::parse(yaml).unwrap_err().to_string();
        assert!(error("known: [{id: ping/empty-reslt}]").contains("did you mean `ping/empty-result`?"));
        assert!(error("known:\n  - rule: a").contains("line 2"));
        assert!(error("version: 2\nother: 1").contains("upgrade mcp-lab"));
    }
}
