//! The table of tools by hosts, and each limit that was met, with its fix.

use std::collections::HashMap;

use itertools::Itertools;

use super::diff;
use super::outlook::{Look, Outlook};
use crate::report::kit::{Block, Document, Role, Table, Text, Tone};
use crate::rules::hosts::{Effect, Finding, Forecast, Host, Limit, Offer, Prediction};
use crate::sys::text::{counted, excerpt};

/// The first hosts of the list have a column even if they take everything.
const ALWAYS_IN_TABLE: usize = 4;
const HOSTS_PER_TABLE: usize = 5;
/// With more tools, the table leaves out those that every host takes, and then the rest.
const MOST_ROWS: usize = 50;
const MOST_CASES: usize = 5;

impl Outlook {
    pub fn add_details(&self, document: &mut Document, look: Look) {
        let verbose = look.verbose;
        for forecast in self.telling() {
            let shown = self.shown(forecast, verbose);
            let (asked, with_server) = (|it: &&Prediction| self.is_asked(it.host), self.of_server(forecast));
            for prediction in shown.iter().copied().filter(asked) {
                let heading = format!("What {} shows its model{with_server}", prediction.host.title);
                document.add(Role::Chapter, heading, diff::blocks(forecast, prediction, look));
            }
            if !self.is_detailed {
                continue;
            }
            if self.asked.is_empty() {
                self.add_limits(document, &shown, &with_server, look);
            }
            let mut blocks = self.tables(forecast, &shown, verbose);
            blocks.extend(self.left_out(forecast).filter(|_| !verbose).map(Block::prose));
            document.add(Role::Chapter, format!("Tools by hosts{with_server}"), blocks);
        }
    }

    fn add_limits(&self, document: &mut Document, shown: &[&Prediction], with_server: &str, look: Look) {
        let verbose = look.verbose;
        let all = shown.iter().flat_map(|prediction| self.findings(prediction, verbose));
        // Hosts that share a limit find the same cases of it.
        let distinct: Vec<_> = all.unique_by(|finding| (&finding.limit.id, &finding.tool)).collect();
        let mut by_limit: Vec<_> = distinct.chunk_by(|one, other| one.limit.id == other.limit.id).collect();
        by_limit.sort_by_key(|cases| !cases[0].limit.effect.is_loss());
        for cases in by_limit {
            let limit = cases[0].limit;
            let most = if verbose { cases.len() } else { MOST_CASES.min(cases.len()) };
            let mut lines: Vec<_> =
                cases[..most].iter().map(|finding| (look.sentence)(&finding.fault.message)).collect();
            lines.extend((most < cases.len()).then(|| format!("and {} more", cases.len() - most).into()));
            let facts = [("Limit", &limit.says), ("Fix", &limit.fix), ("Grounds", &limit.grounds())];
            let facts = facts.map(|(name, words)| (name.into(), (look.sentence)(words)));
            let (label, tone) = if limit.effect.is_loss() { ("lost", Tone::Bad) } else { ("changed", Tone::Doubt) };
            let blocks = vec![Block::List(lines), Block::Facts(facts.into())];
            document.add(Role::Finding(label, tone), Text::code(&limit.id).and(with_server), blocks);
        }
    }

    fn tables(&self, forecast: &Forecast, shown: &[&Prediction], verbose: bool) -> Vec<Block> {
        let tools = forecast.tools.as_deref().unwrap_or_default();
        let mut columns = Vec::new();
        for (number, prediction) in shown.iter().enumerate() {
            let findings = self.findings(prediction, verbose);
            if !tools.is_empty() && (number < ALWAYS_IN_TABLE || !findings.is_empty() || self.is_asked(prediction.host))
            {
                columns.push((prediction.host.id.as_str(), fates(forecast, prediction, &findings)));
            }
        }
        let mut rows: Vec<usize> = (0..tools.len()).collect();
        if rows.len() > MOST_ROWS && !verbose {
            rows.retain(|row| columns.iter().any(|(_, fates)| fates[*row].1 != Tone::Good));
            rows.truncate(MOST_ROWS);
        }
        let mut blocks = Vec::new();
        for part in columns.chunks(HOSTS_PER_TABLE).filter(|_| !rows.is_empty()) {
            let headings = ["tool"].into_iter().chain(part.iter().map(|(id, _)| *id));
            let cells = rows.iter().map(|row| {
                let fates = part.iter().map(|(_, fates)| Text::from(fates[*row].0).toned(fates[*row].1));
                [Text::code(&excerpt(&tools[*row].name, 40))].into_iter().chain(fates).collect()
            });
            blocks.push(Block::Table(Table::of_words(headings, cells)));
        }
        if rows.len() < tools.len() {
            let rest = counted(tools.len() - rows.len(), "more tool");
            blocks.push(Block::prose(format!("`--verbose` shows {rest}.")));
        }
        blocks
    }

    fn left_out(&self, forecast: &Forecast) -> Option<String> {
        let is_hidden = |host: &Host, limit: &Limit| host.owns(limit) && !host.counts_by_default(limit);
        let has_hidden = |one: &Prediction| one.findings.iter().any(|finding| is_hidden(one.host, finding.limit));
        let any = self.asked.is_empty() && forecast.predictions.iter().any(has_hidden);
        any.then(|| "`--verbose` adds the limits that almost every schema meets, and those of opt-in modes.".into())
    }
}

/// For each tool, a word for the worst that the host does to it.
fn fates(forecast: &Forecast, prediction: &Prediction, findings: &[&Finding]) -> Vec<(&'static str, Tone)> {
    let worst_first =
        findings.iter().rev().filter_map(|finding| Some((finding.tool.as_deref()?, finding.limit.effect)));
    let worst: HashMap<_, _> = worst_first.collect();
    let is_refused = findings.iter().any(|finding| finding.limit.effect.is_refusal());
    let fate = |(tool, offer): (&Offer, &Option<Offer>)| match worst.get(tool.name.as_str()) {
        Some(Effect::RequestRefused | Effect::ServerRefused) => ("refused", Tone::Bad),
        Some(Effect::Dropped) if offer.is_none() => ("dropped", Tone::Bad),
        _ if is_refused => ("lost with it", Tone::Bad),
        _ if offer.is_none() => ("not shown", Tone::Faint),
        Some(Effect::Dropped) => ("twin dropped", Tone::Bad),
        Some(Effect::CallFails) => ("call fails", Tone::Bad),
        Some(Effect::SchemaChanged) => ("changed", Tone::Doubt),
        Some(Effect::Truncated) => ("cut short", Tone::Doubt),
        Some(Effect::ResultChanged) => ("result changed", Tone::Doubt),
        Some(Effect::Renamed) => ("renamed", Tone::Doubt),
        None if forecast.calls.get(&tool.name) == Some(&false) => ("no result", Tone::Faint),
        None => ("ok", Tone::Good),
    };
    forecast.tools.iter().flatten().zip(&prediction.offers).map(fate).collect()
}
