//! `mcp-lab diff --update`: writes the transcript that a server is held to from now on.

use anyhow::{Context as _, bail, ensure};
use itertools::Itertools;

use super::source::Source;
use crate::cli::{Context, Status, output};
use crate::diff::{Diff, Obstacle, Side};
use crate::sys::files;
use crate::sys::text::counted;
use crate::transcript::Encoder;
use crate::transcript::{Event, Record};

/// The file is replaced by what is sent now, so all of it must be sent.
pub fn check_nothing_is_lost(old: &Side<'_>) -> anyhow::Result<()> {
    let count = old.requests_left_out() + old.probe_calls;
    ensure!(
        count == 0,
        "--update would drop {} that cannot be sent again; write a new file",
        counted(count, "request")
    );
    Ok(())
}

/// `records` are those of the new side.
pub fn accept(
    file: &Source,
    records: &[Record],
    [old, new]: [&Side<'_>; 2],
    diff: &Diff,
    context: &Context,
) -> anyhow::Result<Status> {
    let name = file.origin(context);
    if let Some(silent) = diff.answers.changed.iter().find(|answer| answer.no_answer.is_some()) {
        output::note(format!("{name} is left as it was, since `{}` got no answer.", silent.call));
        return Ok(Status::Findings);
    }
    if let Some(call) =
        diff.answers.only_in_old.iter().find(|call| call.obstacle.is_some_and(|obstacle| obstacle != Obstacle::Removed))
    {
        bail!("{name} is left as it was, since it would lose the calls that were not sent, such as `{}`", call.call);
    }
    // Times and ids differ in each run, and would show as a change in version control.
    let shows_as_much = old.extent() == new.extent() && old.call_count() == new.call_count();
    if !diff.has_findings() && diff.additive.is_empty() && diff.coverage.unchecked.is_empty() && shows_as_much {
        output::note(format!("{name} is up to date."));
        return Ok(Status::Fine);
    }
    write(file, records, new, context)
}

pub fn write(file: &Source, records: &[Record], side: &Side<'_>, context: &Context) -> anyhow::Result<Status> {
    let (name, extent) = (file.origin(context), side.extent());
    if let Some(failure) = side.failed_listing() {
        bail!("{name} was not written, since {failure}");
    }
    ensure!(
        side.call_count() > 0 || extent.iter().any(|(part, count)| part.is_listed() && *count > 0),
        "{name} was not written, since the server lists no tool, prompt or resource"
    );
    let (mut encoder, mut text) = (Encoder::default(), Vec::new());
    // What a server logs is no part of its contract, and names this computer's folders.
    for record in records.iter().filter(|record| !matches!(record.event, Event::Stderr(_))) {
        encoder.encode(record, &mut text);
    }
    if let Some(path) = file.path() {
        files::write_private(path, &text).with_context(|| output::unwritable(path))?;
    }
    let counts = extent.iter().map(|(part, count)| (*count, part.noun())).chain([(side.call_count(), "call")]);
    let counts = counts.filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun));
    output::note(format!("Wrote {name}: {}.", counts.into_iter().join(", ")));
    Ok(Status::Fine)
}
