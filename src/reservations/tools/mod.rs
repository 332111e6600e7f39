//! The MCP tools. A refusal tells a model what to change, so that its next call can succeed.

mod arguments;
mod definitions;
mod search;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::domain::{Booking, Reservation, Room, Slot, TimeOfDay, parse_date};
use super::store::{Attempt, Query, Store, StoreError};
use crate::server::{ToolOutput, Tools};
use crate::sys::lock;
use crate::sys::text::excerpt;
use arguments::Arguments;

const USUAL_PER_PAGE: u16 = 50;
const MOST_PER_PAGE: u16 = 200;
/// The most rooms or reservations that a refusal names.
const MOST_NAMED: usize = 10;

pub struct Reservations {
    store: Store,
    zone: TimeZone,
    definitions: Vec<Value>,
    /// The answer of `list_rooms`, and the rooms that it was made from.
    listed: Mutex<Option<(Arc<[Room]>, ToolOutput)>>,
}

/// What a tool says when it cannot do as asked.
struct Refusal(String);

type Outcome<T = Value> = Result<T, Refusal>;

impl Tools for Reservations {
    fn identity(&self) -> Value {
        json!({"name": "meeting-room-reservations", "version": env!("CARGO_PKG_VERSION")})
    }

    fn instructions(&self) -> String {
        "Books meeting rooms. Dates are YYYY-MM-DD and times are 24-hour HH:MM, in the rooms' own time zone. Use \
         find_available_rooms to choose a room and a time in one call, then create_reservation."
            .into()
    }

    fn definitions(&self) -> Vec<Value> {
        self.definitions.clone()
    }

    async fn call(&self, name: &str, arguments: &Map<String, Value>) -> Result<ToolOutput, String> {
        let definition = self.definitions.iter().find(|tool| tool["name"] == name).unwrap_or(&Value::Null);
        let arguments = Arguments::new(arguments, &definition["inputSchema"])?;
        let outcome = match name {
            "list_rooms" => self.list_rooms().await,
            // Boxed, so that the call which is answered from memory stays small.
            _ => Box::pin(self.call_with_store(name, &arguments)).await.map(ToolOutput::from),
        };
        outcome.map_err(|Refusal(reason)| reason)
    }

    async fn health(&self) -> Result<(), String> {
        self.store.check().await.map_err(|_| match self.store {
            Store::Files(_) => "a data file cannot be read".into(),
            Store::Postgres(_) => "the database is unavailable".into(),
        })
    }
}

impl Reservations {
    /// `zone` decides what lies in the past.
    pub fn new(store: Store, zone: TimeZone) -> Self {
        Self { store, zone, definitions: definitions::all(), listed: Mutex::default() }
    }

    async fn call_with_store(&self, name: &str, arguments: &Arguments<'_>) -> Outcome {
        match name {
            "check_availability" => self.check_availability(arguments).await,
            "create_reservation" => self.create_reservation(arguments).await,
            "cancel_reservation" => self.cancel_reservation(arguments).await,
            "list_reservations" => self.list_reservations(arguments).await,
            "find_available_rooms" => self.find_available_rooms(arguments).await,
            _ => Err(format!("There is no tool {name}.").into()),
        }
    }

    async fn list_rooms(&self) -> Outcome<ToolOutput> {
        let rooms = self.store.rooms().await?;
        Ok(match &mut *lock(&self.listed) {
            Some((known, output)) if Arc::ptr_eq(known, &rooms) => output.clone(),
            stale => stale.insert((rooms.clone(), json!({"rooms": rooms}).into())).1.clone(),
        })
    }

    async fn check_availability(&self, arguments: &Arguments<'_>) -> Outcome {
        let (room_id, slot) = (arguments.required("room_id", Arguments::text)?, arguments.slot()?);
        self.check_room(room_id).await?;
        self.check_not_past(slot.date, slot.start)?;
        let mut conflicts = self.store.day(slot.date, Some(room_id)).await?;
        conflicts.retain(|other| other.booking.slot.overlaps(&slot));
        let mut answer = json!({
            "room_id": room_id,
            "date": slot.date,
            "start_time": slot.start,
            "end_time": slot.end,
            "available": conflicts.is_empty(),
        });
        if !conflicts.is_empty() {
            conflicts.truncate(USUAL_PER_PAGE.into());
            answer["conflicts"] = json!(conflicts);
            answer["free_slots"] = json!(self.nearest_free(room_id, slot).await?);
        }
        Ok(answer)
    }

    async fn create_reservation(&self, arguments: &Arguments<'_>) -> Outcome {
        let text = |name| arguments.required(name, Arguments::text).map(str::to_owned);
        let (room_id, slot) = (text("room_id")?, arguments.slot()?);
        let booking = Booking { room_id, slot, reserved_by: text("reserved_by")?, title: text("title")? };
        let key = arguments.text("idempotency_key")?;
        let allowed = self.check_room(&booking.room_id).await.and(self.check_not_past(slot.date, slot.start));
        let attempt = match (allowed, key) {
            (Ok(()), _) => self.store.create(booking.clone(), key).await.map_err(unconfirmed)?,
            // The meeting may have begun, or its room been retired, since the first try.
            (Err(refusal), Some(key)) => Attempt::KeyUsed(self.store.made_with(key).await?.ok_or(refusal)?),
            (Err(refusal), None) => return Err(refusal),
        };
        match attempt {
            Attempt::Granted(reservation) => Ok(json!(reservation)),
            Attempt::KeyUsed(earlier) if earlier.booking == booking => Ok(json!(earlier)),
            Attempt::KeyUsed(earlier) => Err(Refusal(format!(
                "idempotency_key was already used for another booking, {} in {}. Use a new key for a new booking.",
                summary(&earlier),
                earlier.booking.room_id,
            ))),
            Attempt::Taken(in_the_way) => Err(self.explain_conflict(&booking.room_id, slot, &in_the_way).await),
        }
    }

    async fn cancel_reservation(&self, arguments: &Arguments<'_>) -> Outcome {
        let id = arguments.required("reservation_id", Arguments::text)?;
        self.store.cancel(id).await.map_err(unconfirmed)?.map(|cancelled| json!(cancelled)).ok_or_else(|| {
            Refusal(format!(
                "There is no reservation with reservation_id {id:?}; it may have been cancelled already. \
                 Ids look like RES-NNNN, and list_reservations shows them."
            ))
        })
    }

    async fn list_reservations(&self, arguments: &Arguments<'_>) -> Outcome {
        let limit = usize::from(arguments.count("limit", MOST_PER_PAGE)?.unwrap_or(USUAL_PER_PAGE));
        let query = Query {
            date: arguments.date("date")?,
            room_id: arguments.text("room_id")?.map(str::to_owned),
            after: arguments.text("cursor")?.map(read_cursor).transpose()?,
            // One more shows whether another page follows.
            limit: limit + 1,
        };
        let mut page = self.store.list(&query).await?;
        // The reservations of a retired room can still be listed.
        if let Some(room_id) = query.room_id.filter(|_| page.total == 0) {
            self.check_room(&room_id).await?;
        }
        let has_more = page.reservations.len() > limit;
        page.reservations.truncate(limit);
        let mut answer = json!({"reservations": page.reservations, "total": page.total});
        if let Some((date, start, id)) = page.reservations.last().filter(|_| has_more).map(Reservation::position) {
            answer["next_cursor"] = format!("{date}/{start}/{id}").into();
            answer["note"] = format!(
                "This page has {limit} of {} reservations. Pass next_cursor as cursor for more, or filter by date or room_id.",
                page.total
            )
            .into();
        }
        Ok(answer)
    }

    async fn explain_conflict(&self, room_id: &str, slot: Slot, in_the_way: &[Reservation]) -> Refusal {
        let free = match self.nearest_free(room_id, slot).await {
            Ok(free) if !free.is_empty() => {
                format!("Nearest free slots: {}. ", named(free.iter().map(Slot::to_string)))
            }
            _ => String::new(),
        };
        Refusal(format!(
            "{room_id} is not free on {slot}: it overlaps {}. {free}find_available_rooms shows other rooms.",
            named(in_the_way.iter().map(summary))
        ))
    }

    async fn check_room(&self, room_id: &str) -> Outcome<()> {
        let rooms = self.store.rooms().await?;
        if rooms.iter().any(|room| room.room_id == room_id) {
            return Ok(());
        }
        let known = named(rooms.iter().map(|room| format!("{} ({})", room.room_id, room.name)));
        Err(format!("There is no room with room_id {room_id:?}. The rooms are: {known}.").into())
    }

    fn check_not_past(&self, date: Date, start: TimeOfDay) -> Outcome<()> {
        let now = self.now();
        let (today, time) = (now.date(), TimeOfDay::from(now.time()));
        if (date, start) >= (today, time) {
            return Ok(());
        }
        let field = if date < today { format!("date {date}") } else { format!("start_time {start} on {date}") };
        let zone = self.zone.iana_name().unwrap_or("the server's time");
        Err(format!("{field} is in the past: it is now {today} {time} ({zone}).").into())
    }

    fn now(&self) -> DateTime {
        self.zone.to_datetime(Timestamp::now())
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self(reason)
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self(format!("The reservations cannot be read: {error}."))
    }
}

/// A write can fail after it has taken effect, as when the database goes away during a commit.
fn unconfirmed(error: StoreError) -> Refusal {
    Refusal(format!(
        "The change was not confirmed: {error}. Try again later; with an idempotency_key, a booking is safe to retry."
    ))
}

fn read_cursor(cursor: &str) -> Result<(Date, TimeOfDay, String), String> {
    let read = || {
        let (date, rest) = cursor.split_once('/')?;
        let (start, id) = rest.split_once('/')?;
        Some((parse_date(date)?, TimeOfDay::parse(start)?, id.to_owned()))
    };
    read().ok_or_else(|| "cursor must be the next_cursor of an earlier page. Leave it out to start again.".into())
}

fn summary(reservation: &Reservation) -> String {
    let Booking { slot, reserved_by, title, .. } = &reservation.booking;
    format!("{} ({slot}, {:?} by {})", reservation.reservation_id, excerpt(title, 60), excerpt(reserved_by, 60))
}

fn named(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    match items.take(MOST_NAMED).collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => "none".into(),
        list if more > 0 => format!("{list} and {more} more"),
        list => list,
    }
}
