//! Opens a file of messages, and decides once whether it is a transcript or another program's log.

use std::fs::File;
use std::io::{Chain, Cursor, Read};
use std::path::Path;

use anyhow::{Context as _, anyhow, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::jsonrpc::{MOST_WEIGHT, has_room, weight};
use crate::sys::encoding;
use crate::sys::lang::tell;
use crate::transcript::foreign::{self, Hint, MOST_MESSAGES, Reading, SIZE_LIMIT, Setting};
use crate::transcript::{HEAD_SIZE, is_transcript};

/// How much memory the reading of another program's log may take, as a multiple of its size.
const GROWTH: usize = 16;
/// What one message takes, however short it is.
const MESSAGE_SIZE: usize = 1400;
/// How much of it is read between two checks of that.
const STEP: u64 = 4 << 20;

pub enum LogFile {
    /// It is read as a stream.
    Ours(Chain<Cursor<Vec<u8>>, File>),
    Foreign(ForeignLog),
}

pub struct ForeignLog {
    pub text: String,
    modified: Timestamp,
}

impl LogFile {
    /// `name` is what errors call it.
    pub fn open(path: &Path, name: &str) -> anyhow::Result<Self> {
        ensure!(
            !path.is_dir(),
            tell!("{name} is a folder; name a transcript in it", "{name} es una carpeta; indique un registro de ella")
        );
        let file = File::open(path).with_context(|| unreadable(name))?;
        let mut bytes = Vec::new();
        (&file).take(HEAD_SIZE as u64).read_to_end(&mut bytes).with_context(|| unreadable(name))?;
        if is_transcript(&bytes) {
            return Ok(Self::Ours(Cursor::new(bytes).chain(file)));
        }

        let metadata = file.metadata().with_context(|| unreadable(name))?;
        let fits = |size: u64| size <= SIZE_LIMIT as u64 && has_room(GROWTH * size as usize);
        ensure!(fits(metadata.len()), too_long(name));
        // A pipe has no length to ask for.
        while (&file).take(STEP).read_to_end(&mut bytes).with_context(|| unreadable(name))? > 0 {
            ensure!(fits(bytes.len() as u64), too_long(name));
        }
        let text = encoding::decode_log(&bytes).map_err(|error| anyhow!("{name}: {error}"))?;
        ensure!(has_room(memory_for(&text)), too_long(name));
        let modified = metadata.modified().ok().and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now);
        Ok(Self::Foreign(ForeignLog { text, modified }))
    }
}

impl ForeignLog {
    /// `capture` is when the capture began that the log goes with.
    pub fn read(&self, name: &str, capture: Option<Timestamp>) -> anyhow::Result<Reading> {
        let hint = capture.map_or(Hint::Modified(self.modified), Hint::Capture);
        let setting = Setting { zone: TimeZone::system(), hint };
        foreign::read(&self.text, &setting).map_err(|error| anyhow!("{name}, {error}"))
    }
}

/// Short messages and dense JSON take more than [`GROWTH`] allows for.
fn memory_for(text: &str) -> usize {
    let messages = text.matches("jsonrpc").take(MOST_MESSAGES).count();
    let longest = text.lines().max_by_key(|line| line.len()).unwrap_or_default();
    // A list that grows is held twice for a moment.
    messages * MESSAGE_SIZE + 2 * weight(longest.as_bytes()).min(MOST_WEIGHT)
}

pub fn unreadable(name: &str) -> String {
    tell!("{name} could not be read", "no se pudo leer {name}")
}

fn too_long(name: &str) -> String {
    tell!(
        "{name} is too long: another program's log is read whole, up to {limit} MiB and as memory allows; cut it down",
        "{name} es demasiado largo: el registro de otro programa se lee entero, hasta {limit} MiB y según la memoria; \
         recórtelo",
        limit = SIZE_LIMIT >> 20
    )
}
