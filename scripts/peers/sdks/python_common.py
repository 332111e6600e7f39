"""What the Python servers share."""

import asyncio
import socket
import sys
from typing import Any

import uvicorn

READ_ONLY: Any = {"readOnlyHint": True, "openWorldHint": False}
TOOL: Any = {
    "name": "sample_tool",
    "description": "Gives a sample.",
    "inputSchema": {"type": "object"},
    "annotations": READ_ONLY,
}


def has(flag: str) -> bool:
    return flag in sys.argv


def sample_tool(sample_word: str) -> str:
    """Gives a sample."""
    return sample_word


async def slow_tool() -> str:
    """Takes a while, so that it can be cancelled."""
    await asyncio.sleep(0.6)
    return "A sample."


def sample_page() -> str:
    return "A sample."


def sample_pages(sample_word: str) -> str:
    return sample_word


def sample_prompt(sample_word: str) -> str:
    return sample_word


def fill(server: Any) -> None:
    """The high-level classes of all three packages have these decorators."""
    server.tool(annotations=READ_ONLY)(sample_tool)
    if not has("--tools-only"):
        server.tool(annotations=READ_ONLY)(slow_tool)
        server.resource("sample://page")(sample_page)
        server.resource("sample://pages/{sample_word}")(sample_pages)
        server.prompt()(sample_prompt)


def listen(app: Any) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
