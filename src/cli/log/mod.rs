//! `mcp-lab log`.

mod follow;
mod har;
mod held;
mod reread;

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use self::held::Held;
use super::flags::OutputArgs;
use super::output::{self, Destination, Format};
use super::transcripts::{Growth, NarrowArgs, TranscriptFile, explain};
use super::{Context, Signals, Status};
use crate::report::kit::Block;
use crate::report::traffic::{Detail, Exchange, Filter, InOrder, Printer, Summary, TITLE};
use crate::sys::text::printable;
use crate::transcript::Record;

pub const SIGNALS: Signals = Signals::Default;

/// How much of the log is parsed at a time.
const PIECE_SIZE: usize = 4 << 20;

/// Show a transcript as requests beside their answers
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab log
  mcp-lab log session.ndjson --tool create_reservation --full
  mcp-lab log --errors --since 10m --follow
  mcp-lab log session.ndjson --out session.har")]
pub struct Args {
    /// A transcript, or any program's log that holds JSON-RPC
    #[arg(default_value = "logs/mcp_interactions.log")]
    file: PathBuf,
    /// Go on to show what is added to the file, until Ctrl-C; JSON then has one exchange a line
    #[arg(long, short, conflicts_with_all = ["summary", "out", "run"])]
    follow: bool,
    #[command(flatten)]
    narrow: NarrowArgs,
    /// Only this method, or all those under it, as in `tools`; may be repeated
    #[arg(long = "method", value_name = "METHOD")]
    methods: Vec<String>,
    /// Only calls of this tool; may be repeated
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// Only errors, unanswered requests and other faults
    #[arg(long)]
    errors: bool,
    /// Only from this time on: 10m (ago), 14:30, 2026-12-25 or 2026-12-25T14:30:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Show whole messages
    #[arg(long)]
    full: bool,
    /// Show the summary alone
    #[arg(long, conflicts_with = "full")]
    summary: bool,
    #[command(flatten)]
    output: OutputArgs<LogFormat>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum LogFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
    Har,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let zone = TimeZone::system();
    let printer = Printer::new(zone.clone(), if args.full { Detail::Full } else { Detail::Brief });
    let filter = args.filter(Timestamp::now(), &zone)?;
    let format = args.output.claim(context)?;
    let is_archive = format == LogFormat::Har;
    ensure!(!(is_archive && args.follow), "a HAR file is complete only at its end; leave out --follow");
    ensure!(!(is_archive && args.summary), "a HAR file has no summary; leave out --summary");
    if args.follow {
        let redactor = context.redactor().clone();
        follow::follow(&args.file, format.written_as(), &filter, printer, redactor)?;
        return Ok(Status::Fine);
    }
    let selection = args.narrow.selection();
    let mut file = TranscriptFile::open(&args.file, context)?.narrowed(&selection, "--");
    let is_untimed = file.account().is_some_and(|account| !account.has_times());
    ensure!(
        !is_untimed || (args.since.is_none() && args.until.is_none()),
        "{} does not give its messages' times; leave out --since and --until",
        args.file.display()
    );
    // Which run is the last, and which day a time of day is on, shows only at the end of the log.
    let is_time_of_day = |typed: &String| time_of_day(typed).is_some();
    if selection.run.is_none() && !args.since.iter().chain(&args.until).any(is_time_of_day) {
        return show(&args, format, &filter, printer, || file.next());
    }
    let records = selection
        .filter(file.hold(Growth::OUTLINED)?)
        .map_err(|error| explain(&args.file.display().to_string(), &error, "--"))?;
    let filter = args.filter(records.last().map_or_else(Timestamp::now, |last| last.at), &zone)?;
    let mut records = records.into_iter();
    show(&args, format, &filter, printer, || Ok(records.next()))
}

fn show(
    args: &Args,
    format: LogFormat,
    filter: &Filter,
    mut printer: Printer,
    mut next: impl FnMut() -> anyhow::Result<Option<Record>>,
) -> anyhow::Result<Status> {
    if format == LogFormat::Har {
        return har::export(&args.file, args.output.path(), filter, || read_piece(&mut next, usize::MAX, PIECE_SIZE))
            .map(|()| Status::Fine);
    }
    let format = format.written_as();
    let mut destination = Destination::open(args.output.path(), format, TITLE)?;
    let (mut in_order, mut summary, mut is_empty) = (InOrder::new(), Summary::default(), true);
    // JSON is laid out by hand, since a long log is never held whole.
    let is_json = format == Format::Json;
    let mut text = String::from(if is_json { "{\n  \"version\": 1,\n  \"exchanges\": [" } else { "" });
    let (mut held, mut is_last) = (Held::default(), false);
    while !is_last {
        let piece;
        (piece, is_last) = read_piece(&mut next, in_order.piece_length(), in_order.waiting_size().max(PIECE_SIZE))?;
        let render = |exchange: &Exchange<'_>| {
            summary.add(exchange);
            let shown = || if is_json { indented(&exchange.to_json(), "\n    ") } else { printer.lines(exchange) };
            (!args.summary).then(|| (exchange.record.at, held.put(shown())))
        };
        for (at, shown) in in_order.push(piece, is_last, filter, render) {
            if is_json {
                text += if is_empty { "\n    " } else { ",\n    " };
            } else {
                text += &printer.heading(at);
            }
            text += &held.take(shown).context("a temporary file could not be read")?;
            is_empty = false;
            if text.len() > PIECE_SIZE && !destination.write(&std::mem::take(&mut text))? {
                return Ok(Status::Fine);
            }
        }
        if !destination.write(&std::mem::take(&mut text))? {
            return Ok(Status::Fine);
        }
    }
    let table = summary.to_table();
    if is_json {
        let (gap, tools) = (if is_empty { "" } else { "\n  " }, indented(&summary.to_json(), "\n  "));
        destination.write(&format!("{gap}],\n  \"tools\": {tools}\n}}\n"))?;
    } else if table.is_none() && is_empty {
        output::note(format!("{} holds nothing of that kind.", args.file.display()));
    } else if table.is_some() && format == Format::Text {
        destination.write(&format!("{}{}", if is_empty { "" } else { "\n" }, summary.to_text()))?;
    }
    destination.finish(table.map(Block::Table).as_slice())?;
    Ok(Status::Fine)
}

/// Up to `length` records or about `most_size` bytes, and whether the log ends with them.
fn read_piece(
    mut next: impl FnMut() -> anyhow::Result<Option<Record>>,
    length: usize,
    most_size: usize,
) -> anyhow::Result<(Vec<Record>, bool)> {
    let (mut piece, mut size) = (Vec::new(), 0);
    while piece.len() < length && size < most_size {
        let Some(record) = next()? else { return Ok((piece, true)) };
        size += record.footprint();
        piece.push(record);
    }
    Ok((piece, false))
}

fn indented(value: &serde_json::Value, line_break: &str) -> String {
    printable(&format!("{value:#}")).replace('\n', line_break)
}

impl LogFormat {
    fn written_as(self) -> Format {
        match self {
            Self::Text => Format::Text,
            Self::Json | Self::Har => Format::Json,
            Self::Markdown => Format::Markdown,
            Self::Html => Format::Html,
        }
    }
}

impl Args {
    /// A bare time of day is taken on the day of `latest`.
    fn filter(&self, latest: Timestamp, zone: &TimeZone) -> anyhow::Result<Filter> {
        let read = |typed: &Option<String>| typed.as_deref().map(|typed| parse_time(typed, latest, zone)).transpose();
        Ok(Filter {
            server: self.narrow.selection().server,
            methods: self.methods.clone(),
            tools: self.tools.clone(),
            errors_only: self.errors,
            since: read(&self.since)?,
            until: read(&self.until)?,
        })
    }
}

fn parse_time(typed: &str, latest: Timestamp, zone: &TimeZone) -> anyhow::Result<Timestamp> {
    let local = |civil: DateTime| zone.to_timestamp(civil).ok();
    let ago =
        |span: Span| Some(Timestamp::now().to_zoned_datetime(zone.clone()).checked_sub(span.abs()).ok()?.timestamp());
    (typed.parse().ok())
        .or_else(|| local(typed.parse().ok()?))
        .or_else(|| local(zone.to_datetime(latest).date().to_datetime(time_of_day(typed)?)))
        .or_else(|| ago(typed.parse().ok()?))
        .with_context(|| {
            format!("`{typed}` is not a time; give one like 10m, 14:30, 2026-12-25 or 2026-12-25T14:30:00Z")
        })
}

fn time_of_day(typed: &str) -> Option<Time> {
    format!("{typed:0>5}").parse().ok().filter(|_| typed.contains(':') && !typed.contains('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        let zone = TimeZone::fixed(jiff::tz::offset(-6));
        let read = |typed| parse_time(typed, "2026-12-25T20:00:00Z".parse().unwrap(), &zone);
        for typed in ["9:30", "09:30:00", "2026-12-25 09:30", "2026-12-25T15:30:00Z"] {
            assert_eq!(read(typed).unwrap().to_string(), "2026-12-25T15:30:00Z", "{typed}");
        }
        assert_eq!(read("2026-12-25").unwrap().to_string(), "2026-12-25T06:00:00Z");
        assert!(read("2d").unwrap() < read("10m").unwrap());
        assert!(read("10").is_err());
    }
}
