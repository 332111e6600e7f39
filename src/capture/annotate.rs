//! Writes a capture again, with a comment on each MCP frame.
