//! What both stores take and give.

use itertools::Itertools;
use jiff::civil::Date;
use serde_json::{Map, Value};

use super::StoreError;
use crate::reservations::domain::{Reservation, Room, TimeOfDay, sample_rooms};
use crate::sys::text::counted;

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

/// All that a store holds, on its way to the other store.
#[derive(Debug)]
pub struct Contents {
    pub rooms: Vec<Room>,
    pub reservations: Vec<Stored>,
    /// The highest number that an id has had, which may belong to a cancelled reservation.
    pub highest: u64,
}

/// A reservation, and what the tools do not show of it.
#[derive(Debug)]
pub struct Stored {
    pub reservation: Reservation,
    pub key: Option<String>,
    /// Members that somebody added by hand.
    pub extra: Map<String, Value>,
}

impl Contents {
    /// Fails if the destination has any reservation, or a room that is neither in `self` nor a sample.
    pub(super) fn check_nothing_is_lost(&self, rooms: &[Room], reservations: usize) -> Result<(), StoreError> {
        if reservations > 0 {
            return Err(StoreError::NotEmpty(counted(reservations, "reservation")));
        }
        let samples = sample_rooms();
        let lost = rooms.iter().find(|room| !self.rooms.contains(room) && !samples.contains(room));
        let Some(Room { room_id, .. }) = lost else { return Ok(()) };
        Err(StoreError::NotEmpty(format!("a room {room_id} that the source lacks or has changed")))
    }

    /// Files that were edited by hand may overlap. This names the pair, which the database would not.
    pub(super) fn check_no_overlap(&self) -> Result<(), StoreError> {
        let mut sorted: Vec<_> = self.reservations.iter().map(|stored| &stored.reservation).collect();
        sorted.sort_by_key(|reservation| (&reservation.booking.room_id, reservation.position()));
        for (first, second) in sorted.into_iter().tuple_windows() {
            if first.booking.room_id == second.booking.room_id && first.booking.slot.overlaps(&second.booking.slot) {
                return Err(StoreError::Overlap(first.reservation_id.clone(), second.reservation_id.clone()));
            }
        }
        Ok(())
    }
}
