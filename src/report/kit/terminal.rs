//! A document as text for a terminal, with styles that are stripped elsewhere.

use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
use unicode_width::UnicodeWidthStr;

use super::style::BOLD;
use super::{Block, Document, Role, Shape, Table, Text, Tone};
use crate::sys::text::printable;

const PAGE_WIDTH: usize = 100;
const PROSE_CELL_WIDTH: usize = 42;
const COLUMN_GAP: usize = 2;

pub fn render(document: &Document) -> String {
    let header = format!("{BOLD}{}{BOLD:#}  {}", document.title.bare(), document.subtitle.bare());
    format!("{}\n{}{}", header.trim_end(), blocks(&document.lead), sections(document))
}

/// Each has an empty line before it.
pub fn sections(document: &Document) -> String {
    let mut out = String::new();
    for section in &document.sections {
        let (heading, body) = (section.heading.bare(), blocks(&section.blocks));
        if let Role::Finding(label, tone) = section.role {
            let style = tone.strong();
            out += &format!("\n{style}{label}[{heading}]{style:#}\n{body}");
        } else if !body.is_empty() {
            out += &format!("\n{BOLD}{heading}{BOLD:#}\n{body}");
        }
    }
    out
}

/// Columns under bold headings, with no rules between them and no space at the end of a line.
pub fn table(table: &Table, indent: usize) -> String {
    // Each cell is its lines and their style.
    let mut rows = vec![Vec::from_iter(table.columns.iter().map(|(heading, _)| (heading.to_string(), BOLD)))];
    for row in &table.rows {
        let cells = row.iter().zip(&table.columns);
        rows.push(cells.map(|(text, (_, shape))| (cell_lines(text, *shape), text.tone.style())).collect());
    }
    let widest = |column: usize| rows.iter().flat_map(|row| row[column].0.lines()).map(str::width).max().unwrap_or(0);
    let widths = Vec::from_iter((0..table.columns.len()).map(widest));
    let mut out = String::new();
    for row in &rows {
        let height = row.iter().map(|(lines, _)| lines.lines().count()).max().unwrap_or(0);
        for line in 0..height {
            let (mut cursor, mut left_edge) = (0, indent);
            for (((lines, style), (_, shape)), width) in row.iter().zip(&table.columns).zip(&widths) {
                if let Some(text) = lines.lines().nth(line) {
                    let start = if *shape == Shape::Number { left_edge + width - text.width() } else { left_edge };
                    out += &format!("{}{style}{text}{style:#}", " ".repeat(start - cursor));
                    cursor = start + text.width();
                }
                left_edge += width + COLUMN_GAP;
            }
            out.push('\n');
        }
    }
    out
}

fn cell_lines(text: &Text, shape: Shape) -> String {
    if shape == Shape::Prose { textwrap::fill(&text.bare(), wrapping(PROSE_CELL_WIDTH)) } else { text.bare() }
}

fn blocks(blocks: &[Block]) -> String {
    Vec::from_iter(blocks.iter().filter_map(block)).join("\n")
}

fn block(block: &Block) -> Option<String> {
    let styled = |style, words: &str| format!("{style}{}{style:#}\n", wrap("  ", words).trim_end());
    Some(match block {
        Block::Paragraph(text) => wrap("  ", &text.bare()),
        Block::Verdict(text) => styled(text.tone.strong(), &text.bare()),
        Block::Notice(label, text) => styled(Tone::Doubt.style(), &format!("{label}: {}", text.bare())),
        Block::List(items) => items.iter().map(|item| wrap("  - ", &item.bare())).collect(),
        Block::Facts(rows) => {
            let width = rows.iter().map(|(name, _)| name.bare().chars().count()).max().unwrap_or(0);
            let padded = |name: String| format!("  {name}{}  ", " ".repeat(width - name.chars().count()));
            rows.iter().map(|(name, value)| wrap(&padded(name.bare()), &value.bare())).collect()
        }
        Block::Table(table) => self::table(table, 2),
        Block::Evidence(lines) => textwrap::indent(&printable(&lines.join("\n")), "  ") + "\n",
        Block::Json(..) | Block::Sequence(_) | Block::Waterfall(_) | Block::Plot(_) => return None,
    })
}

/// Lines after the first are indented as far as `lead` reaches.
fn wrap(lead: &str, words: &str) -> String {
    let indent = " ".repeat(lead.width());
    textwrap::fill(words, wrapping(PAGE_WIDTH).initial_indent(lead).subsequent_indent(&indent)) + "\n"
}

/// Lines break only at spaces, so that a flag, a path or an address can be copied whole.
fn wrapping<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .break_words(false)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit)
}
