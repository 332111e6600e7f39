//! The hosts' configurations, through the real binary. `src/config/tests` has each host's own rules.

mod listing;
mod search;
mod secrets;
#[cfg(unix)]
mod terminal;
mod tools;

use serde_json::{Value, json};

use crate::support::{BINARY, Lab};

#[cfg(unix)]
const SECRET: &str = "it's plain sesame";

/// Our own server, which makes the folder `data` when it starts.
fn server(data: &str) -> Value {
    json!({"command": BINARY, "args": ["serve"], "env": {"MCP_DATA_DIR": data}})
}

fn write_servers(lab: &Lab, file: &str, servers: Value) {
    lab.write(file, json!({"mcpServers": servers}).to_string());
}
