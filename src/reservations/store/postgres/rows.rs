//! Statements that read and write rooms and reservations, one at a time and in bulk.

use tokio_postgres::types::{Json, ToSql, Type};
use tokio_postgres::{Client, GenericClient, IsolationLevel, Row, Transaction};

use crate::reservations::domain::{Booking, Reservation, Room, Slot, TimeOfDay};
use crate::reservations::store::StoreError;
use crate::reservations::store::model::Stored;

/// What [`reservation`] reads. Times come as minutes, since the driver has no `24:00`.
const COLUMNS: &str = "reservation_id, room_id, date, extract(epoch FROM start_time)::int / 60,
                       extract(epoch FROM end_time)::int / 60, reserved_by, title";

pub type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// An instance that freezes while it holds a lock must not stop the others for good. The
/// isolation level is named because the database's default may be a stricter one.
pub async fn begin(client: &mut Client) -> Result<Transaction<'_>, StoreError> {
    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    transaction.batch_execute("SET LOCAL idle_in_transaction_session_timeout = '15s'").await?;
    Ok(transaction)
}

/// Runs a statement that yields one `bigint` that is not negative.
pub async fn number(client: &impl GenericClient, sql: &str, parameters: Parameters<'_>) -> Result<u64, StoreError> {
    Ok(client.query_typed_one(sql, parameters).await?.try_get::<_, i64>(0)?.unsigned_abs())
}

/// `clauses` is the SQL that follows the name of the table.
pub async fn reservations(
    client: &impl GenericClient,
    clauses: &str,
    parameters: Parameters<'_>,
) -> Result<Vec<Reservation>, StoreError> {
    let sql = format!("SELECT {COLUMNS} FROM mcp_lab.reservations {clauses}");
    client.query_typed(&sql, parameters).await?.iter().map(reservation).collect()
}

pub async fn delete_reservation(transaction: &Transaction<'_>, id: &str) -> Result<Option<Reservation>, StoreError> {
    let sql = format!("DELETE FROM mcp_lab.reservations WHERE reservation_id = $1 RETURNING {COLUMNS}");
    transaction.query_typed(&sql, &[(&id, Type::TEXT)]).await?.first().map(reservation).transpose()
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

pub async fn all_reservations(transaction: &Transaction<'_>) -> Result<Vec<Stored>, StoreError> {
    let order = "ORDER BY length(reservation_id), reservation_id";
    let sql = format!("SELECT {COLUMNS}, idempotency_key, extra FROM mcp_lab.reservations {order}");
    let stored = |row: &Row| {
        Ok(Stored { reservation: reservation(row)?, key: row.try_get(7)?, extra: row.try_get::<_, Json<_>>(8)?.0 })
    };
    transaction.query_typed(&sql, &[]).await?.iter().map(stored).collect()
}

pub async fn replace_reservations(transaction: &Transaction<'_>, all: &[Stored]) -> Result<(), StoreError> {
    transaction.batch_execute("DELETE FROM mcp_lab.reservations").await?;
    let sql = "INSERT INTO mcp_lab.reservations
                   (reservation_id, room_id, date, start_time, end_time, reserved_by, title, idempotency_key, extra)
               SELECT id, room, day, start_time::time, end_time::time, name, title, key, extra
               FROM unnest($1::text[], $2::text[], $3::date[], $4::text[], $5::text[], $6::text[], $7::text[],
                           $8::text[], $9::json[]) AS new (id, room, day, start_time, end_time, name, title, key, extra)";
    for chunk in all.chunks(5000) {
        let parameters: Parameters<'_> = &[
            (&column(chunk, |row| &row.reservation.reservation_id), Type::TEXT_ARRAY),
            (&column(chunk, |row| &row.reservation.booking.room_id), Type::TEXT_ARRAY),
            (&column(chunk, |row| row.reservation.booking.slot.date), Type::DATE_ARRAY),
            (&column(chunk, |row| row.reservation.booking.slot.start.to_string()), Type::TEXT_ARRAY),
            (&column(chunk, |row| row.reservation.booking.slot.end.to_string()), Type::TEXT_ARRAY),
            (&column(chunk, |row| &row.reservation.booking.reserved_by), Type::TEXT_ARRAY),
            (&column(chunk, |row| &row.reservation.booking.title), Type::TEXT_ARRAY),
            (&column(chunk, |row| &row.key), Type::TEXT_ARRAY),
            (&column(chunk, |row| Json(&row.extra)), Type::JSON_ARRAY),
        ];
        transaction.execute_typed(sql, parameters).await?;
    }
    Ok(transaction.batch_execute("ANALYZE mcp_lab.reservations").await?)
}

fn reservation(row: &Row) -> Result<Reservation, StoreError> {
    let time = |minutes: i32| TimeOfDay::from_minutes(minutes.try_into().ok()?);
    let (reservation_id, date): (String, _) = (row.try_get(0)?, row.try_get(2)?);
    let slot = time(row.try_get(3)?).zip(time(row.try_get(4)?)).and_then(|(start, end)| Slot::new(date, start, end));
    let slot = slot.ok_or_else(|| StoreError::Refused(format!("{reservation_id} has impossible times")))?;
    let booking = Booking { room_id: row.try_get(1)?, slot, reserved_by: row.try_get(5)?, title: row.try_get(6)? };
    Ok(Reservation { reservation_id, booking })
}

fn column<'a, T>(chunk: &'a [Stored], pick: impl Fn(&'a Stored) -> T) -> Vec<T> {
    chunk.iter().map(pick).collect()
}
