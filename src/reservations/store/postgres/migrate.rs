//! Brings a database's tables up to this release.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::rows;
use crate::reservations::domain::Room;
use crate::reservations::store::StoreError;

/// Each runs once, in order. One that has been released is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("001_reservations.sql")];

/// The advisory lock that makes instances which start together take turns: "mcp-lab" in ASCII.
const LOCK: i64 = 0x6d_63_70_2d_6c_61_62;

pub async fn run(client: &mut Client, first_rooms: &[Room]) -> Result<(), StoreError> {
    let transaction = rows::begin(client).await?;
    transaction.query_typed("SELECT pg_advisory_xact_lock($1)", &[(&LOCK, Type::INT8)]).await?;
    // Looking first lets a role that may not create anything use tables that are already there.
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'mcp_lab' AND tablename = 'migrations'";
    if transaction.query_typed_opt(exists, &[]).await?.is_none() {
        let create = "CREATE SCHEMA IF NOT EXISTS mcp_lab;
                      CREATE TABLE mcp_lab.migrations (
                          version bigint PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())";
        transaction.batch_execute(create).await?;
    }
    let applied = rows::number(&transaction, "SELECT coalesce(max(version), 0) FROM mcp_lab.migrations", &[]).await?;
    if applied > MIGRATIONS.len() as u64 {
        return Err(StoreError::Refused(format!("its tables are at version {applied}, which needs a newer mcp-lab")));
    }
    for (version, migration) in (1_i64..).zip(MIGRATIONS).skip(applied as usize) {
        transaction.batch_execute(migration).await?;
        let record = "INSERT INTO mcp_lab.migrations (version) VALUES ($1)";
        transaction.execute_typed(record, &[(&version, Type::INT8)]).await?;
    }
    if applied == 0 {
        rows::replace_rooms(&transaction, first_rooms).await?;
    }
    Ok(transaction.commit().await?)
}
