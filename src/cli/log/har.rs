//! `mcp-lab log --format har`.

use std::path::Path;

use crate::cli::output::{self, Destination, Format};
use crate::report::traffic::har::{self, Archive};
use crate::report::traffic::{Filter, TITLE};
use crate::sys::text::{counted, printable};
use crate::transcript::Record;

/// One entry to a line, since a long log is never held whole. `next_piece` also says if the log ends there.
pub fn export(
    file: &Path,
    out: Option<&Path>,
    filter: &Filter,
    mut next_piece: impl FnMut() -> anyhow::Result<(Vec<Record>, bool)>,
) -> anyhow::Result<()> {
    // A file that is no transcript is refused before anything is written.
    let (mut piece, mut is_last) = next_piece()?;
    let mut destination = Destination::open(out, Format::Json, TITLE)?;
    let (mut archive, mut text, mut is_empty) = (Archive::new(filter), har::start(), true);
    loop {
        for entry in archive.push(piece, is_last) {
            text += if is_empty { "\n" } else { ",\n" };
            text += &printable(&entry.to_string());
            is_empty = false;
        }
        if !destination.write(&std::mem::take(&mut text))? {
            return Ok(());
        }
        if is_last {
            break;
        }
        (piece, is_last) = next_piece()?;
    }
    destination.write(har::END)?;
    let name = file.display();
    if archive.orphans > 0 {
        output::warn(format!(
            "{name} lacks the start of {}, which were left out",
            counted(archive.orphans, "HTTP exchange")
        ));
    }
    if is_empty {
        output::note(format!("{name} holds nothing of that kind."));
    }
    destination.finish(&[])
}
