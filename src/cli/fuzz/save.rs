//! `--save`: each failure as a script.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use crate::cli::output;
use crate::fuzz::{Finding, Step, client_capabilities};
use crate::script::{Carried, Script, SketchedCall};
use crate::sys::files;
use crate::sys::text::excerpt;

const LONGEST_STEM: usize = 60;

/// A file that exists is never replaced, since its user may have edited it.
pub fn write(finding: &Finding, folder: &Path) -> anyhow::Result<PathBuf> {
    let calls = Vec::from_iter(finding.steps.iter().map(|step| sketched(step, &finding.steps)));
    let steps = Script::sketch(client_capabilities(), &calls, finding.comes_late)
        .to_yaml()
        .context("the steps could not be put as YAML")?;
    // Of all that ends a line in YAML, `excerpt` leaves only these two.
    let told = excerpt(&format!("{}: {}", finding.tool, finding.message), 110).replace(['\u{2028}', '\u{2029}'], " ");
    let text = format!(
        "# {told}\n# Found by mcp-lab fuzz. It passes once the server answers or refuses properly.\n\
         # Run with: mcp-lab conform --session FILE TARGET\n{steps}"
    );
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let stem: String =
        finding.tool.replace(|c| !is_plain(c), "_").trim_start_matches('-').chars().take(LONGEST_STEM).collect();
    let mut number = 1;
    loop {
        let path = folder.join(format!("{stem}-{number}.yaml"));
        if !path.exists() {
            files::write_private(&path, text.as_bytes()).with_context(|| output::unwritable(&path))?;
            return Ok(path);
        }
        if files::read_text(&path).is_ok_and(|known| known == text) {
            return Ok(path);
        }
        number += 1;
    }
}

fn sketched<'a>(step: &'a Step, all: &[Step]) -> SketchedCall<'a> {
    let mut carried = Vec::new();
    for pick in &step.picks {
        if let Some(origin) = &pick.origin
            && let Some(locator) = &origin.locator
            && let Some(from) = all.iter().position(|other| other.number == origin.call)
        {
            carried.push(Carried { pointer: &pick.pointer, from, locator });
        }
    }
    SketchedCall {
        tool: &step.tool,
        arguments: &step.arguments,
        carried,
        variables: &step.variables,
        answers: &step.attended.answers,
        was_task: step.attended.was_task,
    }
}
