"""A minimal server on the Python SDK 1. README.md in this folder explains its flags."""

from importlib import import_module
from typing import Any

import anyio
from mcp import stdio_server, types
from python_common import TOOL, fill, has, listen

# mypy runs beside the SDK 2, whose classes differ.
sdk: Any = import_module("mcp.server")


async def list_tools() -> list[types.Tool]:
    return [types.Tool(**TOOL)]


async def call_tool(name: str, _arguments: dict[str, Any]) -> list[types.TextContent]:
    if name != TOOL["name"]:
        raise ValueError("We have no such tool.")
    return [types.TextContent(type="text", text="A sample.")]


async def serve_low_level() -> None:
    server = sdk.Server("sample")
    server.list_tools()(list_tools)
    server.call_tool()(call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def serve_high_level() -> None:
    server = sdk.FastMCP("sample", log_level="CRITICAL", stateless_http=has("--stateless"))
    fill(server)
    if has("--http"):
        listen(server.streamable_http_app())
    else:
        server.run()


if has("--low-level"):
    anyio.run(serve_low_level)
else:
    serve_high_level()
