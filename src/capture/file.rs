//! Reads pcap and pcapng files.

use std::io;
use std::path::{Path, PathBuf};

use crate::dissect::Capture;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// Dissects the capture at `path`, or standard input for `-`.
pub fn read(path: &Path, _key_log: Option<&Path>) -> Result<Capture, ReadError> {
    Err(ReadError::Io { path: path.to_owned(), source: io::ErrorKind::Unsupported.into() })
}
