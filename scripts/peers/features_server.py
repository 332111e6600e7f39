"""A server on the official Python SDK that uses every feature `conform` probes.

It speaks stdio, or with `--http` prints its URL and serves Streamable HTTP on loopback.
"""

import socket
import sys
from typing import Annotated, Any, Literal

import uvicorn
from mcp.server.mcpserver import Context, Elicit, Image, ListRoots, MCPServer, Resolve, Sample
from mcp_types import (
    Completion,
    CompletionArgument,
    CreateMessageResult,
    ListRootsResult,
    SamplingMessage,
    TextContent,
    ToolAnnotations,
)
from pydantic import BaseModel, Field

READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
server = MCPServer("library", version="1.0.0", log_level="CRITICAL")


class Shelf(BaseModel):
    label: str
    books: int
    shelves: list["Shelf"] = []


class Reader(BaseModel):
    name: str
    age: int = Field(ge=0)


@server.tool(annotations=READ_ONLY)
async def count_books(
    ctx: Context,
    wing: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Wing"})],
    floor: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Floor"})] = 0,
    kind: Literal["novel", "poem", "play", "map"] | None = None,
) -> Shelf:
    for step in (1, 2):
        await ctx.report_progress(step, 2)
    return Shelf(label=f"{wing} {kind}", books=floor, shelves=[Shelf(label="top", books=0)])


@server.tool(annotations=READ_ONLY)
def cover() -> Image:
    return Image(data=b"\x89PNG", format="png")


def ask_reader() -> Elicit[Reader]:
    return Elicit("Who is borrowing?", Reader)


def ask_model() -> Sample:
    return Sample([SamplingMessage(role="user", content=TextContent(type="text", text="Name a book."))], max_tokens=9)


def ask_roots() -> ListRoots:
    return ListRoots()


@server.tool(annotations=READ_ONLY)
def greet(reader: Annotated[Reader, Resolve(ask_reader)]) -> Reader:
    return reader


@server.tool(annotations=READ_ONLY)
def suggest(
    answer: Annotated[CreateMessageResult, Resolve(ask_model)],
    folders: Annotated[ListRootsResult, Resolve(ask_roots)],
) -> Shelf:
    return Shelf(label=answer.model, books=len(folders.roots))


@server.resource("library://hours")
def hours() -> str:
    return "From nine to five."


@server.resource("library://plan", mime_type="image/png")
def plan() -> bytes:
    return b"\x89PNG"


@server.resource("library://books/{title}")
def book(title: str) -> str:
    return f"All about {title}."


@server.prompt()
def review(title: str, tone: str = "kind") -> str:
    return f"Write a {tone} review of {title}."


async def complete(_ref: Any, argument: CompletionArgument, _context: Any) -> Completion:
    return Completion(values=[title for title in ("Popol Vuh", "Ñandú") if title.startswith(argument.value)])


server.completion()(complete)

if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    server.run()
