//! Shows a tool as a host's model gets it, against the tool as the server listed it.

use itertools::Itertools;
use serde_json::json;
use similar::{Algorithm, TextDiff};

use super::outlook::Look;
use crate::report::kit::{Block, Text};
use crate::rules::hosts::{Effect, Finding, Forecast, Offer, Prediction, Reach};
use crate::schema::hosts::{plain_words, without_labels};
use crate::sys::text::{counted, excerpt};

const MOST_TOOLS: usize = 3;
const CONTEXT_LINES: usize = 3;
const MOST_LINES: usize = 40;
const MOST_LINE_CHARACTERS: usize = 140;
/// Comparing lines takes time that grows with the square of their number.
const MOST_COMPARED_LINES: usize = 5000;

/// Tools with a rare change come before those with a common one.
pub fn blocks(forecast: &Forecast, prediction: &Prediction, Look { verbose, sentence }: Look) -> Vec<Block> {
    let is_edit = |finding: &&Finding| {
        matches!(finding.limit.effect, Effect::SchemaChanged | Effect::Truncated) && !finding.limit.is_about_calls()
    };
    let mut edits = prediction.findings.iter().filter(is_edit).into_group_map_by(|finding| finding.tool.as_deref());
    let mut changed = Vec::new();
    for (listed, offer) in forecast.tools.iter().flatten().zip(&prediction.offers) {
        if let (Some(offer), Some(findings)) = (offer, edits.remove(&Some(listed.name.as_str())))
            && (listed.schema != offer.schema || listed.description != offer.description)
        {
            changed.push((listed, offer, findings));
        }
    }
    changed.sort_by_key(|(_, _, findings)| findings.iter().all(|finding| finding.limit.reach == Reach::Common));

    let most = if verbose { changed.len() } else { MOST_TOOLS.min(changed.len()) };
    let mut blocks = Vec::new();
    for (listed, offer, findings) in &changed[..most] {
        let causes = findings.iter().map(|finding| &finding.limit.id).join(", ");
        blocks.push(Block::Paragraph(Text::code(&excerpt(&listed.name, 80)).and(&format!(" ({causes}):"))));
        blocks.push(Block::Evidence(lines(listed, offer, verbose)));
        let fixes = findings.iter().map(|finding| &finding.limit.fix).unique().join(" ");
        blocks.push(Block::Paragraph(sentence(&format!("Fix: {fixes}"))));
    }
    if most < changed.len() {
        blocks.push(Block::prose(format!("`--verbose` shows {}.", counted(changed.len() - most, "more tool"))));
    }
    blocks
}

fn lines(listed: &Offer, offer: &Offer, verbose: bool) -> Vec<String> {
    let [before, after] = [listed, offer].map(|tool| {
        let mut shown =
            json!({"description": plain_words(&tool.description), "inputSchema": without_labels(&tool.schema)});
        shown.sort_all_objects();
        // A comma that comes or goes with the next member would mark a line that has not changed.
        let pretty = format!("{shown:#}");
        pretty.lines().map(|line| line.trim_end_matches(',').to_owned()).collect_vec()
    });
    let equal = before.iter().zip(&after).take_while(|(one, other)| one == other).count();
    let [before, after] = [&before, &after].map(|lines| {
        lines
            .iter()
            .skip(equal.saturating_sub(CONTEXT_LINES))
            .take(MOST_COMPARED_LINES)
            .map(String::as_str)
            .collect_vec()
    });
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_slices(&before, &after);
    let mut lines = Vec::new();
    for (number, hunk) in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks().enumerate() {
        lines.extend((number > 0).then(|| "  …".to_owned()));
        lines.extend(hunk.iter_changes().map(|change| format!("{} {}", change.tag(), shortened(change.value()))));
    }
    if lines.len() > MOST_LINES && !verbose {
        let rest = counted(lines.len() - MOST_LINES, "more line");
        lines.truncate(MOST_LINES);
        lines.push(format!("  … and {rest}"));
    } else if before.len().max(after.len()) == MOST_COMPARED_LINES {
        lines.push(format!("  … and what follows these {MOST_COMPARED_LINES} lines"));
    }
    lines
}

/// It keeps both ends, since a host may add to the start of a text or cut its end.
fn shortened(line: &str) -> String {
    let characters: Vec<char> = line.trim_end().chars().collect();
    if characters.len() <= MOST_LINE_CHARACTERS {
        return characters.into_iter().collect();
    }
    let (start, end) = (&characters[..MOST_LINE_CHARACTERS - 40], &characters[characters.len() - 39..]);
    start.iter().chain(&['…']).chain(end).collect()
}
