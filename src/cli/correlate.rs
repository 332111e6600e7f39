//! `mcp-lab correlate`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::{Context, Signals, Status, output};
use crate::capture::{self, Log, Note, export, file};
use crate::dissect::Capture;
use crate::report::correlation as report;
use crate::sys::files;

pub const SIGNALS: Signals = Signals::Default;

pub const DEMO_LOG: &str = "logs/wireshark_mcp_capture.log";
const DEFAULT_LOGS: [&str; 2] = [DEMO_LOG, "logs/mcp_interactions.log"];

/// Find each MCP message in a packet capture, and write the Wireshark report.
///
/// Plain HTTP is read as it is, and TLS with --keylog. Without the keys, the messages of a log
/// are placed among the encrypted records by order, direction, size and time.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pcap or pcapng file, gzipped or not; `-` for standard input
    capture: PathBuf,

    /// The program's log of its messages [default: those of capture-demo and chat, where they cover the capture]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// Decrypt TLS with this key log, as SSLKEYLOGFILE makes one
    #[arg(long, value_name = "FILE")]
    keylog: Option<PathBuf>,

    /// [default: by the extension of --out, or else text]
    #[arg(long)]
    format: Option<Format>,

    /// Write the report to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Write the messages found as a transcript, for `conform --log`, `diff` and `replay`
    #[arg(long, value_name = "FILE")]
    export_log: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab correlate fixtures/demo.pcap --log fixtures/demo.ndjson
  mcp-lab correlate class.pcapng --keylog keys.txt --lang es --out informe.html
  mcp-lab correlate class.pcapng --annotate commented.pcapng --export-log found.ndjson";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    args.protect_inputs()?;
    // A mistyped log should show before a long capture is read.
    let named = args.log.as_deref().map(|path| read_log(path, context)).transpose()?;
    let capture = file::read(&args.capture, args.keylog.as_deref())?;
    let log = named.unwrap_or_else(|| default_logs(&capture, context));
    let mut correlation = capture::correlate(&capture, &log);
    if args.log.is_none() {
        correlation.notes.splice(0..0, log.names.iter().map(|name| Note::DefaultLog { name: name.clone() }));
    }

    let rendered = match args.format.unwrap_or_else(|| Format::of(args.out.as_deref())) {
        Format::Json | Format::Text | Format::Markdown | Format::Html => report::json(&correlation, &capture),
    };
    output::deliver(&rendered, args.out.as_deref())?;
    if let Some(path) = &args.export_log {
        let transcript = export::transcript(&capture, &correlation);
        ensure!(!transcript.is_empty(), "no message was found, so {} was not written", path.display());
        files::create_folder_of(path)
            .and_then(|()| files::write_atomically(path, &transcript))
            .with_context(|| format!("{} could not be written", path.display()))?;
    }
    Ok(Status::Fine)
}

pub fn read_log(path: &Path, context: &Context) -> anyhow::Result<Log> {
    Ok(Log { names: vec![path.display().to_string()], records: context.read_transcript(path)? })
}

fn default_logs(capture: &Capture, context: &Context) -> Log {
    let mut covering = Log::default();
    let Some(period) = capture.period else { return covering };
    for path in DEFAULT_LOGS.map(Path::new).into_iter().filter(|path| path.is_file()) {
        match read_log(path, context).map(|log| (log.names, capture::runs_during(log.records, period))) {
            Ok((_, records)) if records.is_empty() => {}
            Ok((names, records)) => {
                covering.names.extend(names);
                covering.records.extend(records);
            }
            Err(error) => output::warn(format!("a default log was left out: {error:#}")),
        }
    }
    covering
}

impl Args {
    /// A capture cannot be taken again, so no output may replace an input, or another output.
    fn protect_inputs(&self) -> anyhow::Result<()> {
        let identity = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let inputs = [Some(&self.capture), self.log.as_ref(), self.keylog.as_ref()];
        let mut used: Vec<_> = inputs.into_iter().flatten().map(identity).collect();
        for (flag, path) in [("--out", &self.out), ("--export-log", &self.export_log)] {
            let Some(path) = path else { continue };
            let name = path.display();
            ensure!(
                !used.contains(&identity(path)),
                "{flag} would replace {name}, which this command also uses; choose another name"
            );
            used.push(identity(path));
        }
        Ok(())
    }
}

impl Format {
    fn of(out: Option<&Path>) -> Self {
        match out.and_then(Path::extension).map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
            Some("json") => Self::Json,
            Some("md" | "markdown") => Self::Markdown,
            Some("html" | "htm") => Self::Html,
            _ => Self::Text,
        }
    }
}
