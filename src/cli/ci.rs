//! What GitHub Actions says of a run, and the annotations and summary that the run gives back.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use anyhow::Context as _;

use super::Context;
use super::flags::OUTPUT;
use super::output::{self, REDACTOR};
use crate::report::kit::{Diagnostics, Place, Repository, annotations};
use crate::sys::{files, lock};

/// A longer line of a server's stderr is passed on as several.
const LONGEST_LINE: u64 = 1 << 20;
/// GitHub shows nothing of a step's summary that is over 1 MiB.
const LONGEST_SUMMARY: usize = 1_000_000;

pub fn repository() -> Repository {
    Repository { root: root(), workflow: workflow_file().map(|file| Place::new(file, None)) }
}

/// Does nothing outside GitHub Actions. The runner reads stderr too, so stdout is left to the report.
pub fn annotate(diagnostics: &Diagnostics) {
    let is_declined = std::env::var("MCP_LAB_ANNOTATIONS").is_ok_and(|value| matches!(value.trim(), "0" | "false"));
    if output::is_github_actions() && !is_declined {
        // With stderr gone there is nobody left to tell.
        let _ = io::stderr().write_all(annotations::render(&redacted(diagnostics), &root()).as_bytes());
    }
}

#[derive(clap::Args)]
pub struct SummaryArgs {
    /// Also append the report to this file as Markdown, as for a CI job's summary
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    job_summary: Option<PathBuf>,
}

impl SummaryArgs {
    /// Keeps the command's other files off it.
    pub fn claim(&self, context: &Context) -> anyhow::Result<()> {
        context.files().adds_to("--job-summary", self.job_summary.as_deref())
    }

    /// The report is rendered only if it is wanted.
    pub fn add(&self, markdown: impl FnOnce() -> String) -> anyhow::Result<()> {
        let Some(path) = &self.job_summary else { return Ok(()) };
        files::open_private_append(path)
            .and_then(|mut file| writeln!(file, "{}", cut_to_fit(&markdown())))
            .with_context(|| output::unwritable(path))
    }
}

/// The notice comes first, since the cut may fall inside a block of code.
fn cut_to_fit(markdown: &str) -> Cow<'_, str> {
    if markdown.len() <= LONGEST_SUMMARY {
        return markdown.into();
    }
    let start = &markdown[..markdown.floor_char_boundary(LONGEST_SUMMARY)];
    let whole_lines = start.rsplit_once('\n').map_or("", |(lines, _)| lines);
    format!("> **Note:** This is only the first 1 MB of the report.\n\n{whole_lines}").into()
}

/// Where to pass on a server's stderr. Under GitHub Actions it goes line by line, so that none is a workflow command.
pub fn guarded(mut stderr: File) -> io::Result<File> {
    if !output::is_github_actions() {
        return Ok(stderr);
    }
    let (reader, writer) = io::pipe()?;
    // The runtime waits for this task when it shuts down, so the last lines are not lost.
    tokio::task::spawn_blocking(move || -> io::Result<()> {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            let text = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(&line));
            stderr.write_all(format!("{}\n", annotations::defused(&text)).as_bytes())?;
            line.clear();
        }
        Ok(())
    });
    #[cfg(unix)]
    let writer = std::os::fd::OwnedFd::from(writer);
    #[cfg(windows)]
    let writer = std::os::windows::io::OwnedHandle::from(writer);
    Ok(writer.into())
}

fn root() -> PathBuf {
    std::env::var_os("GITHUB_WORKSPACE").filter(|folder| !folder.is_empty()).unwrap_or_else(|| ".".into()).into()
}

/// The variable reads `OWNER/REPOSITORY/.github/workflows/NAME.yml@REF`.
fn workflow_file() -> Option<PathBuf> {
    let reference = std::env::var("GITHUB_WORKFLOW_REF").ok()?;
    let (path, _) = reference.splitn(3, '/').nth(2)?.split_once('@')?;
    Some(root().join(path)).filter(|file| file.is_file())
}

fn redacted(diagnostics: &Diagnostics) -> Diagnostics {
    let mut diagnostics = diagnostics.clone();
    let Diagnostics { found, incomplete, unchecked } = &mut diagnostics;
    let texts = found.iter_mut().flat_map(|found| found.excuse.iter_mut().chain([&mut found.message]));
    for text in texts.chain(incomplete).chain(unchecked) {
        *text = lock(&REDACTOR).text(text).to_string();
    }
    diagnostics
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_that_github_would_refuse_is_cut_after_a_line() {
        assert_eq!(cut_to_fit("# Short\n"), "# Short\n");
        let long = "éééééé\n".repeat(100_000);
        let cut = cut_to_fit(&long);
        assert!(cut.starts_with("> **Note:**") && cut.ends_with("\néééééé"));
        assert!((900_000..1 << 20).contains(&cut.len()), "{}", cut.len());
    }
}
