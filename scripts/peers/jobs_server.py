"""A server on the official Python SDK whose work goes on after its answer.

It speaks stdio, or with `--http` prints its URL and serves Streamable HTTP on loopback.
"""

import asyncio
import socket
import sys
import warnings
from typing import Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import EmptyResult, SubscribeRequestParams
from pydantic import BaseModel

LATEST = "exports://latest"
server = MCPServer("exports", version="1.0.0", log_level="CRITICAL")
warnings.simplefilter("ignore")


class Export(BaseModel):
    id: int
    state: str = "running"
    rows: int = 0


exports: list[Export] = []
tasks: set[asyncio.Task[None]] = set()


async def finish(ctx: Context, export: Export) -> None:
    await asyncio.sleep(0.1)
    export.state, export.rows = "done", 3
    if ctx.protocol_version == "2026-07-28":
        await ctx.notify_resource_updated(LATEST)
        await ctx.notify_resources_changed()
    else:
        await ctx.session.send_resource_updated(LATEST)
        await ctx.session.send_resource_list_changed()


@server.tool()
async def start_export(ctx: Context) -> Export:
    export = Export(id=len(exports))
    exports.append(export)
    await ctx.info("The export has begun.")
    task = asyncio.create_task(finish(ctx, export))
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return export


@server.tool()
def get_export(id: int) -> Export:
    return exports[id]


@server.resource(LATEST)
def latest() -> str:
    return f"{len(exports)} exports"


async def agree(_ctx: Any, _params: SubscribeRequestParams) -> EmptyResult:
    return EmptyResult()


# The high-level server has no subscriptions of the handshake era.
for method in ("resources/subscribe", "resources/unsubscribe"):
    server._lowlevel_server.add_request_handler(method, SubscribeRequestParams, agree)

if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    server.run()
