//! The store in PostgreSQL. Nothing is kept in memory, and the database itself forbids overlaps.
//!
//! A pooler such as PgBouncer may give each transaction another session. So nothing is left in one: no
//! statement is prepared under a name, and locks and settings end with their transaction.

mod connect;
mod migrate;
mod rows;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Object, Pool, PoolError};
use jiff::civil::{Date, date};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient, IsolationLevel, Transaction};

use super::{Attempt, Contents, Page, Query, StoreError};
use crate::reservations::domain::{Booking, Reservation, Room, TimeOfDay};
use rows::{Parameters, begin};

const CALL_TIME: Duration = Duration::from_secs(10);
/// The server waits this long for a first check before it serves.
const CHECK_TIME: Duration = Duration::from_secs(4);
const BULK_TIME: Duration = Duration::from_secs(3600);

pub struct Postgres {
    pool: Pool,
    first_rooms: Vec<Room>,
    migrated: OnceCell<()>,
}

/// A connection that goes back to the pool only if its work came to an end. One that was
/// given up on may be dead, or in the middle of a transaction.
struct Lease(Option<Object>);

impl Postgres {
    pub fn new(url: &str, first_rooms: Vec<Room>) -> Result<Self, StoreError> {
        Ok(Self { pool: connect::pool(url)?, first_rooms, migrated: OnceCell::new() })
    }

    pub async fn rooms(&self) -> Result<Arc<[Room]>, StoreError> {
        self.within(CALL_TIME, async |client| Ok(rows::rooms(client).await?.into())).await
    }

    pub async fn day(&self, date: Date, room_id: Option<&str>) -> Result<Vec<Reservation>, StoreError> {
        self.within(CALL_TIME, async |client| day(client, date, room_id).await).await
    }

    pub async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        let (first, last) = query.date.map_or((date(1, 1, 1), Date::MAX), |date| (date, date));
        let (after_date, after_start, after_id) =
            query.after.clone().unwrap_or((first, TimeOfDay::MIDNIGHT, String::new()));
        let limit = i64::try_from(query.limit).unwrap_or(i64::MAX);
        let parameters: Parameters<'_> = &[
            (&first, Type::DATE),
            (&last, Type::DATE),
            (&query.room_id, Type::TEXT),
            (&after_date, Type::DATE),
            (&after_start.to_string(), Type::TEXT),
            (&after_id, Type::TEXT),
            (&limit, Type::INT8),
        ];
        let filter = "WHERE date BETWEEN $1 AND $2 AND ($3::text IS NULL OR room_id = $3)";
        let count = format!("SELECT count(*) FROM mcp_lab.reservations {filter}");
        let page = format!(
            "{filter} AND (date, start_time, reservation_id) > ($4, $5::time, $6)
             ORDER BY date, start_time, reservation_id LIMIT $7"
        );
        self.within(CALL_TIME, async |client| {
            let total = rows::number(client, &count, &parameters[..3]).await? as usize;
            Ok(Page { reservations: rows::reservations(client, &page, parameters).await?, total })
        })
        .await
    }

    pub async fn create(&self, booking: Booking, key: Option<&str>) -> Result<Attempt, StoreError> {
        self.within(CALL_TIME, async |client| {
            let transaction = begin(client).await?;
            let attempt = insert(&transaction, &booking, key).await?;
            match attempt {
                Attempt::Granted(_) => transaction.commit().await?,
                _ => transaction.rollback().await?,
            }
            Ok(attempt)
        })
        .await
    }

    pub async fn made_with(&self, key: &str) -> Result<Option<Reservation>, StoreError> {
        self.within(CALL_TIME, async |client| made_with(client, key).await).await
    }

    pub async fn cancel(&self, id: &str) -> Result<Option<Reservation>, StoreError> {
        self.within(CALL_TIME, async |client| {
            let transaction = begin(client).await?;
            // Every writer takes the counter first, so none can deadlock with another.
            raise_counter(&transaction, 0).await?;
            let cancelled = rows::delete_reservation(&transaction, id).await?;
            // A row that was inserted by hand may be ahead of the counter.
            raise_counter(&transaction, cancelled.as_ref().and_then(Reservation::number).unwrap_or(0)).await?;
            transaction.commit().await?;
            Ok(cancelled)
        })
        .await
    }

    pub async fn check(&self) -> Result<(), StoreError> {
        self.within(CHECK_TIME, async |client| Ok(client.batch_execute("SELECT FROM mcp_lab.counter").await?)).await
    }

    pub async fn export(&self) -> Result<Contents, StoreError> {
        self.within(BULK_TIME, async |client| {
            let isolation = IsolationLevel::RepeatableRead;
            let snapshot = client.build_transaction().isolation_level(isolation).read_only(true).start().await?;
            let counted = rows::number(&snapshot, "SELECT highest_id FROM mcp_lab.counter", &[]).await?;
            let (rooms, reservations) = (rows::rooms(&snapshot).await?, rows::all_reservations(&snapshot).await?);
            let numbers = reservations.iter().filter_map(|kept| kept.reservation.number());
            Ok(Contents { rooms, highest: numbers.fold(counted, u64::max), reservations })
        })
        .await
    }

    pub async fn import(&self, contents: Contents, replace: bool) -> Result<(), StoreError> {
        contents.check_no_overlap()?;
        self.within(BULK_TIME, async |client| {
            let transaction = begin(client).await?;
            raise_counter(&transaction, contents.highest).await?;
            if !replace {
                let count = rows::number(&transaction, "SELECT count(*) FROM mcp_lab.reservations", &[]).await?;
                contents.check_nothing_is_lost(&rows::rooms(&transaction).await?, count as usize)?;
            }
            rows::replace_rooms(&transaction, &contents.rooms).await?;
            rows::replace_reservations(&transaction, &contents.reservations).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }

    pub async fn set_rooms(&self, rooms: Vec<Room>) -> Result<(), StoreError> {
        self.within(CALL_TIME, async |client| {
            let transaction = begin(client).await?;
            rows::replace_rooms(&transaction, &rooms).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Runs `work` on a connection to a migrated database. The time covers the wait for one.
    async fn within<T>(
        &self,
        time: Duration,
        work: impl AsyncFnOnce(&mut Client) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let began = Instant::now();
        let late = |time: Duration| StoreError::Unavailable(format!("it did not answer within {} s", time.as_secs()));
        let wait = time.min(CALL_TIME);
        let mut lease = Lease(None);
        let client = lease.0.insert(timeout_at(began + wait, self.pool.get()).await.map_err(|_| late(wait))??);
        let done = timeout_at(began + time, async {
            self.migrated.get_or_try_init(|| migrate::run(client, &self.first_rooms)).await?;
            work(client).await
        });
        let done = done.await.map_err(|_| late(time))?;
        if !matches!(done, Err(StoreError::Unavailable(_))) {
            // Dropped on its own, the connection returns to the pool.
            lease.0 = None;
        }
        done
    }
}

async fn insert(transaction: &Transaction<'_>, booking: &Booking, key: Option<&str>) -> Result<Attempt, StoreError> {
    let count = "UPDATE mcp_lab.counter SET highest_id = highest_id + 1 RETURNING highest_id";
    let insert = "INSERT INTO mcp_lab.reservations
                      (reservation_id, room_id, date, start_time, end_time, reserved_by, title, idempotency_key)
                  VALUES ($1, $2, $3, $4::time, $5::time, $6, $7, $8) ON CONFLICT DO NOTHING";
    let Booking { room_id, slot, reserved_by, title } = booking;
    let (start, end) = (slot.start.to_string(), slot.end.to_string());
    loop {
        let new = Reservation::numbered(rows::number(transaction, count, &[]).await?, booking.clone());
        let row: Parameters<'_> = &[
            (&new.reservation_id, Type::TEXT),
            (room_id, Type::TEXT),
            (&slot.date, Type::DATE),
            (&start, Type::TEXT),
            (&end, Type::TEXT),
            (reserved_by, Type::TEXT),
            (title, Type::TEXT),
            (&key, Type::TEXT),
        ];
        if transaction.execute_typed(insert, row).await? == 1 {
            return Ok(Attempt::Granted(new));
        }
        if let Some(key) = key
            && let Some(earlier) = made_with(transaction, key).await?
        {
            return Ok(Attempt::KeyUsed(earlier));
        }
        let mut in_the_way = day(transaction, slot.date, Some(room_id)).await?;
        in_the_way.retain(|other| other.booking.slot.overlaps(slot));
        if !in_the_way.is_empty() {
            return Ok(Attempt::Taken(in_the_way));
        }
        // So it is the id that is taken, by rows that were inserted by hand.
        let highest = "SELECT coalesce(max(substring(reservation_id FROM '^RES-([0-9]{1,18})$')::bigint), 0)
                       FROM mcp_lab.reservations";
        raise_counter(transaction, rows::number(transaction, highest, &[]).await?).await?;
    }
}

/// Also locks the counter until the transaction ends.
async fn raise_counter(transaction: &Transaction<'_>, number: u64) -> Result<(), StoreError> {
    let raise = "UPDATE mcp_lab.counter SET highest_id = greatest(highest_id, $1)";
    transaction.execute_typed(raise, &[(&i64::try_from(number).unwrap_or(i64::MAX), Type::INT8)]).await?;
    Ok(())
}

async fn day(client: &impl GenericClient, date: Date, room_id: Option<&str>) -> Result<Vec<Reservation>, StoreError> {
    let Some(room_id) = room_id else {
        return rows::reservations(client, "WHERE date = $1 ORDER BY start_time", &[(&date, Type::DATE)]).await;
    };
    let in_room = "WHERE date = $1 AND room_id = $2 ORDER BY start_time";
    rows::reservations(client, in_room, &[(&date, Type::DATE), (&room_id, Type::TEXT)]).await
}

async fn made_with(client: &impl GenericClient, key: &str) -> Result<Option<Reservation>, StoreError> {
    Ok(rows::reservations(client, "WHERE idempotency_key = $1", &[(&key, Type::TEXT)]).await?.pop())
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(connection) = self.0.take() {
            // Taken out of the pool, it closes.
            drop(Object::take(connection));
        }
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        // Classes 08 and 57 are broken connections and shutdowns.
        let is_refusal =
            error.code().is_some_and(|state| !["08", "57"].iter().any(|class| state.code().starts_with(class)));
        if is_refusal { Self::Refused(connect::describe(&error)) } else { Self::Unavailable(connect::describe(&error)) }
    }
}

impl From<PoolError> for StoreError {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => error.into(),
            other => Self::Unavailable(other.to_string()),
        }
    }
}
