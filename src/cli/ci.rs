//! What GitHub Actions says of a run, and the annotations that the run gives back.

use std::io::{self, Write};
use std::path::PathBuf;

use super::output::{self, REDACTOR};
use crate::report::kit::{Diagnostics, Place, Repository, annotations};
use crate::sys::lock;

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
