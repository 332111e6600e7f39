//! Reads the files in `faults/`. Each row is a fault that a minimal server on the SDK has.
//!
//! The columns are parted by ` | `. In all but the first two and the last, `*` stands for any text.
//!
//! | Column | Holds |
//! |---|---|
//! | rule | the rule's id |
//! | API | `high-level` if on the low-level API the author's handler decides it, or else `any` |
//! | transport | `stdio` or `http` |
//! | era | `handshake` or `stateless` |
//! | probe | the label of the probe that drew it, or `-` |
//! | fault | the fault's message |
//! | answer | what the server answered, as `answer.rs` puts it |
//! | mended in | the release whose minimal server keeps the rule, or `-` |

use itertools::Itertools;
use wildmatch::WildMatch;

use crate::rules::Check;
use crate::transcript::TransportKind;

pub struct Row {
    rule: &'static str,
    api: &'static str,
    transport: &'static str,
    era: WildMatch,
    probe: WildMatch,
    fault: WildMatch,
    answer: WildMatch,
    pub mended_in: Option<&'static str>,
}

pub fn read(file: &'static str) -> impl Iterator<Item = Row> {
    lines(file).filter_map(Row::parse)
}

fn lines(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

impl Row {
    fn parse(line: &'static str) -> Option<Self> {
        let [rule, api, transport, era, probe, fault, answer, mended_in] = line.split(" | ").collect_array()?;
        let [era, probe, fault, answer] = [era, probe, fault, answer].map(WildMatch::new);
        let mended_in = (mended_in != "-").then_some(mended_in);
        Some(Self { rule, api, transport, era, probe, fault, answer, mended_in })
    }

    pub fn holds_for(&self, is_high_level: bool, transport: Option<TransportKind>) -> bool {
        let has_transport = match self.transport {
            "stdio" => transport == Some(TransportKind::Stdio),
            "http" => transport == Some(TransportKind::Http),
            _ => true,
        };
        has_transport && (is_high_level || self.api == "any")
    }

    pub fn is_about(&self, check: &Check) -> bool {
        let era = if check.revision.is_stateless() { "stateless" } else { "handshake" };
        self.rule == check.rule.id && self.era.matches(era)
    }

    pub fn matches(&self, probe: Option<&str>, fault: &str, answer: &str) -> bool {
        self.probe.matches(probe.unwrap_or("-")) && self.fault.matches(fault) && self.answer.matches(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules;
    use crate::sdk::table::SDKS;

    #[test]
    fn every_row_can_be_read_and_names_a_rule() {
        for sdk in SDKS.iter().chain(SDKS.iter().flat_map(|sdk| sdk.layers)) {
            for line in lines(sdk.faults) {
                let row = Row::parse(line).unwrap_or_else(|| panic!("{sdk}: not eight columns: {line}"));
                assert!(rules::find(row.rule).is_some(), "{sdk}: no such rule: {line}");
                assert!(["any", "high-level"].contains(&row.api), "{sdk}: no such API: {line}");
                assert!(["*", "stdio", "http"].contains(&row.transport), "{sdk}: no such transport: {line}");
            }
        }
    }
}
