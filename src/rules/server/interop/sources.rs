//! The code of the official clients that several rules cite.

pub const TYPESCRIPT_CLIENT: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/client.ts";
pub const TYPESCRIPT_HTTP: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/streamableHttp.ts";
pub const TYPESCRIPT_STDIO: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/stdio.ts";
pub const TYPESCRIPT_REQUESTS: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/core-internal/src/shared/protocol.ts";
pub const GO_HTTP: &str =
    "https://github.com/modelcontextprotocol/go-sdk/blob/3d6450fccf564e7c92a54d4274c35635a8c39821/mcp/streamable.go";
