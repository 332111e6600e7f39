//! For a terminal. Diagrams and listings are left to the other formats.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::report::correlation::document::{Block, Cell, Column, Document, Shape, Table, Tone};
use crate::sys::text::printable;

const WIDTH: usize = 100;
const PROSE_WIDTH: usize = 42;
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
    let headings = table.columns.iter().map(|column| (vec![column.heading.to_owned()], BOLD)).collect();
    let cell = |(cell, column): (&Cell, &Column)| match column.shape {
        Shape::Prose => (lines(&cell.text, PROSE_WIDTH), style(cell.tone)),
        _ => (vec![bare(&cell.text)], style(cell.tone)),
    };
    let rows = table.rows.iter().map(|row| row.iter().zip(&table.columns).map(cell).collect());
    let rows: Vec<Vec<_>> = std::iter::once(headings).chain(rows).collect();
    let width =
        |index: usize| rows.iter().flat_map(|row| &row[index].0).map(|line| line.width()).max().unwrap_or_default();
    let widths: Vec<_> = (0..table.columns.len()).map(width).collect();
    let mut out = String::new();
    for row in &rows {
        for line in 0..row.iter().map(|(lines, _)| lines.len()).max().unwrap_or_default() {
            // Spaces are owed until text follows them, so that no line ends in any.
            let mut owed = 0;
            for (((lines, style), column), width) in row.iter().zip(&table.columns).zip(&widths) {
                let text = lines.get(line).map_or("", String::as_str);
                let padding = width - text.width();
                let before = if column.shape == Shape::Number { padding } else { 0 };
                owed += 2 + before;
                if !text.is_empty() {
                    out.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                    out += &format!("{style}{text}{style:#}");
                }
                owed += padding - before;
            }
            out.push('\n');
        }
    }
    out
}

/// Lines after the first are indented as far as `lead` reaches.
fn wrap(lead: &str, text: &str) -> String {
    let indent = lead.width();
    format!("{lead}{}\n", lines(text, WIDTH.saturating_sub(indent)).join(&format!("\n{:indent$}", "")))
}

fn lines(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in bare(text).split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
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
