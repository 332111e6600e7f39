"""A minimal server on the Python SDK 2. README.md in this folder explains its flags."""

from typing import Any

import anyio
from mcp import stdio_server
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp_types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, Tool
from python_common import TOOL, fill, has, listen


async def list_tools(_context: Any, _params: Any) -> ListToolsResult:
    return ListToolsResult(tools=[Tool(**TOOL)])


async def call_tool(_context: Any, params: CallToolRequestParams) -> CallToolResult:
    if params.name != TOOL["name"]:
        return CallToolResult(content=[TextContent(type="text", text="We have no such tool.")], is_error=True)
    return CallToolResult(content=[TextContent(type="text", text="A sample.")])


async def serve_low_level() -> None:
    server = Server("sample", version="1.0.0", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def serve_high_level() -> None:
    server = MCPServer("sample", log_level="CRITICAL")
    fill(server)
    if has("--http"):
        listen(server.streamable_http_app(stateless_http=has("--stateless")))
    else:
        server.run()


if has("--low-level"):
    anyio.run(serve_low_level)
else:
    serve_high_level()
