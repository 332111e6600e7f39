//! Rooms, bookings and free time. Nothing here has a file, a socket or a clock.

pub mod schedule;
mod slot;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use slot::{Slot, TimeOfDay, parse_date};

/// What a new store starts with. `data/rooms.json` is the user's to edit, so this is its own file.
pub const SAMPLE_ROOMS: &str = include_str!("sample_rooms.json");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a room as a JSON object")]
pub struct Room {
    pub room_id: String,
    pub name: String,
    pub capacity: u32,
    #[serde(default)]
    pub location: String,
    #[serde(default)]
    pub features: Vec<String>,
    /// Members that somebody added by hand.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a client asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Booking {
    pub room_id: String,
    #[serde(flatten)]
    pub slot: Slot,
    pub reserved_by: String,
    pub title: String,
}

/// A booking that has been granted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reservation {
    pub reservation_id: String,
    #[serde(flatten)]
    pub booking: Booking,
}

pub fn sample_rooms() -> Vec<Room> {
    serde_json::from_str(SAMPLE_ROOMS).expect("the sample rooms are valid")
}

impl Room {
    /// Case and accents do not count, so `microfonos` finds `micrófonos`.
    pub fn has_feature(&self, wanted: &str) -> bool {
        self.features.iter().any(|feature| plain_letters(feature).eq(plain_letters(wanted)))
    }
}

impl Reservation {
    /// The members of a reservation in `reservations.json`.
    pub const MEMBERS: [&str; 7] =
        ["reservation_id", "room_id", "date", "start_time", "end_time", "reserved_by", "title"];

    pub fn numbered(number: u64, booking: Booking) -> Self {
        Self { reservation_id: format!("RES-{number:04}"), booking }
    }

    /// `None` for an id of another form, which we could never give. The bound leaves room to
    /// count on in a signed 64-bit column.
    pub fn number(&self) -> Option<u64> {
        self.reservation_id.strip_prefix("RES-")?.parse().ok().filter(|number| *number < 1 << 62)
    }

    /// Lists are in this order.
    pub fn position(&self) -> (jiff::civil::Date, TimeOfDay, &str) {
        (self.booking.slot.date, self.booking.slot.start, &self.reservation_id)
    }
}

fn plain_letters(text: &str) -> impl Iterator<Item = char> {
    let is_combining_accent = |letter: &char| matches!(letter, '\u{300}'..='\u{36f}');
    let letters = text.trim().chars().flat_map(char::to_lowercase).filter(move |letter| !is_combining_accent(letter));
    letters.map(|letter| match letter {
        'à'..='å' => 'a',
        'è'..='ë' => 'e',
        'ì'..='ï' => 'i',
        'ò'..='ö' => 'o',
        'ù'..='ü' => 'u',
        'ñ' => 'n',
        'ç' => 'c',
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_is_found_without_its_case_or_accents() {
        let maya = &sample_rooms()[2];
        assert!(["micrófonos", "MICROFONOS", "micro\u{301}fonos"].iter().all(|feature| maya.has_feature(feature)));
        assert!(!maya.has_feature("micro"));
    }
}
