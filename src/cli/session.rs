//! The part of `mcp-lab conform` that runs scripted sessions.
