//! `--save`: writes the content of a result to files. The server has no say in their names.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context as _, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use super::content::{Part, blocks};
use crate::cli::{Context, output};
use crate::schema::list;
use crate::sys::files;
use crate::sys::text::{counted, excerpt};

const FLAG: &str = "--save";
const MOST_FILES: usize = 1000;
/// Any other type gets `bin`, or `txt` if it came as text.
const EXTENSIONS: [(&str, &str); 20] = [
    ("application/gzip", "gz"),
    ("application/json", "json"),
    ("application/pdf", "pdf"),
    ("application/zip", "zip"),
    ("audio/flac", "flac"),
    ("audio/mp4", "m4a"),
    ("audio/mpeg", "mp3"),
    ("audio/ogg", "ogg"),
    ("audio/wav", "wav"),
    ("audio/x-wav", "wav"),
    ("image/bmp", "bmp"),
    ("image/gif", "gif"),
    ("image/jpeg", "jpg"),
    ("image/png", "png"),
    ("image/svg+xml", "svg"),
    ("image/webp", "webp"),
    ("text/csv", "csv"),
    ("text/markdown", "md"),
    ("text/plain", "txt"),
    ("video/mp4", "mp4"),
];

pub enum Place {
    Stdout,
    File(PathBuf),
    Folder(PathBuf),
}

struct Item<'a> {
    kind: &'static str,
    media_type: Option<&'a str>,
    extension: &'static str,
    bytes: Vec<u8>,
}

impl Place {
    /// Refuses a place that cannot be right, before anything is sent.
    pub fn new(path: &Path, context: &Context) -> anyhow::Result<Self> {
        if path == "-" || path == "/dev/stdout" {
            ensure!(
                !io::stdout().is_terminal(),
                "{FLAG} - would put binary data on the terminal; name a file, or use a pipe"
            );
            return Ok(Self::Stdout);
        }
        if path.is_dir() || path.to_string_lossy().ends_with(is_separator) {
            return Ok(Self::Folder(path.to_owned()));
        }
        context.files().replaces(FLAG, Some(path))?;
        Ok(Self::File(path.to_owned()))
    }

    /// Saves the images, audio and blobs of a result, and all the contents of a resource that was read.
    /// Text goes through `clean`.
    pub fn save(&self, result: &Value, context: &Context, clean: impl Fn(&str) -> String) -> anyhow::Result<()> {
        let items = items(result, clean)?;
        ensure!(
            !items.is_empty(),
            "nothing was saved, since the result has no image, audio or blob; --out writes its text"
        );
        ensure!(
            items.len() <= MOST_FILES,
            "the result has {} parts, and {FLAG} writes at most {MOST_FILES}",
            items.len()
        );
        let mut number = 0;
        for item in &items {
            let (path, mut file) = match self {
                Self::Stdout => return write_to_stdout(&items),
                Self::File(path) if number == 0 => {
                    number = 1;
                    (path.clone(), files::create_private(path).with_context(|| output::unwritable(path))?)
                }
                Self::File(path) => {
                    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                    create_numbered(&path.with_file_name(format!("{stem}-")), &mut number, item, context)?
                }
                Self::Folder(path) => {
                    create_numbered(&path.join(format!("{}-", item.kind)), &mut number, item, context)?
                }
            };
            ensure!(!file.is_terminal(), "{} is a terminal, and gets no binary data; name a file", path.display());
            file.write_all(&item.bytes).with_context(|| output::unwritable(&path))?;
            let (what, size) = (excerpt(item.media_type.unwrap_or(item.kind), 60), counted(item.bytes.len(), "byte"));
            output::note(format!("Saved {} ({what}, {size}).", path.display()));
        }
        Ok(())
    }
}

/// All are decoded before any is written.
fn items(result: &Value, clean: impl Fn(&str) -> String) -> anyhow::Result<Vec<Item<'_>>> {
    let mut items = Vec::new();
    for contents in list(&result["contents"]) {
        match Part::of_resource(contents) {
            Part::Text(text) => {
                let bytes = clean(text).into_bytes();
                let media_type = contents["mimeType"].as_str();
                items.push(Item { kind: "resource", media_type, extension: extension(media_type, "txt"), bytes });
            }
            part => items.extend(decoded(&part)?),
        }
    }
    for block in [result].into_iter().chain(list(&result["messages"])).flat_map(blocks) {
        items.extend(decoded(&Part::of_block(block))?);
    }
    Ok(items)
}

fn decoded<'a>(part: &Part<'a>) -> anyhow::Result<Option<Item<'a>>> {
    let &Part::Binary { kind, media_type, base64 } = part else { return Ok(None) };
    // Some encoders wrap their lines, or leave the padding out.
    let compact: String = base64.split_ascii_whitespace().collect();
    let bytes = STANDARD_NO_PAD.decode(compact.trim_end_matches('='));
    let bytes =
        bytes.with_context(|| format!("nothing was saved, since the data of the result's {kind} is not base64"))?;
    Ok(Some(Item { kind, media_type, extension: extension(media_type, "bin"), bytes }))
}

fn extension(media_type: Option<&str>, otherwise: &'static str) -> &'static str {
    let essence = media_type.and_then(|named| named.split(';').next()).unwrap_or_default().trim();
    EXTENSIONS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(essence))
        .map_or(otherwise, |(_, extension)| extension)
}

/// A new file whose name is `start` and the first free number after `number`.
fn create_numbered(
    start: &Path,
    number: &mut usize,
    item: &Item<'_>,
    context: &Context,
) -> anyhow::Result<(PathBuf, File)> {
    files::create_folder_of(start).with_context(|| output::unwritable(start.parent().unwrap_or(start)))?;
    loop {
        *number += 1;
        let mut path = start.to_owned();
        path.as_mut_os_string().push(format!("{number}.{}", item.extension));
        // It may be the name of an output that has not been written yet.
        if path.exists() || context.files().replaces(FLAG, Some(&path)).is_err() {
            continue;
        }
        match files::create_new_private(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return Ok((path.clone(), created.with_context(|| output::unwritable(&path))?)),
        }
    }
}

fn write_to_stdout(items: &[Item<'_>]) -> anyhow::Result<()> {
    ensure!(items.len() == 1, "the result has {} parts, and stdout takes one; give {FLAG} a folder", items.len());
    let mut stdout = io::stdout().lock();
    match stdout.write_all(&items[0].bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("stdout could not be written"),
    }
}
