//! One line for the hosts that take a server as it is, and one for each of the others.

use itertools::Itertools;

use super::outlook::Outlook;
use crate::report::kit::style::{BOLD, YELLOW};
use crate::report::kit::{Block, Text};
use crate::rules::hosts::{Effect, Finding, Host, Limit, Prediction};
use crate::sys::text::{excerpt, printable};

const MOST_NAMED_TOOLS: usize = 3;

impl Outlook {
    /// Indented lines for a terminal.
    pub fn text(&self) -> String {
        let mut out = String::new();
        for (subject, rest) in self.lines() {
            out += &format!("  {BOLD}{subject}{BOLD:#}{rest}\n");
        }
        if let Some(command) = self.command_for_details() {
            out += &format!("  {YELLOW}for the causes and fixes{YELLOW:#}: {}\n", printable(command));
        }
        out
    }

    /// The same for the lead of a document.
    pub fn blocks(&self) -> Vec<Block> {
        let lines: Vec<_> = self.lines().into_iter().map(|(subject, rest)| Text::from(subject + &rest)).collect();
        let mut blocks = Vec::from_iter((!lines.is_empty()).then_some(Block::List(lines)));
        if let Some(command) = self.command_for_details() {
            blocks.push(Block::Paragraph(Text::from("For the causes and fixes: ").and_code(command)));
        }
        blocks
    }

    /// Each is a subject, and the rest of the line.
    pub fn lines(&self) -> Vec<(String, String)> {
        let mut lines = Vec::new();
        for forecast in self.telling() {
            let with_server = self.of_server(forecast);
            let (content, others): (Vec<&Prediction>, Vec<_>) =
                self.shown(forecast, false).into_iter().partition(|it| self.findings(it, false).is_empty());
            // With no list, a host's silence says nothing.
            if !content.is_empty() && forecast.tools.is_some() {
                let hosts: Vec<_> = content.iter().map(|prediction| prediction.host).collect();
                lines.push((format!("hosts that take it as it is{with_server}"), format!(": {}", self.named(&hosts))));
            }
            for prediction in others {
                let deeds = deeds(&self.findings(prediction, false));
                lines.push((format!("{}{with_server}", prediction.host.title), format!(" {deeds}")));
            }
        }
        lines
    }

    fn command_for_details(&self) -> Option<&str> {
        (!self.is_detailed && self.troubled() > 0).then_some(&self.command)
    }

    fn named(&self, hosts: &[&Host]) -> String {
        let (observed, read): (Vec<&Host>, Vec<_>) = hosts.iter().partition(|host| host.is_observed());
        let dated = |host: &&Host| format!("{} ({})", host.title, host.version);
        let observed = observed.iter().map(dated).join(", ");
        let read = read.iter().map(|host| if self.is_detailed { dated(host) } else { host.title.clone() }).join(", ");
        let groups = [(observed, "observed"), (read, "only read")];
        groups.iter().filter(|(hosts, _)| !hosts.is_empty()).map(|(hosts, how)| format!("{hosts} [{how}]")).join("; ")
    }
}

/// Such as `drops "a" and "b"; renames "c" [observed in 1.2]`. After a refusal, nothing else matters.
fn deeds(findings: &[&Finding]) -> String {
    let is_refused = findings.first().is_some_and(|worst| worst.limit.effect.is_refusal());
    let told: Vec<_> = findings.iter().filter(|finding| !is_refused || finding.limit.effect.is_refusal()).collect();
    let deeds = told.chunk_by(|one, other| one.limit.effect == other.limit.effect).map(|alike| {
        let tools: Vec<_> = alike.iter().filter_map(|finding| finding.tool.as_deref()).unique().collect();
        deed(alike[0].limit.effect, &tools)
    });
    let grounds = Limit::grounds_of(&told.iter().map(|finding| finding.limit).collect_vec());
    format!("{} [{grounds}]", deeds.collect_vec().join("; "))
}

fn deed(effect: Effect, tools: &[&str]) -> String {
    let (of_tools, of_the_whole) = match effect {
        Effect::RequestRefused => ("refuses the whole request over", "refuses every request"),
        Effect::ServerRefused => ("refuses the whole server over", "refuses the server"),
        Effect::Dropped => ("drops", "drops tools"),
        Effect::CallFails => ("fails calls of", "fails calls"),
        Effect::SchemaChanged => ("changes the schema of", "changes schemas"),
        Effect::Truncated => ("cuts short", "cuts a text short"),
        Effect::ResultChanged => ("changes results of", "changes results"),
        Effect::Renamed => ("renames", "renames tools"),
    };
    let named = tools.iter().take(MOST_NAMED_TOOLS).map(|tool| format!("\"{}\"", excerpt(tool, 40))).join(", ");
    match tools.len() {
        0 => of_the_whole.to_owned(),
        1..=MOST_NAMED_TOOLS => format!("{of_tools} {named}"),
        count => format!("{of_tools} {named} and {} more", count - MOST_NAMED_TOOLS),
    }
}
