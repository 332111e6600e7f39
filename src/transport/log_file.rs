//! A transcript file that several processes may append to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::sys::files;
use crate::sys::lang::tell;
use crate::transcript::{Encoder, Record};

/// Each record is written at once and in one piece, so a kill loses at most that line.
#[derive(Debug)]
pub struct LogFile {
    file: File,
    encoder: Encoder,
    /// Not a pipe or a terminal, which can be neither locked nor read back.
    is_regular: bool,
}

impl LogFile {
    pub fn append_to(path: &Path) -> io::Result<Self> {
        let mut file = files::open_private_append(path)?;
        // Windows has no metadata for a device.
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let mut start = Vec::new();
        if is_regular {
            (&mut file).take(2).read_to_end(&mut start)?;
        }
        if matches!(start[..], [0xff, 0xfe] | [0xfe, 0xff]) {
            let reason = tell!(
                "it is UTF-16, and lines are added as UTF-8; move it away or save it as UTF-8",
                "está en UTF-16, y las líneas se agregan en UTF-8; muévalo a otro lugar o guárdelo como UTF-8"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
        }
        Ok(Self { file, encoder: Encoder::default(), is_regular })
    }

    pub fn write(&mut self, record: &Record) -> io::Result<()> {
        let mut line = vec![b'\n'];
        self.encoder.encode(record, &mut line);
        // On Windows an append is one step already, and a lock would make readers fail.
        // Where the file system has no locks, the single write is the best that can be had.
        let locked = cfg!(unix) && self.is_regular && self.file.lock().is_ok();
        let written = self.ends_mid_line().and_then(|cut| self.file.write_all(&line[usize::from(!cut)..]));
        if locked {
            self.file.unlock()?;
        }
        written
    }

    /// Whether a killed writer left a line unfinished. Ours must not be glued to it.
    fn ends_mid_line(&mut self) -> io::Result<bool> {
        let mut last = [b'\n'];
        if self.is_regular && self.file.seek(SeekFrom::End(-1)).is_ok() {
            self.file.read_exact(&mut last)?;
        }
        Ok(last != [b'\n'])
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::mcp::Party;
    use crate::transcript::{Event, Transcript};

    fn record(text: String) -> Record {
        Record::new(Timestamp::UNIX_EPOCH, Party::Server, Event::Stderr(text))
    }

    #[test]
    fn writers_with_their_own_handles_never_mix_lines() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shared.log");
        std::thread::scope(|scope| {
            for letter in ["a", "b", "c"] {
                let mut log = LogFile::append_to(&path).unwrap();
                scope.spawn(move || (0..30).for_each(|_| log.write(&record(letter.repeat(70_000))).unwrap()));
            }
        });
        let transcript = Transcript::from_bytes(&std::fs::read(&path).unwrap()).unwrap();
        assert_eq!((transcript.records.len(), transcript.cut_lines.len()), (90, 0));
    }

    #[test]
    fn a_killed_writers_half_line_does_not_spoil_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("cut.log");
        std::fs::write(&path, r#"{"timestamp":"2026-"#).unwrap();
        LogFile::append_to(&path).unwrap().write(&record("next".into())).unwrap();
        let transcript = Transcript::from_bytes(&std::fs::read(&path).unwrap()).unwrap();
        assert_eq!((transcript.records.len(), transcript.cut_lines), (1, vec![1]));
    }
}
