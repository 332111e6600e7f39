//! Rooms and reservations as rows, one at a time and in bulk.

use serde_json::{Map, Value};
use tokio_postgres::types::{Json, ToSql, Type};
use tokio_postgres::{GenericClient, Row, Transaction};

use crate::reservations::domain::{Booking, Reservation, Room, Slot, TimeOfDay};
use crate::reservations::store::{Kept, StoreError};

/// What [`reservation`] reads. Times come as minutes, since the driver has no `24:00`.
macro_rules! columns {
    () => {
        "reservation_id, room_id, date, extract(epoch FROM start_time)::int / 60,
         extract(epoch FROM end_time)::int / 60, reserved_by, title"
    };
}
pub(super) use columns;

pub type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// Runs a statement that yields [`columns`].
pub async fn reservations(
    client: &impl GenericClient,
    sql: &'static str,
    parameters: Parameters<'_>,
) -> Result<Vec<Reservation>, StoreError> {
    client.query_typed(sql, parameters).await?.iter().map(reservation).collect()
}

pub fn reservation(row: &Row) -> Result<Reservation, StoreError> {
    let time = |minutes: i32| TimeOfDay::from_minutes(minutes.try_into().ok()?);
    let (reservation_id, date): (String, _) = (row.try_get(0)?, row.try_get(2)?);
    let slot = time(row.try_get(3)?).zip(time(row.try_get(4)?)).and_then(|(start, end)| Slot::new(date, start, end));
    let slot = slot.ok_or_else(|| StoreError::Refused(format!("{reservation_id} has impossible times")))?;
    let booking = Booking { room_id: row.try_get(1)?, slot, reserved_by: row.try_get(5)?, title: row.try_get(6)? };
    Ok(Reservation { reservation_id, booking })
}

pub async fn rooms(client: &impl GenericClient) -> Result<Vec<Room>, StoreError> {
    let sql = "SELECT room_id, name, capacity, location, features, extra FROM mcp_lab.rooms ORDER BY position, room_id";
    let room = |row: &Row| {
        Ok(Room {
            room_id: row.try_get(0)?,
            name: row.try_get(1)?,
            capacity: row.try_get::<_, i64>(2)?.try_into().unwrap_or(u32::MAX),
            location: row.try_get(3)?,
            features: row.try_get(4)?,
            extra: row.try_get::<_, Json<_>>(5)?.0,
        })
    };
    client.query_typed(sql, &[]).await?.iter().map(room).collect()
}

pub async fn replace_rooms(transaction: &Transaction<'_>, rooms: &[Room]) -> Result<(), StoreError> {
    transaction.batch_execute("LOCK mcp_lab.rooms IN EXCLUSIVE MODE; DELETE FROM mcp_lab.rooms").await?;
    let sql = "INSERT INTO mcp_lab.rooms (room_id, name, capacity, location, features, extra)
               VALUES ($1, $2, $3, $4, $5, $6)";
    for Room { room_id, name, capacity, location, features, extra } in rooms {
        let row: Parameters<'_> = &[
            (room_id, Type::TEXT),
            (name, Type::TEXT),
            (&i64::from(*capacity), Type::INT8),
            (location, Type::TEXT),
            (features, Type::TEXT_ARRAY),
            (&Json(extra), Type::JSON),
        ];
        transaction.execute_typed(sql, row).await?;
    }
    Ok(())
}

pub async fn all_reservations(transaction: &Transaction<'_>) -> Result<Vec<Kept>, StoreError> {
    let sql = concat!(
        "SELECT ",
        columns!(),
        ", idempotency_key, extra FROM mcp_lab.reservations ORDER BY length(reservation_id), reservation_id"
    );
    let keep = |row: &Row| {
        let Json::<Map<String, Value>>(extra) = row.try_get(8)?;
        Ok(Kept { reservation: reservation(row)?, key: row.try_get(7)?, extra })
    };
    transaction.query_typed(sql, &[]).await?.iter().map(keep).collect()
}

pub async fn replace_reservations(transaction: &Transaction<'_>, all: &[Kept]) -> Result<(), StoreError> {
    transaction.batch_execute("DELETE FROM mcp_lab.reservations").await?;
    let sql = "INSERT INTO mcp_lab.reservations
                   (reservation_id, room_id, date, start_time, end_time, reserved_by, title, idempotency_key, extra)
               SELECT id, room, day, start_time::time, end_time::time, name, title, key, extra
               FROM unnest($1::text[], $2::text[], $3::date[], $4::text[], $5::text[], $6::text[], $7::text[],
                           $8::text[], $9::json[]) AS new (id, room, day, start_time, end_time, name, title, key, extra)";
    for chunk in all.chunks(5000) {
        fn column<'a, T>(chunk: &'a [Kept], pick: impl Fn(&'a Kept) -> T) -> Vec<T> {
            chunk.iter().map(pick).collect()
        }
        let parameters: Parameters<'_> = &[
            (&column(chunk, |kept| &kept.reservation.reservation_id), Type::TEXT_ARRAY),
            (&column(chunk, |kept| &kept.reservation.booking.room_id), Type::TEXT_ARRAY),
            (&column(chunk, |kept| kept.reservation.booking.slot.date), Type::DATE_ARRAY),
            (&column(chunk, |kept| kept.reservation.booking.slot.start.to_string()), Type::TEXT_ARRAY),
            (&column(chunk, |kept| kept.reservation.booking.slot.end.to_string()), Type::TEXT_ARRAY),
            (&column(chunk, |kept| &kept.reservation.booking.reserved_by), Type::TEXT_ARRAY),
            (&column(chunk, |kept| &kept.reservation.booking.title), Type::TEXT_ARRAY),
            (&column(chunk, |kept| &kept.key), Type::TEXT_ARRAY),
            (&column(chunk, |kept| Json(&kept.extra)), Type::JSON_ARRAY),
        ];
        transaction.execute_typed(sql, parameters).await?;
    }
    Ok(transaction.batch_execute("ANALYZE mcp_lab.reservations").await?)
}
