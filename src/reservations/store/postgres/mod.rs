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
use tokio_postgres::{Client, GenericClient, Transaction};

use super::{Attempt, Contents, Page, Query, StoreError};
use crate::reservations::domain::{Booking, Reservation, Room, TimeOfDay};
use rows::{Parameters, columns};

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
        let count = "SELECT count(*) FROM mcp_lab.reservations
                     WHERE date BETWEEN $1 AND $2 AND ($3::text IS NULL OR room_id = $3)";
        let page = concat!(
            "SELECT ",
            columns!(),
            " FROM mcp_lab.reservations
              WHERE date BETWEEN $1 AND $2 AND ($3::text IS NULL OR room_id = $3)
                AND (date, start_time, reservation_id) > ($4, $5::time, $6)
              ORDER BY date, start_time, reservation_id LIMIT $7"
        );
        self.within(CALL_TIME, async |client| {
            let count = client.query_typed_one(count, &parameters[..3]).await?;
            let page = client.query_typed(page, parameters).await?;
            let total = count.try_get::<_, i64>(0)?.try_into().unwrap_or_default();
            Ok(Page { reservations: page.iter().map(rows::reservation).collect::<Result<_, _>>()?, total })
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
        self.within(CALL_TIME, async |client| made_with(client, Some(key)).await).await
    }

    pub async fn cancel(&self, id: &str) -> Result<Option<Reservation>, StoreError> {
        let delete = concat!("DELETE FROM mcp_lab.reservations WHERE reservation_id = $1 RETURNING ", columns!());
        self.within(CALL_TIME, async |client| {
            let transaction = begin(client).await?;
            // Every writer takes the counter first, so none can deadlock with another.
            count_at_least(&transaction, 0).await?;
            let cancelled = rows::reservations(&transaction, delete, &[(&id, Type::TEXT)]).await?.pop();
            // A row that was inserted by hand may be ahead of the counter.
            count_at_least(&transaction, cancelled.as_ref().and_then(Reservation::number).unwrap_or(0)).await?;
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
            let isolation = tokio_postgres::IsolationLevel::RepeatableRead;
            let snapshot = client.build_transaction().isolation_level(isolation).read_only(true).start().await?;
            let counted: i64 =
                snapshot.query_typed_one("SELECT highest_id FROM mcp_lab.counter", &[]).await?.try_get(0)?;
            let (rooms, reservations) = (rows::rooms(&snapshot).await?, rows::all_reservations(&snapshot).await?);
            let numbers = reservations.iter().filter_map(|kept| kept.reservation.number());
            Ok(Contents { rooms, highest: numbers.fold(counted.unsigned_abs(), u64::max), reservations })
        })
        .await
    }

    pub async fn import(&self, contents: Contents, replace: bool) -> Result<(), StoreError> {
        contents.check_no_overlap()?;
        self.within(BULK_TIME, async |client| {
            let transaction = begin(client).await?;
            count_at_least(&transaction, contents.highest).await?;
            if !replace {
                let count: i64 =
                    transaction.query_typed_one("SELECT count(*) FROM mcp_lab.reservations", &[]).await?.try_get(0)?;
                contents
                    .check_nothing_is_lost(&rows::rooms(&transaction).await?, count.try_into().unwrap_or(usize::MAX))?;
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
            drop(lease.0.take());
        }
        done
    }
}

/// An instance that freezes while it holds a lock must not stop the others for good. The
/// isolation level is named because the database's default may be a stricter one.
async fn begin(client: &mut Client) -> Result<Transaction<'_>, StoreError> {
    let isolation = tokio_postgres::IsolationLevel::ReadCommitted;
    let transaction = client.build_transaction().isolation_level(isolation).start().await?;
    transaction.batch_execute("SET LOCAL idle_in_transaction_session_timeout = '15s'").await?;
    Ok(transaction)
}

async fn insert(transaction: &Transaction<'_>, booking: &Booking, key: Option<&str>) -> Result<Attempt, StoreError> {
    let count = "UPDATE mcp_lab.counter SET highest_id = highest_id + 1 RETURNING highest_id";
    let insert = "INSERT INTO mcp_lab.reservations
                      (reservation_id, room_id, date, start_time, end_time, reserved_by, title, idempotency_key)
                  VALUES ($1, $2, $3, $4::time, $5::time, $6, $7, $8) ON CONFLICT DO NOTHING";
    let Booking { room_id, slot, reserved_by, title } = booking;
    let (start, end) = (slot.start.to_string(), slot.end.to_string());
    loop {
        let number: i64 = transaction.query_typed_one(count, &[]).await?.try_get(0)?;
        let new = Reservation::numbered(number.unsigned_abs(), booking.clone());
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
        if let Some(earlier) = made_with(transaction, key).await? {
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
        let highest: i64 = transaction.query_typed_one(highest, &[]).await?.try_get(0)?;
        count_at_least(transaction, highest.unsigned_abs()).await?;
    }
}

/// Also locks the counter until the transaction ends.
async fn count_at_least(transaction: &Transaction<'_>, number: u64) -> Result<(), StoreError> {
    let raise = "UPDATE mcp_lab.counter SET highest_id = greatest(highest_id, $1)";
    transaction.execute_typed(raise, &[(&i64::try_from(number).unwrap_or(i64::MAX), Type::INT8)]).await?;
    Ok(())
}

async fn day(client: &impl GenericClient, date: Date, room_id: Option<&str>) -> Result<Vec<Reservation>, StoreError> {
    macro_rules! on_the_day {
        ($more:literal) => {
            concat!("SELECT ", columns!(), " FROM mcp_lab.reservations WHERE date = $1 ", $more, " ORDER BY start_time")
        };
    }
    match room_id {
        Some(room_id) => {
            rows::reservations(client, on_the_day!("AND room_id = $2"), &[(&date, Type::DATE), (&room_id, Type::TEXT)])
                .await
        }
        None => rows::reservations(client, on_the_day!(""), &[(&date, Type::DATE)]).await,
    }
}

async fn made_with(client: &impl GenericClient, key: Option<&str>) -> Result<Option<Reservation>, StoreError> {
    let sql = concat!("SELECT ", columns!(), " FROM mcp_lab.reservations WHERE idempotency_key = $1");
    Ok(if key.is_some() { rows::reservations(client, sql, &[(&key, Type::TEXT)]).await?.pop() } else { None })
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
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
