//! TLS, the HTTP client and the listener. Nothing here knows MCP.

pub mod client;
pub mod coding;
pub mod cookie_header;
pub mod direct;
pub mod listener;
pub mod tls;
pub mod url;
