//! Light Markdown for a terminal, rendered as the text arrives.
//!
//! Markdown parsers want a whole document. This one holds back only what it cannot yet decide:
//! a word, an open `*` or backtick, a line of code, a table. What it does not know it leaves as written.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// How many bytes an open mark waits for its partner.
const REACH: usize = 400;
const CODE: Style = AnsiColor::Cyan.on_default();
const FAINT: Style = Style::new().dimmed();

pub struct Markdown {
    /// What is left to render of the current line.
    line: String,
    /// The style of the current line, once its start has shown what kind it is.
    prose: Option<Style>,
    previous: char,
    /// The marks that opened the block of code that we are in.
    fence: Option<String>,
    table: Vec<String>,
    page: Page,
}

/// Wraps styled words.
#[derive(Default)]
struct Page {
    width: usize,
    column: usize,
    indent: usize,
    spaces: usize,
    word: String,
    word_width: usize,
    out: String,
}

type Spans<'a> = Vec<(Style, &'a str)>;

/// Breaks plain text between words, with no Markdown read. `column` is where its first line begins.
pub fn wrap(text: &str, column: usize, width: usize) -> String {
    let mut page = Page { width, column, ..Page::default() };
    for line in text.lines() {
        page.indent = (line.len() - line.trim_start_matches(' ').len()).min(width / 2);
        page.write(Style::new(), line);
        page.end_line();
    }
    page.out
}

impl Markdown {
    pub fn new(width: usize) -> Self {
        let page = Page { width: width.max(20), ..Page::default() };
        Self { line: String::new(), prose: None, previous: ' ', fence: None, table: Vec::new(), page }
    }

    /// Takes more text, and gives what can be printed now.
    pub fn push(&mut self, text: &str) -> String {
        for piece in text.split_inclusive('\n') {
            self.line.push_str(piece.trim_end_matches('\n'));
            self.advance(piece.ends_with('\n'));
        }
        std::mem::take(&mut self.page.out)
    }

    /// Gives the rest, ending in a newline.
    pub fn finish(mut self) -> String {
        if self.prose.is_some() || !self.line.is_empty() {
            self.advance(true);
        }
        self.flush_table();
        self.page.out
    }

    fn advance(&mut self, ended: bool) {
        let Some(style) = self.prose.or_else(|| self.begin_line(ended)) else { return };
        self.prose = Some(style);
        let mut spans = Vec::new();
        let used = inline(&self.line, self.previous, style, ended, &mut spans);
        spans.into_iter().for_each(|(style, text)| self.page.write(style, text));
        self.previous = self.line.drain(..used).next_back().unwrap_or(self.previous);
        if ended {
            self.page.end_line();
            (self.prose, self.previous) = (None, ' ');
        }
    }

    /// Gives the style of a line of prose. Any other line is rendered here, once it is whole.
    fn begin_line(&mut self, ended: bool) -> Option<Style> {
        let text = self.line.trim_start();
        let is_rule = |mark| text.matches(mark).count() >= 3 && text.chars().all(|c| c == mark || c == ' ');
        let needs_whole = self.fence.is_some() || text.starts_with('|') || opens_fence(text).is_some();
        if !ended && (needs_whole || text.chars().all(|c| "-*+#>`~_.) ".contains(c) || c.is_ascii_digit())) {
            return None;
        }
        let is_rule = ['-', '*', '_'].into_iter().any(is_rule);
        let line = std::mem::take(&mut self.line);
        let text = line.trim_start();
        if self.fence.is_none() && text.starts_with('|') {
            self.table.push(line);
            return None;
        }
        self.flush_table();
        let whole = match (&self.fence, opens_fence(text)) {
            (Some(fence), Some(marks)) if marks.starts_with(fence) && marks == text.trim_end() => {
                self.fence = None;
                format!("{FAINT}{line}{FAINT:#}\n")
            }
            (Some(_), _) => format!("{CODE}{line}{CODE:#}\n"),
            (None, Some(marks)) => {
                self.fence = Some(marks.to_owned());
                format!("{FAINT}{line}{FAINT:#}\n")
            }
            _ if is_rule => format!("{FAINT}{}{FAINT:#}\n", "─".repeat(self.page.width.min(40))),
            _ => return Some(self.begin_prose(&line)),
        };
        self.page.out += &whole;
        None
    }

    fn begin_prose(&mut self, line: &str) -> Style {
        let text = line.trim_start();
        let (mark, rest) = text.split_once(' ').unwrap_or_default();
        let is_number = mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
        let (lead, style, rest) = match mark {
            "-" | "*" | "+" => ("• ".to_owned(), Style::new(), rest),
            ">" => ("│ ".to_owned(), Style::new().italic(), rest),
            "#" | "##" | "###" | "####" | "#####" | "######" => (String::new(), Style::new().bold().underline(), rest),
            _ if is_number => (format!("{mark} "), Style::new(), rest),
            _ => (String::new(), Style::new(), text),
        };
        let lead = format!("{}{lead}", &line[..line.len() - text.len()]);
        self.page.out += &lead;
        self.page.column = lead.width();
        self.page.indent = lead.width().min(self.page.width / 2);
        self.line = rest.to_owned();
        style
    }

    fn flush_table(&mut self) {
        let lines = std::mem::take(&mut self.table);
        let is_divider = |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
        let has_head = lines.get(1).is_some_and(|line| is_divider(line));
        let kept = lines.iter().enumerate().filter(|(at, _)| !(has_head && *at == 1));
        let style = |at| if has_head && at == 0 { Style::new().bold() } else { Style::new() };
        let rows: Vec<_> = kept.map(|(at, line)| cells(line, style(at))).collect();
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, (_, own)) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = widths[column].max(*own);
        }
        let fits = widths.iter().map(|width| width + 2).sum::<usize>() <= self.page.width + 2;
        for row in rows {
            let pad = |((text, own), width): (&(String, usize), &usize)| {
                format!("{text}{}", " ".repeat(if fits { width - own } else { 0 }))
            };
            let padded: Vec<_> = row.iter().zip(&widths).map(pad).collect();
            self.page.out += padded.join(if fits { "  " } else { " | " }).trim_end();
            self.page.out.push('\n');
        }
    }
}

impl Page {
    fn write(&mut self, style: Style, text: &str) {
        // Scripts with wide characters put no spaces between words.
        let breaks = |c: char| c == ' ' || c.width() == Some(2);
        for piece in text.split_inclusive(breaks) {
            let letters = piece.trim_end_matches(' ');
            if !letters.is_empty() {
                self.word += &format!("{style}{letters}{style:#}");
                self.word_width += letters.width();
            }
            if piece.ends_with(breaks) {
                self.end_word();
                self.spaces += piece.len() - letters.len();
            }
        }
    }

    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        if self.column > self.indent && self.column + self.spaces + self.word_width > self.width {
            self.out.push('\n');
            (self.column, self.spaces) = (0, self.indent);
        }
        self.out += &" ".repeat(self.spaces);
        self.out += &std::mem::take(&mut self.word);
        self.column += std::mem::take(&mut self.spaces) + std::mem::take(&mut self.word_width);
    }

    fn end_line(&mut self) {
        self.end_word();
        self.out.push('\n');
        (self.column, self.spaces) = (0, 0);
    }
}

fn opens_fence(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (marks, rest) = text.split_at(run_of(mark, text));
    (marks.len() >= 3 && !rest.contains('`')).then_some(marks)
}

/// Each cell of a table's row, styled, with its width.
fn cells(line: &str, style: Style) -> Vec<(String, usize)> {
    let line = line.trim().replace("\\|", "\0");
    let line = line.strip_prefix('|').unwrap_or(&line);
    let cell = |text: &str| {
        let text = text.trim().replace('\0', "|");
        let mut spans = Vec::new();
        inline(&text, ' ', style, true, &mut spans);
        let width = spans.iter().map(|(_, text)| text.width()).sum();
        (spans.iter().map(|(style, text)| format!("{style}{text}{style:#}")).collect(), width)
    };
    line.strip_suffix('|').unwrap_or(line).split('|').map(cell).collect()
}

/// Styles emphasis and code, and gives how many bytes it could decide on. Underscores are left
/// alone, since here they are nearly always part of a name.
fn inline<'a>(text: &'a str, previous: char, style: Style, ended: bool, spans: &mut Spans<'a>) -> usize {
    let mut at = 0;
    while let Some(offset) = text[at..].find(['*', '`']) {
        spans.push((style, &text[at..at + offset]));
        at += offset;
        let mark = if text[at..].starts_with('*') { '*' } else { '`' };
        let (marks, rest) = text[at..].split_at(run_of(mark, &text[at..]));
        let before = text[..at].chars().next_back().unwrap_or(previous);
        let can_open = mark == '`' || !(before.is_alphanumeric() || before == '/' || rest.starts_with([' ', '.']));
        match closer(rest, mark, marks.len(), ended).filter(|_| can_open) {
            Some(end) if mark == '`' => {
                spans.push((style.fg_color(CODE.get_fg_color()), &rest[..end]));
                at += end + marks.len();
            }
            Some(end) => {
                let style = if marks.len() > 1 { style.bold() } else { style };
                inline(&rest[..end], ' ', if marks.len() == 2 { style } else { style.italic() }, true, spans);
                at += end + marks.len();
            }
            None if !ended && (rest.is_empty() || (can_open && rest.len() <= REACH + marks.len())) => return at,
            None => spans.push((style, marks)),
        }
        at += marks.len();
    }
    spans.push((style, &text[at..]));
    text.len()
}

/// Where a run of just so many marks closes the span. A run at the end of an open line may yet grow.
fn closer(text: &str, mark: char, length: usize, ended: bool) -> Option<usize> {
    let near = &text[..text.floor_char_boundary(REACH)];
    near.match_indices(mark).map(|(at, _)| at).find(|&at| {
        let (before, from) = text.split_at(at);
        let is_run = !before.ends_with(mark) && run_of(mark, from) == length;
        is_run && (ended || from.len() > length) && (mark == '`' || !before.ends_with(' '))
    })
}

fn run_of(mark: char, text: &str) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn render<'a>(pieces: impl IntoIterator<Item = &'a str>) -> String {
        let mut markdown = Markdown::new(30);
        pieces.into_iter().map(|piece| markdown.push(piece)).collect::<String>() + &markdown.finish()
    }

    fn plain(styled: &str) -> String {
        anstream::adapter::strip_str(styled).to_string()
    }

    #[test]
    fn blocks_are_laid_out() {
        let text = "## Salas\n\n- **Maya** tiene pantalla, pizarra y micrófonos\n12. doce\n> cita\n---\n\
            | Sala | Cupo |\n|---|--:|\n| Atitlán | `12` |\n```sh\n# rm *a*\n```";
        insta::assert_snapshot!(plain(&render([text])), @r"
        Salas

        • Maya tiene pantalla, pizarra
          y micrófonos
        12. doce
        │ cita
        ──────────────────────────────
        Sala     Cupo
        Atitlán  12
        ```sh
        # rm *a*
        ```
        ");
    }

    #[test]
    fn marks_become_styles_only_in_pairs() {
        assert_eq!(render(["**a** *b* `*c*`"]), "\x1b[1ma\x1b[0m \x1b[3mb\x1b[0m \x1b[36m*c*\x1b[0m\n");
        for text in ["2*3*4 and 2 * 3 * 4", "*.rs and src/*.py", "a__b_c__d `open", "**open"] {
            assert_eq!(render([text]), format!("{text}\n"));
        }
    }

    #[test]
    fn plain_text_wraps_under_its_own_indent() {
        assert_eq!(wrap("*a* b c\n  dd ee ff", 4, 9), "*a* b\nc\n  dd ee\n  ff\n");
    }

    #[test]
    fn words_appear_before_their_line_ends() {
        assert_eq!(Markdown::new(80).push("Hola, la sala es"), "Hola, la sala");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn the_split_of_the_stream_changes_nothing_and_no_letter_is_lost(text in "[añ語 \n*`|#>1.-]{0,60}") {
            let whole = plain(&render([text.as_str()]));
            prop_assert_eq!(&plain(&render(text.split_inclusive(|_| true))), &whole);
            let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
            prop_assert_eq!(letters(&whole), letters(&text));
        }
    }
}
