"""The tasks extension on FastMCP 4. README.md in this folder lists the tools."""

import asyncio
import sys
from datetime import timedelta
from typing import Annotated, Any

from fastmcp import Context, FastMCP  # type: ignore[import-not-found]
from fastmcp.dependencies import Progress  # type: ignore[import-not-found]
from fastmcp.exceptions import ToolError  # type: ignore[import-not-found]
from fastmcp.utilities.tasks import TaskConfig  # type: ignore[import-not-found]
from fastmcp_tasks import TasksExtension  # type: ignore[import-not-found]
from mcp import MCPError, types
from pydantic import Field
from tasks_common import NAME_FORM, POLL_MS, QUESTION, READ_ONLY, greeting, listen

PROGRESS = Progress()


async def slow(ms: Annotated[int, Field(ge=0, le=600_000)] = 300, progress: Progress = PROGRESS) -> str:
    """Waits for a while."""
    await progress.set_message("Waiting.")
    await asyncio.sleep(ms / 1000)
    return f"Waited {ms} ms."


async def must_be_task() -> str:
    """Runs only as a task."""
    await asyncio.sleep(0.05)
    return "Done."


async def asks(context: Context) -> Any:
    """Asks for a name, and greets with it."""
    if context.input_responses:
        return greeting(context.input_responses["name"])
    form = types.ElicitRequestFormParams(message=QUESTION, requested_schema=NAME_FORM)
    return types.InputRequiredResult(input_requests={"name": types.ElicitRequest(params=form)})


async def breaks() -> str:
    """Always fails."""
    raise MCPError(types.INTERNAL_ERROR, "The shelf fell.")


async def refuses() -> str:
    """Always refuses."""
    raise ToolError("Not today.")


def plain() -> str:
    """Never runs as a task."""
    return "Plain."


server = FastMCP("tasks")
server.add_extension(TasksExtension())
for tool in (slow, must_be_task, asks, breaks, refuses):
    mode = "required" if tool is must_be_task else "optional"
    server.tool(annotations=READ_ONLY, task=TaskConfig(mode, timedelta(milliseconds=POLL_MS)))(tool)
server.tool(annotations=READ_ONLY)(plain)

if "--http" in sys.argv:
    listen(server.http_app())
else:
    # With its banner it would look for a newer release.
    server.run(show_banner=False)
