//! `mcp-lab data`.

use anyhow::{Context as _, bail, ensure};

use super::{Context, Signals, Status, output};
use crate::reservations::{Store, StoreError};
use crate::sys::text::counted;

pub const SIGNALS: Signals = Signals::EndCommand;

/// Copy the reservations between JSON files and PostgreSQL
///
/// The files are those in MCP_DATA_DIR and the database is the one in DATABASE_URL. Ids, idempotency keys and
/// members added by hand are kept. The source stays as it is. Stop the servers that use it first, or bookings made
/// during the copy stay behind.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Which way to copy
    #[arg(value_enum)]
    direction: Direction,

    /// Discard the reservations and rooms that the destination already holds
    #[arg(long)]
    replace: bool,

    /// Replace the destination's rooms, and leave its reservations alone
    #[arg(long, conflicts_with = "replace")]
    rooms_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Direction {
    /// From the files to the database
    ToPostgres,
    /// From the database to the files
    ToFiles,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab data to-postgres                 move to PostgreSQL
  mcp-lab data to-files --replace          make the files a copy of the database
  mcp-lab data to-postgres --rooms-only    after editing rooms.json";

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let environment = context.environment()?;
    let url = environment.get("DATABASE_URL");
    let url = url.context("DATABASE_URL is not set; set it to postgres://USER:PASSWORD@HOST/DATABASE")?;
    let folder = environment.data_folder();
    let shown = folder.display().to_string();
    // Opening a mistyped folder would fill it with sample rooms, and those would be copied.
    ensure!(
        args.direction == Direction::ToFiles || folder.join("rooms.json").exists(),
        "{shown} has no rooms.json; set MCP_DATA_DIR to the folder that holds the data"
    );
    let (database, files) = (Store::postgres(url, &folder)?, Store::files(&folder).await?);
    let (source, destination, route) = match args.direction {
        Direction::ToPostgres => (files, database, format!("from {shown} to PostgreSQL")),
        Direction::ToFiles => (database, files, format!("from PostgreSQL to {shown}")),
    };
    let copied = if args.rooms_only {
        let rooms = source.rooms().await?;
        destination.set_rooms(rooms.to_vec()).await?;
        counted(rooms.len(), "room")
    } else {
        let contents = source.export().await?;
        let copied = [counted(contents.rooms.len(), "room"), counted(contents.reservations.len(), "reservation")];
        match destination.import(contents, args.replace).await {
            Err(error @ StoreError::NotEmpty(_)) => bail!("{error}; pass --replace to discard that"),
            imported => imported?,
        }
        copied.join(" and ")
    };
    output::print(&format!("Copied {copied} {route}.\n"))?;
    Ok(Status::Fine)
}
