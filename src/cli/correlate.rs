//! `mcp-lab correlate`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use tempfile::NamedTempFile;

use super::capture_logs::{DEFAULT_LOGS, NamedLog, default_logs};
use super::flags::{OUTPUT, OutputArgs};
use super::language::LanguageArgs;
use super::log_file::unreadable;
use super::output::Format;
use super::{Context, Signals, Status, output};
use crate::capture::hosts::{self, Focus, Wanted};
use crate::capture::{self, annotate, export, file};
use crate::dissect::Capture;
use crate::report::correlation as report;
use crate::report::kit::{html, markdown, terminal};
use crate::sys::files;
use crate::sys::lang::{Lang, tell};
use crate::sys::process::command_line;

pub const SIGNALS: Signals = Signals::Default;

/// Find each MCP message in a capture, and write the report.
///
/// Plain HTTP is read as it is, and TLS with --keylog. Without the keys, the messages of a log
/// are placed among the encrypted records by order, direction, size and time. With neither, the
/// report gives the turns of request and response with one host.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pcap or pcapng file, gzipped or not; `-` for standard input
    capture: PathBuf,

    /// Any program's log that holds its JSON-RPC messages [default: those of capture-demo and chat, where they cover the capture]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// Decrypt TLS with this key log, as SSLKEYLOGFILE makes one
    #[arg(long, value_name = "FILE")]
    keylog: Option<PathBuf>,

    /// Report on the connections to this name, address or URL [default: where MCP is found, or the only likely host]
    #[arg(long, value_name = "HOST")]
    server: Option<String>,

    #[command(flatten)]
    output: OutputArgs<Format>,

    #[command(flatten)]
    language: LanguageArgs,

    /// Write the messages found as a transcript, for `conform --log`, `diff` and `replay`
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    export_log: Option<PathBuf>,

    /// Write a pcapng copy of the capture with a comment on each frame of a message or a turn
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    annotate: Option<PathBuf>,

    /// Put the TLS keys into the annotated copy: whoever gets the file can then read the traffic
    #[arg(long, requires = "annotate", help_heading = OUTPUT)]
    embed_keys: bool,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab correlate fixtures/demo.pcap --log fixtures/demo.ndjson
  mcp-lab correlate class.pcapng --keylog keys.txt --lang es --out informe.html
  mcp-lab correlate class.pcapng --server NAME.onrender.com --out report.html
  mcp-lab correlate class.pcapng --annotate commented.pcapng --export-log found.ndjson";

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let lang = args.language.speak(context)?;
    let format = args.output.claim(context)?;
    let wanted = args.server.as_deref().map(wanted).transpose()?;
    claim_files(&args, context)?;
    // A mistyped log should show before a long capture is read.
    if let Some(path) = &args.log {
        path.metadata().with_context(|| unreadable(&path.display().to_string()))?;
    }
    let is_piped = args.capture == Path::new("-");
    // Annotating reads the capture a second time.
    let needs_copy = is_piped && args.annotate.is_some();
    let copy = needs_copy.then(save_stdin).transpose().with_context(|| {
        tell!(
            "standard input could not be saved for --annotate",
            "no se pudo guardar la entrada estándar para --annotate"
        )
    })?;
    let source = copy.as_ref().map_or(&*args.capture, NamedTempFile::path);

    let (capture, named_log) = std::thread::scope(|scope| {
        let reading = args.log.as_deref().map(|path| scope.spawn(|| NamedLog::read(path, context)));
        (file::read(source, args.keylog.as_deref()), reading.map(|thread| thread.join()))
    });
    let mut capture = capture?;
    let focus = wanted.map(|wanted| narrow(&mut capture, &wanted)).transpose()?;
    let (log, log_notes) = match named_log {
        Some(joined) => joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).finish(&capture, context),
        None => default_logs(&capture, context),
    };
    let mut correlation = capture::correlate(&capture, &log).with_survey(&capture, focus, command(&args, lang));
    correlation.notes.splice(0..0, log_notes);

    // The report is handed in, so it names the file and not the user's folders.
    let name = if is_piped { "stdin".into() } else { args.capture.file_name().unwrap_or_default().to_string_lossy() };
    let document = || report::document(&correlation, &capture, &name, lang);
    let rendered = match format {
        Format::Text => terminal::render(&document()),
        Format::Json => report::json(&correlation, &capture, lang),
        Format::Markdown => markdown::render(&document()),
        Format::Html => html::render(&document()),
    };
    output::deliver(&rendered, args.output.path())?;
    if format != Format::Text || args.output.path().is_some() {
        for warning in report::warnings(&correlation, &capture, lang) {
            output::warn(warning);
        }
    }

    if let Some(path) = &args.annotate {
        let keys = args.embed_keys.then_some(annotate::Keys { capture: &capture, key_log: args.keylog.as_deref() });
        annotate::write(source, path, &report::comments(&correlation, &capture, lang), keys)?;
    }
    if let Some(path) = &args.export_log {
        let transcript = export::transcript(&capture, &correlation);
        ensure!(
            !transcript.is_empty(),
            tell!(
                "no message was found, so {} was not written",
                "no se halló ningún mensaje, así que no se escribió {}",
                path.display()
            )
        );
        files::write_private(path, &transcript).with_context(|| output::unwritable(path))?;
    }
    for path in [args.output.path(), args.export_log.as_deref(), args.annotate.as_deref()].into_iter().flatten() {
        output::note(tell!("wrote {path}", "se escribió {path}", path = path.display()));
    }
    // The process is about to end, and freeing a long capture piece by piece takes a tenth of its time.
    std::mem::forget((capture, log, correlation));
    Ok(Status::Fine)
}

fn wanted(text: &str) -> anyhow::Result<Wanted> {
    // The text is not repeated, since a URL may hold a token.
    Wanted::parse(text).with_context(|| {
        tell!(
            "--server takes a name, an address or a URL, such as mcp.example.com or 192.0.2.7:8443",
            "--server admite un nombre, una dirección o una URL, como mcp.example.com o 192.0.2.7:8443",
        )
    })
}

fn narrow(capture: &mut Capture, wanted: &Wanted) -> anyhow::Result<Focus> {
    let focus = hosts::find(capture, wanted).with_context(|| report::no_such_host(capture, wanted, Lang::spoken()))?;
    capture.keep(&focus.streams);
    Ok(focus)
}

/// This command with its inputs, for the user to run again.
fn command(args: &Args, lang: Lang) -> String {
    let mut words = vec!["mcp-lab".to_owned(), "correlate".to_owned(), args.capture.display().to_string()];
    for (flag, path) in [("--log", &args.log), ("--keylog", &args.keylog)] {
        words.extend(path.iter().flat_map(|path| [flag.to_owned(), path.display().to_string()]));
    }
    if lang != Lang::default() {
        words.extend(["--lang", lang.code()].map(str::to_owned));
    }
    command_line(&words)
}

fn claim_files(args: &Args, context: &Context) -> anyhow::Result<()> {
    let mut guard = context.files();
    guard.replaces("--export-log", args.export_log.as_deref())?;
    guard.replaces("--annotate", args.annotate.as_deref())?;
    if args.capture == Path::new("-") {
        guard.reads_stdin()?;
    }
    let logs = args.log.as_deref().map_or_else(|| DEFAULT_LOGS.map(Path::new).to_vec(), |named| vec![named]);
    for input in logs.into_iter().chain([&*args.capture]).chain(args.keylog.as_deref()) {
        guard.reads(input)?;
    }
    Ok(())
}

fn save_stdin() -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    io::copy(&mut io::stdin().lock(), &mut file)?;
    Ok(file)
}
