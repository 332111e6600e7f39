//! Which rooms are free, and when.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::arguments::{self, Arguments};
use super::definitions::USUAL_PER_PAGE;
use super::refusal::{Refusal, Result};
use crate::reservations::domain::{Room, Slot, TimeOfDay, schedule};
use crate::reservations::store::Store;
use crate::sys::text::short_list;

const MOST_OFFERS: usize = 3;
/// How many days are searched for an offer, the wanted one included.
const DAYS_SEARCHED: usize = 8;

pub struct Calendar {
    pub store: Store,
    /// Decides what lies in the past.
    pub zone: TimeZone,
}

impl Calendar {
    pub async fn check_availability(&self, arguments: &Arguments<'_>) -> Result<Value> {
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

    pub async fn find_available_rooms(&self, arguments: &Arguments<'_>) -> Result<Value> {
        let (window, minutes) = self.wanted_time(arguments)?;
        let people = u32::from(arguments.count("min_capacity", u16::MAX)?.unwrap_or(0));
        let features = arguments.texts("features")?;

        let rooms = self.store.rooms().await?;
        let suits = |room: &&Room| room.capacity >= people && features.iter().all(|wanted| room.has_feature(wanted));
        let mut suitable: Vec<_> = rooms.iter().filter(suits).collect();
        suitable.sort_by_key(|room| room.capacity);
        let day = self.store.day(window.date, None).await?;
        let taken = day.into_iter().map(|other| (other.booking.room_id, other.booking.slot)).into_group_map();

        let mut found = Vec::new();
        for room in &suitable {
            let mut free = schedule::gaps(window, taken.get(&room.room_id).into_iter().flatten().copied());
            free.retain(|gap| gap.minutes() >= minutes);
            if !free.is_empty() {
                let mut entry = json!(room);
                entry["free_slots"] = json!(free);
                found.push(entry);
            }
        }
        let shown = &found[..found.len().min(USUAL_PER_PAGE.into())];
        let mut answer = json!({"date": window.date, "rooms": shown});
        if suitable.is_empty() {
            answer["note"] = what_rooms_offer(&rooms).into();
        } else if found.is_empty() {
            let wanted = Slot { end: window.start.plus(minutes).unwrap_or(window.end), ..window };
            answer["note"] = self.offer_other_times(&suitable, wanted).await?.into();
        } else if shown.len() < found.len() {
            answer["note"] = format!("These are the {} smallest of {} free rooms.", shown.len(), found.len()).into();
        }
        Ok(answer)
    }

    /// Slots as long as `wanted` on its day, or else on the first day after it that has any.
    pub async fn nearest_free(&self, room_id: &str, wanted: Slot) -> Result<Vec<Slot>> {
        for date in std::iter::successors(Some(wanted.date), |date| date.tomorrow().ok()).take(DAYS_SEARCHED) {
            let Some(day) = Slot::new(date, self.earliest_on(date), TimeOfDay::END_OF_DAY) else { continue };
            let taken = self.store.day(date, Some(room_id)).await?.into_iter().map(|other| other.booking.slot);
            let mut offers = schedule::nearest(wanted, &schedule::gaps(day, taken));
            if !offers.is_empty() {
                offers.truncate(MOST_OFFERS);
                return Ok(offers);
            }
        }
        Ok(Vec::new())
    }

    pub async fn check_room(&self, room_id: &str) -> Result<()> {
        let rooms = self.store.rooms().await?;
        if rooms.iter().any(|room| room.room_id == room_id) {
            return Ok(());
        }
        let known = short_list(rooms.iter().map(|room| format!("{} ({})", room.room_id, room.name)));
        Err(Refusal(format!("There is no room with room_id {room_id:?}. The rooms are: {known}.")))
    }

    pub fn check_not_past(&self, date: Date, start: TimeOfDay) -> Result<()> {
        let now = self.zone.to_datetime(Timestamp::now());
        let (today, time) = (now.date(), TimeOfDay::from(now.time()));
        if (date, start) >= (today, time) {
            return Ok(());
        }
        let field = if date < today { format!("date {date}") } else { format!("start_time {start} on {date}") };
        let zone = self.zone.iana_name().unwrap_or("the server's time");
        Err(Refusal(format!("{field} is in the past: it is now {today} {time} ({zone}).")))
    }

    /// Where to look, and how many free minutes in a row are needed there.
    fn wanted_time(&self, arguments: &Arguments<'_>) -> Result<(Slot, u16)> {
        let date = arguments.required("date", Arguments::date)?;
        let (start, end) = (arguments.time("start_time")?, arguments.time("end_time")?);
        let duration = arguments.count("duration_minutes", TimeOfDay::END_OF_DAY.minutes())?;
        let (until, is_fixed) = match (start, end, duration) {
            (Some(start), None, Some(minutes)) => {
                let too_long =
                    format!("duration_minutes ({minutes}) from {start} runs past 24:00, the end of the day.");
                (start.plus(minutes).ok_or(Refusal(too_long))?, true)
            }
            (Some(_), Some(end), None) => (end, true),
            _ => (end.unwrap_or(TimeOfDay::END_OF_DAY), false),
        };
        let mut window = arguments::slot(date, start.unwrap_or(TimeOfDay::MIDNIGHT), until)?;
        let minutes = duration.unwrap_or(if is_fixed { window.minutes() } else { 1 });
        if minutes > window.minutes() {
            return Err(Refusal(format!("duration_minutes ({minutes}) does not fit in {window}.")));
        }
        // If a window has begun, the rest of it is searched. A fixed time that has begun is refused.
        let rest = Slot::new(date, window.start.max(self.earliest_on(date)), window.end);
        if let Some(rest) = rest.filter(|_| !is_fixed) {
            window = rest;
        } else {
            self.check_not_past(date, window.start)?;
        }
        Ok((window, minutes))
    }

    async fn offer_other_times(&self, rooms: &[&Room], wanted: Slot) -> Result<String> {
        let mut offers = Vec::new();
        for room in rooms.iter().take(MOST_OFFERS) {
            let free = self.nearest_free(&room.room_id, wanted).await?;
            offers.extend(free.iter().map(|slot| format!("{} {slot}", room.room_id)));
        }
        Ok(format!("No suitable room is free then. Nearest free slots: {}.", short_list(offers.iter())))
    }

    /// The first time on a day that is not in the past.
    fn earliest_on(&self, date: Date) -> TimeOfDay {
        let now = self.zone.to_datetime(Timestamp::now());
        match date.cmp(&now.date()) {
            std::cmp::Ordering::Less => TimeOfDay::END_OF_DAY,
            std::cmp::Ordering::Equal => now.time().into(),
            std::cmp::Ordering::Greater => TimeOfDay::MIDNIGHT,
        }
    }
}

fn what_rooms_offer(rooms: &[Room]) -> String {
    let features: BTreeSet<_> = rooms.iter().flat_map(|room| &room.features).map(String::as_str).collect();
    format!(
        "No room has that capacity and those features. The largest holds {}, and the features that exist are: {}.",
        rooms.iter().map(|room| room.capacity).max().unwrap_or(0),
        features.into_iter().take(USUAL_PER_PAGE.into()).join(", "),
    )
}
