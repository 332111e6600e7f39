//! All that a store holds, on its way to the other store.

use serde_json::{Map, Value};

use super::StoreError;
use crate::reservations::domain::{Reservation, Room, sample_rooms};

#[derive(Debug)]
pub struct Contents {
    pub rooms: Vec<Room>,
    pub reservations: Vec<Kept>,
    /// The highest number that an id has had, which may belong to a cancelled reservation.
    pub highest: u64,
}

/// A reservation, and what the tools do not show of it.
#[derive(Debug)]
pub struct Kept {
    pub reservation: Reservation,
    pub key: Option<String>,
    /// Members that somebody added by hand.
    pub extra: Map<String, Value>,
}

impl Contents {
    /// Whether this may take the place of these rooms and so many reservations, unasked.
    pub(super) fn check_nothing_is_lost(&self, rooms: &[Room], reservations: usize) -> Result<(), StoreError> {
        if reservations > 0 {
            let plural = if reservations == 1 { "" } else { "s" };
            return Err(StoreError::NotEmpty(format!("{reservations} reservation{plural}")));
        }
        let samples = sample_rooms();
        match rooms.iter().find(|room| !self.rooms.contains(room) && !samples.contains(room)) {
            Some(room) => {
                Err(StoreError::NotEmpty(format!("a room {} that the source lacks or has changed", room.room_id)))
            }
            None => Ok(()),
        }
    }

    /// Files that were edited by hand may overlap. This names the pair, which the database would not.
    pub(super) fn check_no_overlap(&self) -> Result<(), StoreError> {
        let mut sorted: Vec<_> = self.reservations.iter().map(|kept| &kept.reservation).collect();
        sorted.sort_by_key(|reservation| (&reservation.booking.room_id, reservation.position()));
        let clash = sorted.iter().zip(sorted.iter().skip(1)).find(|(first, second)| {
            first.booking.room_id == second.booking.room_id && first.booking.slot.overlaps(&second.booking.slot)
        });
        clash.map_or(Ok(()), |(first, second)| {
            Err(StoreError::Overlap(first.reservation_id.clone(), second.reservation_id.clone()))
        })
    }
}
