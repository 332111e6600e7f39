//! The server side of MCP: one handler for stdio and HTTP.
