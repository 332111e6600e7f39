//! The output that waits for an earlier request's answer. That may never come, so the bulk of it waits in a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

const MOST_IN_MEMORY: usize = 16 << 20;

#[derive(Default)]
pub struct Held {
    in_memory: usize,
    /// It has no name, so nobody else can open it, and it ends with the process.
    file: Option<File>,
}

pub enum Text {
    InMemory(Box<str>),
    InFile { start: u64, length: usize },
}

impl Held {
    pub fn put(&mut self, text: String) -> Text {
        // With no room for a temporary file, memory is all that there is.
        if self.in_memory + text.len() > MOST_IN_MEMORY
            && let Ok(start) = self.append(&text)
        {
            return Text::InFile { start, length: text.len() };
        }
        self.in_memory += text.len();
        Text::InMemory(text.into())
    }

    pub fn take(&mut self, text: Text) -> io::Result<String> {
        match text {
            Text::InMemory(text) => {
                self.in_memory -= text.len();
                Ok(text.into())
            }
            Text::InFile { start, length } => {
                let (file, mut bytes) = (self.file()?, vec![0; length]);
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes)?;
                String::from_utf8(bytes).map_err(io::Error::other)
            }
        }
    }

    fn append(&mut self, text: &str) -> io::Result<u64> {
        let file = self.file()?;
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(text.as_bytes())?;
        Ok(start)
    }

    fn file(&mut self) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        Ok(self.file.insert(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_in_memory_comes_back_from_the_file() {
        let mut held = Held::default();
        let bulk = held.put("x".repeat(MOST_IN_MEMORY));
        let [first, second] = ["año", "día"].map(|text| held.put(text.into()));
        assert_eq!(held.take(first).unwrap(), "año");
        let third = held.put("mes".into());
        assert_eq!(held.in_memory, MOST_IN_MEMORY);
        assert_eq!([third, second].map(|text| held.take(text).unwrap()), ["mes", "día"]);
        held.take(bulk).unwrap();
        assert!(matches!(held.put("a".into()), Text::InMemory(_)));
    }
}
