//! TLS, the HTTP client and the listener. Nothing here knows MCP.

pub mod client;
pub mod listener;
pub mod tls;
pub mod url;
