//! The MCP tools.

mod arguments;
mod calendar;
mod definitions;
mod refusal;

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::domain::{Booking, Reservation, Room, Slot, TimeOfDay, parse_date};
use super::store::{Attempt, Query, Store};
use crate::server::{ToolOutput, Tools};
use crate::sys::lock;
use crate::sys::text::{excerpt, short_list};
use arguments::Arguments;
use calendar::Calendar;
use definitions::{MOST_PER_PAGE, USUAL_PER_PAGE};
use refusal::{Refusal, Result};

pub struct Reservations {
    calendar: Calendar,
    definitions: Vec<Value>,
    /// The answer of `list_rooms`, and the rooms that it was made from.
    listed: Mutex<Option<(Arc<[Room]>, ToolOutput)>>,
}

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
        let arguments = Arguments::new(arguments, &definition["inputSchema"]).map_err(|Refusal(reason)| reason)?;
        let output = match name {
            "list_rooms" => self.list_rooms().await,
            // Boxed, so that the call which is answered from memory stays small.
            _ => Box::pin(self.call_with_store(name, &arguments)).await.map(ToolOutput::from),
        };
        output.map_err(|Refusal(reason)| reason)
    }

    async fn health(&self) -> Result<(), String> {
        self.calendar.store.check().await.map_err(|_| match self.calendar.store {
            Store::Files(_) => "a data file cannot be read".into(),
            Store::Postgres(_) => "the database is unavailable".into(),
        })
    }
}

impl Reservations {
    /// `zone` decides what lies in the past.
    pub fn new(store: Store, zone: TimeZone) -> Self {
        Self { calendar: Calendar { store, zone }, definitions: definitions::all(), listed: Mutex::default() }
    }

    async fn call_with_store(&self, name: &str, arguments: &Arguments<'_>) -> Result<Value> {
        match name {
            "check_availability" => self.calendar.check_availability(arguments).await,
            "create_reservation" => self.create_reservation(arguments).await,
            "cancel_reservation" => self.cancel_reservation(arguments).await,
            "list_reservations" => self.list_reservations(arguments).await,
            "find_available_rooms" => self.calendar.find_available_rooms(arguments).await,
            _ => Err(Refusal(format!("There is no tool {name}."))),
        }
    }

    async fn list_rooms(&self) -> Result<ToolOutput> {
        let rooms = self.calendar.store.rooms().await?;
        let mut listed = lock(&self.listed);
        if let Some((known, output)) = &*listed
            && Arc::ptr_eq(known, &rooms)
        {
            return Ok(output.clone());
        }
        let output = ToolOutput::from(json!({"rooms": rooms}));
        *listed = Some((rooms, output.clone()));
        Ok(output)
    }

    async fn create_reservation(&self, arguments: &Arguments<'_>) -> Result<Value> {
        let text = |name| arguments.required(name, Arguments::text).map(str::to_owned);
        let (room_id, slot) = (text("room_id")?, arguments.slot()?);
        let booking = Booking { room_id, slot, reserved_by: text("reserved_by")?, title: text("title")? };
        let key = arguments.text("idempotency_key")?;
        let calendar = &self.calendar;
        let allowed = calendar.check_room(&booking.room_id).await.and(calendar.check_not_past(slot.date, slot.start));
        let attempt = match (allowed, key) {
            (Ok(()), _) => calendar.store.create(booking.clone(), key).await.map_err(Refusal::unconfirmed)?,
            // The meeting may have begun, or its room been retired, since the first try.
            (Err(refusal), Some(key)) => Attempt::KeyUsed(calendar.store.made_with(key).await?.ok_or(refusal)?),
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

    async fn cancel_reservation(&self, arguments: &Arguments<'_>) -> Result<Value> {
        let id = arguments.required("reservation_id", Arguments::text)?;
        match self.calendar.store.cancel(id).await.map_err(Refusal::unconfirmed)? {
            Some(cancelled) => Ok(json!(cancelled)),
            None => Err(Refusal(format!(
                "There is no reservation with reservation_id {id:?}; it may have been cancelled already. \
                 Ids look like RES-NNNN, and list_reservations shows them."
            ))),
        }
    }

    async fn list_reservations(&self, arguments: &Arguments<'_>) -> Result<Value> {
        let limit = usize::from(arguments.count("limit", MOST_PER_PAGE)?.unwrap_or(USUAL_PER_PAGE));
        let query = Query {
            date: arguments.date("date")?,
            room_id: arguments.text("room_id")?.map(str::to_owned),
            after: arguments.text("cursor")?.map(read_cursor).transpose()?,
            // One more shows whether another page follows.
            limit: limit + 1,
        };
        let mut page = self.calendar.store.list(&query).await?;
        // The reservations of a retired room can still be listed.
        if let Some(room_id) = query.room_id.filter(|_| page.total == 0) {
            self.calendar.check_room(&room_id).await?;
        }
        let has_more = page.reservations.len() > limit;
        page.reservations.truncate(limit);
        let mut answer = json!({"reservations": page.reservations, "total": page.total});
        if let Some((date, start, id)) = page.reservations.last().filter(|_| has_more).map(Reservation::position) {
            answer["next_cursor"] = format!("{date}/{start}/{id}").into();
            let advice = "Pass next_cursor as cursor for more, or filter by date or room_id.";
            answer["note"] = format!("This page has {limit} of {} reservations. {advice}", page.total).into();
        }
        Ok(answer)
    }

    async fn explain_conflict(&self, room_id: &str, slot: Slot, in_the_way: &[Reservation]) -> Refusal {
        let free = match self.calendar.nearest_free(room_id, slot).await {
            Ok(free) if !free.is_empty() => format!("Nearest free slots: {}. ", short_list(free.iter())),
            _ => String::new(),
        };
        Refusal(format!(
            "{room_id} is not free on {slot}: it overlaps {}. {free}find_available_rooms shows other rooms.",
            short_list(in_the_way.iter().map(summary))
        ))
    }
}

fn read_cursor(cursor: &str) -> Result<(Date, TimeOfDay, String)> {
    if let Some((date, start, id)) = cursor.splitn(3, '/').collect_tuple()
        && let (Some(date), Some(start)) = (parse_date(date), TimeOfDay::parse(start))
    {
        return Ok((date, start, id.to_owned()));
    }
    Err(Refusal("cursor must be the next_cursor of an earlier page. Leave it out to start again.".into()))
}

fn summary(reservation: &Reservation) -> String {
    let Booking { slot, reserved_by, title, .. } = &reservation.booking;
    format!("{} ({slot}, {:?} by {})", reservation.reservation_id, excerpt(title, 60), excerpt(reserved_by, 60))
}
