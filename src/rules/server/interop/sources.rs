//! The code of the official TypeScript client, which many hosts are built on.

pub const TYPESCRIPT_CLIENT: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/client.ts";
pub const TYPESCRIPT_HTTP: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/streamableHttp.ts";
pub const TYPESCRIPT_STDIO: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/client/src/client/stdio.ts";
pub const TYPESCRIPT_REQUESTS: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/3924de99df834302d89f5997a1b64ca268282284/packages/core-internal/src/shared/protocol.ts";
