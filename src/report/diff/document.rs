//! The report for Markdown and HTML.

use super::model::Report;
use super::words;
use crate::diff::{ChangedAnswer, ContractChange, LoneCall};
use crate::report::kit::{Block, Document, Role, Shape, Table, Text, Tone};
use crate::sys::text::excerpt;

pub fn of(Report { diff, old, new }: &Report<'_>) -> Document {
    let mut document = Document::new("MCP server versions compared");
    let tone = if diff.has_findings() || diff.withheld_call().is_some() { Tone::Bad } else { Tone::Good };
    document.lead.push(Block::Verdict(Text::from(words::conclusion(diff).replace('\n', " ")).toned(tone)));
    let sides = [("Old: ", old), ("New: ", new)];
    document.lead.push(Block::List(sides.map(|(side, origin)| Text::from(side).and_code(&origin.to_string())).into()));
    for (heading, _, changes) in words::groups(diff) {
        let table = Table::new([("What", Shape::Word), ("Change", Shape::Prose)], changes.iter().map(change_row));
        document.add(Role::Chapter, heading, vec![Block::Table(table)]);
    }
    let changed = &diff.answers.changed;
    if !changed.is_empty() {
        let headings = ["Call", "Path", "Old", "New"].map(|heading| (heading, Shape::Prose));
        let mut blocks = vec![Block::Table(Table::new(headings, changed.iter().flat_map(answer_rows)))];
        if let Some(options) = words::masks(changed) {
            blocks.push(Block::Paragraph(Text::from("If these values vary by themselves, add ").and_code(&options)));
        }
        document.add(Role::Chapter, "Changed answers", blocks);
    }
    for (heading, calls) in words::lone_calls(diff) {
        let item = |call: &LoneCall| {
            Text::code(&excerpt(&call.call, 120))
                .and(&call.line.map(|line| format!(" (line {line})")).unwrap_or_default())
        };
        document.add(Role::Chapter, heading, vec![Block::List(calls.into_iter().map(item).collect())]);
    }
    let unchecked: Vec<Text> = words::unchecked(diff).into_iter().map(Into::into).collect();
    if !unchecked.is_empty() {
        document.add(Role::Chapter, "Not compared", vec![Block::List(unchecked)]);
    }
    document
}

fn change_row(change: &ContractChange) -> [Text; 2] {
    // A change quotes descriptions and patterns, whose backticks may be just what changed.
    let mut said = Text::from(excerpt(&change.change, 400));
    if let Some((what, example)) = words::example(change) {
        said = said.and(&format!("; {what}: ")).and_code(&example);
    }
    [Text::code(&words::subject(change)), said]
}

fn answer_rows(answer: &ChangedAnswer) -> Vec<[Text; 4]> {
    let call = Text::code(&excerpt(&answer.call, 120)).and(" ").and(&words::lines_of(answer));
    if let Some(no_answer) = words::no_answer(answer) {
        return vec![[call, Text::code("$"), "an answer".into(), no_answer.into()]];
    }
    let mut rows = Vec::new();
    for difference in &answer.differences {
        let (old, new) = difference.sides();
        let [old, new] = [old, new].map(|side| side.map_or_else(|| "nothing".into(), |side| Text::code(&side)));
        rows.push([call.clone(), Text::code(&excerpt(&difference.path, 200)), old, new]);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::{Diff, Part};
    use crate::report::diff::Origin;
    use crate::report::kit::html;
    use crate::schema::compare::Change;

    #[test]
    fn a_page_shows_a_change_in_backticks_or_in_spaces() {
        let (mut diff, change) = (Diff::default(), "description was 'a `b`', is now 'a  b'");
        diff.additive.push(Part::Tool.changed("book", None, Change::additive(change)));
        let [old, new] = ["a", "b"].map(|name| Origin::File(name.into()));
        let page = html::render(&of(&Report { diff: &diff, old, new }));
        assert!(
            page.contains(&format!("prose\">{change}<")) && page.contains("td.prose { white-space: pre-wrap"),
            "{page}"
        );
    }
}
