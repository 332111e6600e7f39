//! `mcp-lab log`, and how every command narrows a transcript.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail, ensure};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::json;

use super::{Context, Signals, Status, output};
use crate::framing::{LineDecoder, MESSAGE_LIMIT};
use crate::report::traffic::{self, Detail, Filter, Follower, Printer, Summary};
use crate::sys::text::printable;
use crate::transcript::select::{Run, SelectError, Selection};
use crate::transcript::{Record, Redactor, parse_line};

pub const SIGNALS: Signals = Signals::Default;

const POLL_TIME: Duration = Duration::from_millis(100);

/// Show a transcript as requests beside their answers, with a summary for each tool
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab log
  mcp-lab log session.ndjson --tool create_reservation --full
  mcp-lab log --errors --since 10m --follow")]
pub struct Args {
    /// The transcript
    #[arg(default_value = "logs/mcp_interactions.log")]
    file: PathBuf,
    /// Go on to show what is added to the file, until Ctrl-C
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
    /// With --follow, json gives one exchange a line
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct NarrowArgs {
    /// Only this server of those in the transcript
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only this run of those in the transcript: its number from 1, `last` or `all`
    #[arg(long, value_name = "RUN")]
    run: Option<Run>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let zone = TimeZone::system();
    let mut printer = Printer::new(zone.clone(), if args.full { Detail::Full } else { Detail::Brief });
    if args.follow {
        return follow(&args, &args.filter(Timestamp::now(), &zone)?, printer).map(|()| Status::Fine);
    }
    let records = args.narrow.selection().filter(context.read_transcript(&args.file)?);
    let records = records.map_err(|error| explain(&args.file, &error, "--"))?;
    let filter = args.filter(records.last().map_or_else(Timestamp::now, |last| last.at), &zone)?;
    let exchanges = traffic::exchanges(&records, &filter);
    let (summary, shown) = (Summary::of(&exchanges), if args.summary { &[][..] } else { &exchanges });
    let result = if args.format == Format::Json {
        let shown: Vec<_> = shown.iter().map(|exchange| exchange.to_json()).collect();
        printable(&format!("{:#}\n", json!({"version": 1, "exchanges": shown, "tools": summary.to_json()}))).into()
    } else {
        let parts = [shown.iter().map(|exchange| printer.exchange(exchange)).collect(), summary.to_text()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    };
    if result.is_empty() {
        output::note(format!("{} holds nothing of that kind.", args.file.display()));
    }
    output::deliver(&result, args.out.as_deref()).map(|()| Status::Fine)
}

impl Args {
    /// A bare time of day is taken on the day of `latest`.
    fn filter(&self, latest: Timestamp, zone: &TimeZone) -> anyhow::Result<Filter> {
        let read = |typed: &Option<String>| typed.as_deref().map(|typed| parse_time(typed, latest, zone)).transpose();
        Ok(Filter {
            server: self.narrow.server.clone(),
            methods: self.methods.clone(),
            tools: self.tools.clone(),
            errors_only: self.errors,
            since: read(&self.since)?,
            until: read(&self.until)?,
        })
    }
}

impl NarrowArgs {
    /// Reads a transcript, and narrows it to one run of one server.
    pub fn read_one(&self, path: &Path, context: &Context) -> anyhow::Result<Vec<Record>> {
        self.selection().one(context.read_transcript(path)?).map_err(|error| explain(path, &error, "--"))
    }

    pub fn selection(&self) -> Selection {
        Selection { server: self.server.clone(), run: self.run }
    }
}

/// `prefix` is how the command's flags for narrowing begin.
pub fn explain(path: &Path, error: &SelectError, prefix: &str) -> anyhow::Error {
    let way_out = match error {
        SelectError::Empty => "make a transcript with `mcp-lab record`".to_owned(),
        SelectError::ManyServers(_) | SelectError::NoSuchServer(_) => format!("choose one with {prefix}server NAME"),
        SelectError::ManyRuns(_) | SelectError::NoSuchRun(_) => {
            format!("choose one with {prefix}run NUMBER or {prefix}run last, or take them all with {prefix}run all")
        }
    };
    anyhow!("{}: {error}\n{way_out}", path.display())
}

fn parse_time(typed: &str, latest: Timestamp, zone: &TimeZone) -> anyhow::Result<Timestamp> {
    let local = |civil: DateTime| zone.to_timestamp(civil).ok();
    let ago =
        |span: Span| Some(Timestamp::now().to_zoned_datetime(zone.clone()).checked_sub(span.abs()).ok()?.timestamp());
    let clock = || format!("{typed:0>5}").parse::<Time>().ok().filter(|_| typed.contains(':'));
    (typed.parse().ok())
        .or_else(|| local(typed.parse().ok()?))
        .or_else(|| local(zone.to_datetime(latest).date().to_datetime(clock()?)))
        .or_else(|| ago(typed.parse().ok()?))
        .with_context(|| {
            format!("`{typed}` is not a time; give one like 10m, 14:30, 2026-12-25 or 2026-12-25T14:30:00Z")
        })
}

fn follow(args: &Args, filter: &Filter, mut printer: Printer) -> anyhow::Result<()> {
    if !args.file.exists() {
        output::note(format!("Waiting for {} to appear.", args.file.display()));
    }
    let (mut tail, mut follower) = (Tail::new(), Follower::default());
    loop {
        let (records, is_at_end) = tail.read(&args.file).with_context(|| args.file.display().to_string())?;
        // While catching up, an answer may lie just ahead, so no request counts as late.
        let now = if is_at_end { Timestamp::now() } else { Timestamp::MIN };
        let mut shown = String::new();
        follower.push(records, now, filter, |exchange| match args.format {
            Format::Text => shown += &printer.exchange(exchange),
            Format::Json => shown += &printable(&format!("{}\n", exchange.to_json())),
        });
        let mut stdout = anstream::stdout();
        match stdout.write_all(shown.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
            written => written.context("stdout could not be written")?,
        }
        if is_at_end {
            std::thread::sleep(POLL_TIME);
        }
    }
}

/// Reads what has been added to a file, and starts over if it has been emptied or replaced by a shorter one.
struct Tail {
    offset: u64,
    line: usize,
    lines: LineDecoder,
    redactor: Redactor,
}

impl Tail {
    const CHUNK: u64 = 1 << 20;

    fn new() -> Self {
        Self { offset: 0, line: 0, lines: LineDecoder::new(4 * MESSAGE_LIMIT), redactor: Redactor::default() }
    }

    /// The next records, and whether they reach the end of the file.
    fn read(&mut self, path: &Path) -> anyhow::Result<(Vec<Record>, bool)> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((Vec::new(), true)),
            opened => opened?,
        };
        if file.metadata()?.len() < self.offset {
            *self = Self::new();
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let mut chunk = Vec::new();
        let count = file.take(Self::CHUNK).read_to_end(&mut chunk)? as u64;
        let is_utf16 = self.offset == 0 && chunk.iter().take(2).any(|byte| matches!(byte, 0 | 0xfe | 0xff));
        ensure!(!is_utf16, "it is UTF-16, so no log is being added to it; leave out --follow");
        self.offset += count;
        self.lines.push(&chunk);
        let mut records = Vec::new();
        while let Some(line) = self.lines.pop() {
            self.line += 1;
            match parse_line(&line?, self.line) {
                Ok(record) => records.extend(record),
                Err(error) if error.is_cut => output::warn(format!("line {} is cut off and was skipped", self.line)),
                Err(error) if self.line == 1 => bail!(error),
                Err(error) => output::warn(error),
            }
        }
        records.iter_mut().for_each(|record| self.redactor.record(record));
        Ok((records, count < Self::CHUNK))
    }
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
