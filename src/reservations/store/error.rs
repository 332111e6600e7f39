//! Why a store could not do as asked.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{}, line {line}: {reason}; the file is left as it is until it is mended", path.display())]
    Damaged { path: PathBuf, line: usize, reason: String },
    #[error("{} could not be {action}: {cause}", path.display())]
    File { path: PathBuf, action: &'static str, cause: io::Error },
    #[error(
        "{} is gone, although state.json shows that bookings were made; put it back, or write [] in it to go on without them",
        .0.display()
    )]
    Vanished(PathBuf),
    #[error("DATABASE_URL {0}")]
    BadUrl(String),
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    #[error("the database refused: {0}")]
    Refused(String),
    #[error("the destination already holds {0}")]
    NotEmpty(String),
    #[error("{0} and {1} overlap, which the database forbids; cancel or move one of them")]
    Overlap(String, String),
}
