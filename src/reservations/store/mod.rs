//! Where rooms and reservations are kept: JSON files, or PostgreSQL.

mod error;
mod files;
mod model;
mod postgres;

use std::path::Path;
use std::sync::Arc;

use jiff::civil::Date;

use super::domain::{Booking, Reservation, Room, sample_rooms};
pub use error::StoreError;
pub use files::DATA_FILES;
use files::Files;
pub use model::{Attempt, Contents, Page, Query};
use postgres::Postgres;

/// Every operation is atomic, and a change is on disk before it returns. Any number of
/// processes may share a store.
pub enum Store {
    Files(Files),
    Postgres(Postgres),
}

macro_rules! on_either {
    ($self:ident . $method:ident ( $($argument:expr),* )) => {
        match $self {
            Self::Files(store) => store.$method($($argument),*).await,
            // Boxed, so that this large future does not enlarge every request to the files.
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

    /// Gives the same `Arc` while the rooms are known to be unchanged, so that a caller can cache by it.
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

    /// Puts `contents` in place of what is there. Without `replace`, it fails if any data would be lost.
    pub async fn import(&self, contents: Contents, replace: bool) -> Result<(), StoreError> {
        on_either!(self.import(contents, replace))
    }

    /// Leaves the reservations alone.
    pub async fn set_rooms(&self, rooms: Vec<Room>) -> Result<(), StoreError> {
        on_either!(self.set_rooms(rooms))
    }
}
