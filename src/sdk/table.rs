//! The SDKs that we know, and their marks. `scripts/interop sdk_peers` checks each against a minimal server.

use std::fmt;

use super::marks::Mark::{self, Refuses, RefusesAny, ResultFirst, ResultHas, ToolHas, UnknownMethod};
use crate::mcp::method::{INITIALIZE, PROMPTS_GET, RESOURCES_READ, TOOLS_CALL};

#[derive(Debug)]
pub struct Sdk {
    pub name: &'static str,
    /// The major version, if the marks show it.
    pub version: Option<&'static str>,
    /// Marks that no other SDK beside it in the table has. A server must show one.
    pub(super) telling: &'static [Mark],
    /// Marks that others share.
    pub(super) common: &'static [Mark],
    /// How many marks of either kind a server must show.
    pub(super) fewest_marks: usize,
    /// A server that shows all of these leaves its lists and its unknown names to the SDK.
    pub(super) high_level: &'static [Mark],
    /// What a server with this SDK's marks may be built on instead. Their marks come on top of these.
    pub(super) layers: &'static [Sdk],
    /// The faults of a minimal server, as `rows.rs` reads them.
    pub(super) faults: &'static str,
}

pub const SDKS: &[Sdk] = &[TYPESCRIPT_1, TYPESCRIPT_2, PYTHON_1, PYTHON_2, RMCP];

const TYPESCRIPT_1: Sdk = Sdk {
    name: "TypeScript SDK",
    version: Some("1"),
    telling: &[
        // Early releases of 2 answer so too, but for other methods.
        Refuses(TOOLS_CALL, r#"error -32603: [ { *"path": [ "params", *"#),
        Refuses(TOOLS_CALL, "*: MCP error -32602: Tool * not found"),
        Refuses(TOOLS_CALL, "*: MCP error -32602: *Invalid arguments for tool *"),
        Refuses(PROMPTS_GET, "error -32602: MCP error -32602: Prompt * not found"),
        Refuses(RESOURCES_READ, "error -32602: MCP error -32602: Resource * not found"),
    ],
    common: TYPESCRIPT_MARKS,
    fewest_marks: 3,
    high_level: &[Refuses(TOOLS_CALL, "*: MCP error -32602: Tool * not found")],
    layers: &[],
    faults: include_str!("faults/typescript-1.txt"),
};

const TYPESCRIPT_2: Sdk = Sdk {
    name: "TypeScript SDK",
    version: Some("2"),
    telling: &[
        Refuses(TOOLS_CALL, "error -32602: Invalid METHOD request: [ { *"),
        RefusesAny("error -32602: Invalid params for METHOD: [ { *"),
        RefusesAny("error -32602: Invalid _meta envelope for protocol revision *"),
        Refuses(TOOLS_CALL, "isError: Input validation error: Invalid arguments for tool *"),
    ],
    common: TYPESCRIPT_MARKS,
    fewest_marks: 3,
    high_level: &[Refuses(TOOLS_CALL, "error -32602: Tool * not found")],
    layers: &[],
    faults: include_str!("faults/typescript-2.txt"),
};

const TYPESCRIPT_MARKS: &[Mark] = &[RefusesAny("error -32601: Method not found"), ResultFirst];

const PYTHON_1: Sdk = Sdk {
    name: "Python SDK",
    version: Some("1"),
    telling: &[UnknownMethod(PYTHON_BAD_PARAMS)],
    common: &[
        Refuses(TOOLS_CALL, PYTHON_BAD_PARAMS),
        RefusesAny("error -32601: Method not found"),
        ResultHas(INITIALIZE, "/capabilities/experimental"),
        Refuses(PROMPTS_GET, "error 0: *"),
    ],
    fewest_marks: 3,
    high_level: PYTHON_HIGH_LEVEL,
    layers: &[FASTMCP_2, FASTMCP_3],
    faults: include_str!("faults/python-1.txt"),
};

const PYTHON_2: Sdk = Sdk {
    name: "Python SDK",
    version: Some("2"),
    telling: &[
        RefusesAny("error -32602: params._meta is missing the required envelope key(s): *"),
        RefusesAny("error -32600: Body must be a single JSON-RPC *"),
        UnknownMethod(r#"error -32601: Method not found (data "METHOD")"#),
    ],
    common: &[
        RefusesAny(PYTHON_BAD_PARAMS),
        Refuses(TOOLS_CALL, "isError: Unknown tool: *"),
        Refuses(TOOLS_CALL, "isError: Error executing tool *"),
    ],
    fewest_marks: 3,
    high_level: PYTHON_HIGH_LEVEL,
    layers: &[FASTMCP_4],
    faults: include_str!("faults/python-2.txt"),
};

const PYTHON_BAD_PARAMS: &str = r#"error -32602: Invalid request parameters (data "")"#;

/// Authors often choose one of these wordings themselves, but the high-level class has all three even with no prompts.
const PYTHON_HIGH_LEVEL: &[Mark] = &[
    Refuses(TOOLS_CALL, "isError: Unknown tool: *"),
    Refuses(PROMPTS_GET, "error *: Unknown prompt: *"),
    Refuses(RESOURCES_READ, "error *: Unknown resource: *"),
];

const FASTMCP_2: Sdk = Sdk {
    name: "FastMCP",
    version: Some("2"),
    telling: &[ToolHas("/_meta/_fastmcp/tags"), Refuses(RESOURCES_READ, "error 0: Unknown resource: '*'")],
    common: FASTMCP_MARKS,
    fewest_marks: 2,
    high_level: &[],
    layers: &[],
    faults: include_str!("faults/fastmcp-2.txt"),
};

const FASTMCP_3: Sdk = Sdk {
    version: Some("3"),
    telling: &[
        ToolHas("/_meta/fastmcp/tags"),
        Refuses(TOOLS_CALL, "isError: Unknown tool: '*'"),
        Refuses(RESOURCES_READ, "error *: Resource not found: *'*'"),
    ],
    faults: include_str!("faults/fastmcp-3.txt"),
    ..FASTMCP_2
};

/// Only the SDK under it tells it from 3.
const FASTMCP_4: Sdk = Sdk { version: Some("4"), faults: include_str!("faults/fastmcp-4.txt"), ..FASTMCP_3 };

const FASTMCP_MARKS: &[Mark] =
    &[ToolHas("/outputSchema/x-fastmcp-wrap-result"), Refuses(TOOLS_CALL, "* validation error* for call[*")];

const RMCP: Sdk = Sdk {
    name: "rmcp",
    version: None,
    telling: &[
        Refuses(TOOLS_CALL, "error -32601: METHOD"),
        Refuses(TOOLS_CALL, "*: failed to deserialize parameters: *"),
        RMCP_BAD_PARAMS,
        RMCP_BAD_ENVELOPE,
    ],
    common: &[UnknownMethod("error -32601: METHOD"), Refuses(TOOLS_CALL, "error -32602: tool not found")],
    fewest_marks: 3,
    high_level: &[Refuses(TOOLS_CALL, "error -32602: tool not found")],
    layers: &[RMCP_3],
    faults: RMCP_FAULTS,
};

const RMCP_3: Sdk = Sdk {
    name: "rmcp",
    version: Some("3"),
    telling: &[RMCP_BAD_PARAMS, RMCP_BAD_ENVELOPE],
    common: &[],
    fewest_marks: 1,
    high_level: &[Refuses(TOOLS_CALL, "error -32602: tool not found")],
    layers: &[],
    faults: RMCP_FAULTS,
};

const RMCP_FAULTS: &str = include_str!("faults/rmcp.txt");
const RMCP_BAD_PARAMS: Mark = Refuses(TOOLS_CALL, "error -32602: invalid parameters for METHOD");
const RMCP_BAD_ENVELOPE: Mark =
    RefusesAny("error -32602: request _meta is missing or has malformed required fields: *");

impl fmt::Display for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(version) => write!(f, "{} {version}", self.name),
            None => f.write_str(self.name),
        }
    }
}
