"""The tasks of 2025-11-25 on the Python SDK 1. README.md in this folder lists the tools."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib import import_module
from typing import Any

import anyio
from mcp import stdio_server
from starlette.applications import Starlette
from starlette.routing import Route
from tasks_common import NAME_FORM, POLL_MS, QUESTION, READ_ONLY, greeting, listen

# mypy runs beside the SDK 2, whose classes differ.
types: Any = import_module("mcp.types")
server = import_module("mcp.server").Server("tasks")
store = import_module("mcp.shared.experimental.tasks.in_memory_task_store").InMemoryTaskStore()
create_slowly_polled_task = store.create_task

MS = {"ms": {"type": "integer", "minimum": 0, "maximum": 600_000, "default": 300}}
# For each tool: its description, its task support and its arguments.
TOOLS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "slow": ("Waits for a while.", "optional", MS),
    "must_be_task": ("Runs only as a task.", "required", {}),
    "asks": ("Asks for a name, and greets with it.", "required", {}),
    "breaks": ("Always fails.", "optional", {}),
    "refuses": ("Always refuses.", "optional", {}),
    "plain": ("Never runs as a task.", "forbidden", {}),
}


async def create_task(metadata: Any, task_id: str | None = None) -> Any:
    """The SDK has no setting for the poll interval."""
    task = await create_slowly_polled_task(metadata, task_id)
    task.pollInterval = store._tasks[task.taskId].task.pollInterval = POLL_MS
    return task


def said(text: str, *, is_error: bool = False) -> Any:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], isError=is_error)


async def work(name: str, arguments: dict[str, Any], task: Any) -> Any:
    if name == "slow":
        ms = arguments.get("ms", 300)
        if task:
            await task.update_status("Waiting.")
        await anyio.sleep(ms / 1000)
        return said(f"Waited {ms} ms.")
    if name == "asks":
        return said(greeting(await task.elicit(QUESTION, NAME_FORM)))
    if name == "breaks":
        raise RuntimeError("The shelf fell.")
    if name == "refuses":
        return said("Not today.", is_error=True)
    return said("Plain." if name == "plain" else "Done.")


async def list_tools() -> list[Any]:
    return [
        types.Tool(
            name=name,
            description=description,
            inputSchema={"type": "object", "properties": properties},
            annotations=READ_ONLY,
            execution={"taskSupport": support},
        )
        for name, (description, support, properties) in TOOLS.items()
    ]


async def call_tool(name: str, arguments: dict[str, Any]) -> Any:
    if name not in TOOLS:
        raise ValueError("We have no such tool.")
    request = server.request_context.experimental
    request.validate_task_mode(TOOLS[name][1])
    if request.is_task:
        return await request.run_task(lambda task: work(name, arguments, task))
    return await work(name, arguments, None)


async def serve_stdio() -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def serve_http() -> None:
    sessions = import_module("mcp.server.streamable_http_manager").StreamableHTTPSessionManager(server)
    endpoint = import_module("mcp.server.fastmcp.server").StreamableHTTPASGIApp(sessions)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with support.run(), sessions.run():
            # The SDK runs this for each session, and so the first that ends would stop the tasks of all.
            support.run = nullcontext
            yield

    listen(Starlette(routes=[Route("/mcp", endpoint)], lifespan=lifespan))


store.create_task = create_task
support = server.experimental.enable_tasks(store)
server.list_tools()(list_tools)
server.call_tool()(call_tool)
if "--http" in sys.argv:
    serve_http()
else:
    anyio.run(serve_stdio)
