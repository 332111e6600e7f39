//! For a terminal. Diagrams and listings are left to the other formats.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::report::correlation::document::{Block, Document, Shape, Table, Tone};
use crate::sys::text::printable;

const WIDTH: usize = 100;
const BOLD: Style = Style::new().bold();

pub fn text(document: &Document) -> String {
    let mut out =
        format!("{BOLD}{}{BOLD:#}  {}", document.title, bare(&document.subtitle)).trim_end().to_owned() + "\n";
    for section in &document.sections {
        let blocks: Vec<_> = section.blocks.iter().filter_map(|block| self::block(block, document)).collect();
        if !blocks.is_empty() {
            out += &format!("\n{BOLD}{}{BOLD:#}\n{}", section.heading, blocks.join("\n"));
        }
    }
    out
}

fn block(block: &Block, document: &Document) -> Option<String> {
    Some(match block {
        Block::Paragraph(text) => wrap("  ", text),
        Block::Warning(text) => {
            let (style, label) = (style(Tone::Doubt), document.lang.pick("Warning:", "Aviso:"));
            format!("{style}{}{style:#}\n", wrap("  ", &format!("{label} {text}")).trim_end())
        }
        Block::List(items) => items.iter().map(|item| wrap("  - ", item)).collect(),
        Block::Facts(rows) => {
            let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
            rows.iter().map(|(name, value)| wrap(&format!("  {:width$}  ", bare(name)), value)).collect()
        }
        Block::Table(table) => self::table(table),
        Block::Sequence(_) | Block::Waterfall(_) | Block::Listing(..) => return None,
    })
}

fn table(table: &Table) -> String {
    let headings = table.columns.iter().map(|column| (column.heading.to_owned(), BOLD)).collect();
    let rows = table.rows.iter().map(|row| row.iter().map(|cell| (bare(&cell.text), style(cell.tone))).collect());
    let rows: Vec<Vec<_>> = std::iter::once(headings).chain(rows).collect();
    let widths: Vec<_> = (0..table.columns.len())
        .map(|index| rows.iter().map(|row| row[index].0.width()).max().unwrap_or_default())
        .collect();
    let mut out = String::new();
    for row in &rows {
        let filled = row.iter().rposition(|(text, _)| !text.is_empty()).map_or(0, |last| last + 1);
        for (index, (text, style)) in row[..filled].iter().enumerate() {
            let padding = widths[index] - text.width();
            let (before, after) = match table.columns[index].shape {
                Shape::Number => (padding, 0),
                _ => (0, if index + 1 == filled { 0 } else { padding }),
            };
            out += &format!("  {:before$}{style}{text}{style:#}{:after$}", "", "");
        }
        out.push('\n');
    }
    out
}

/// Lines after the first are indented as far as `lead` reaches.
fn wrap(lead: &str, text: &str) -> String {
    let mut out = lead.to_owned();
    let mut column = lead.width();
    for (index, word) in bare(text).split(' ').enumerate() {
        if index > 0 && column + 1 + word.width() > WIDTH {
            column = lead.width();
            out += &format!("\n{:column$}", "");
        } else if index > 0 {
            out.push(' ');
            column += 1;
        }
        out.push_str(word);
        column += word.width();
    }
    out + "\n"
}

fn bare(text: &str) -> String {
    printable(text).replace('`', "")
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Synchronization => AnsiColor::Magenta.on_default(),
        Tone::Request => AnsiColor::Cyan.on_default(),
        Tone::Response => AnsiColor::Green.on_default(),
        Tone::Notification => AnsiColor::Blue.on_default(),
        Tone::Doubt => AnsiColor::Yellow.on_default(),
        Tone::Faint => Style::new().dimmed(),
    }
}
