//! Settings from the environment, from `.env` and from an `mcpServers` file.

mod dotenv;
mod environment;
mod project;
mod servers;

pub use environment::{CREDENTIALS, Environment};
pub use project::project_of;
pub use servers::{Launch, ServerEntry, parse_servers};
