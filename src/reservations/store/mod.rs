//! Where rooms and reservations are kept: JSON files, or PostgreSQL.

mod contents;
mod files;
mod postgres;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;

use super::domain::{Booking, Reservation, Room, TimeOfDay, sample_rooms};
pub use contents::Contents;
use contents::Kept;
pub use files::DATA_FILES;
use files::Files;
use postgres::Postgres;

/// Every operation is atomic, and a change is on disk before it returns. Any number of
/// processes may share a store.
pub enum Store {
    Files(Files),
    Postgres(Postgres),
}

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
    #[error("the destination already holds {0}; pass --replace to discard that")]
    NotEmpty(String),
    #[error("{0} and {1} overlap, which the database forbids; cancel or move one of them")]
    Overlap(String, String),
}

/// How a request to book has ended.
#[derive(Debug, PartialEq)]
pub enum Attempt {
    Granted(Reservation),
    /// The idempotency key belongs to this reservation, which may or may not be the same booking.
    KeyUsed(Reservation),
    /// The reservations in the way.
    Taken(Vec<Reservation>),
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub date: Option<Date>,
    pub room_id: Option<String>,
    /// The [`Reservation::position`] of the last one already seen.
    pub after: Option<(Date, TimeOfDay, String)>,
    pub limit: usize,
}

#[derive(Debug, Default)]
pub struct Page {
    pub reservations: Vec<Reservation>,
    /// How many match, on all pages.
    pub total: usize,
}

macro_rules! on_either {
    ($self:ident . $method:ident ( $($argument:expr),* )) => {
        match $self {
            Self::Files(store) => store.$method($($argument),*).await,
            // Boxed, or its size would be paid for by every request to the files too.
            Self::Postgres(store) => Box::pin(store.$method($($argument),*)).await,
        }
    };
}

impl Store {
    /// Creates the folder and whatever is missing from it, and fails on a damaged file.
    pub async fn files(folder: &Path) -> Result<Self, StoreError> {
        Files::open(folder).await.map(Self::Files)
    }

    /// Connects on first use, which also sets up the tables. A new database gets the rooms of
    /// `folder`, or else the sample rooms.
    pub fn postgres(url: &str, folder: &Path) -> Result<Self, StoreError> {
        Postgres::new(url, files::rooms_in(folder)?.unwrap_or_else(sample_rooms)).map(Self::Postgres)
    }

    /// The same allocation for as long as it is known that nothing has changed.
    pub async fn rooms(&self) -> Result<Arc<[Room]>, StoreError> {
        on_either!(self.rooms())
    }

    /// The reservations of one day, in one room or in all.
    pub async fn day(&self, date: Date, room_id: Option<&str>) -> Result<Vec<Reservation>, StoreError> {
        on_either!(self.day(date, room_id))
    }

    pub async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        on_either!(self.list(query))
    }

    /// A key is remembered for as long as its reservation exists.
    pub async fn create(&self, booking: Booking, key: Option<&str>) -> Result<Attempt, StoreError> {
        on_either!(self.create(booking, key))
    }

    pub async fn made_with(&self, key: &str) -> Result<Option<Reservation>, StoreError> {
        on_either!(self.made_with(key))
    }

    pub async fn cancel(&self, id: &str) -> Result<Option<Reservation>, StoreError> {
        on_either!(self.cancel(id))
    }

    /// Whether the store can be read.
    pub async fn check(&self) -> Result<(), StoreError> {
        on_either!(self.check())
    }

    pub async fn export(&self) -> Result<Contents, StoreError> {
        on_either!(self.export())
    }

    /// Puts `contents` in place of what is there. Without `replace`, that must be nothing of value.
    pub async fn import(&self, contents: Contents, replace: bool) -> Result<(), StoreError> {
        on_either!(self.import(contents, replace))
    }

    /// Leaves the reservations alone.
    pub async fn set_rooms(&self, rooms: Vec<Room>) -> Result<(), StoreError> {
        on_either!(self.set_rooms(rooms))
    }
}
