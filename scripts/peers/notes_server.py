"""A server on the official Python SDK that mints UUIDs and timestamps, asks questions and reports progress.

Usage: notes_server.py [--http [--no-sessions]] [--seeded] [--word WORD]
"""

import argparse
import random
import socket
import uuid
from datetime import UTC, datetime
from typing import Annotated, Any

import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel

parser = argparse.ArgumentParser()
parser.add_argument("--http", action="store_true", help="listen on a free port and print the URL")
parser.add_argument("--no-sessions", action="store_true", help="give no session ids over HTTP")
parser.add_argument("--seeded", action="store_true", help="give the same ids and times in every run")
parser.add_argument("--word", default="deleted", help="what delete_note says that it did")
options = parser.parse_args()

server = MCPServer("notes", instructions="Keeps notes.", log_level="ERROR")
ids = random.Random(1 if options.seeded else None)
notes: dict[str, dict[str, str]] = {}


class Consent(BaseModel):
    sure: bool


def now() -> str:
    return (datetime(2026, 1, 1, tzinfo=UTC) if options.seeded else datetime.now(UTC)).isoformat()


def ask_consent(note_id: str) -> Elicit[Consent]:
    return Elicit(f"Delete {note_id}?", Consent)


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
def list_notes() -> list[dict[str, str]]:
    """List every note."""
    return list(notes.values())


@server.tool()
async def create_note(text: str, context: Context[Any, Any]) -> dict[str, str]:
    """Keep a note."""
    for step in (1, 2):
        await context.report_progress(step, 2)
    note_id = str(uuid.UUID(int=ids.getrandbits(128), version=4))
    notes[note_id] = {"id": note_id, "text": text, "created": now()}
    await context.notify_resources_changed()
    return notes[note_id]


@server.tool()
def delete_note(note_id: str, consent: Annotated[Consent, Resolve(ask_consent)]) -> str:
    """Delete a note, once the user agrees."""
    if not consent.sure or notes.pop(note_id, None) is None:
        raise ToolError(f"Note {note_id} stays as it is")
    return f"Note {note_id} was {options.word} at {now()}."


@server.resource("note://{note_id}")
def read_note(note_id: str) -> str:
    return notes[note_id]["text"]


if options.http:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    app = server.streamable_http_app(stateless_http=options.no_sessions)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    server.run()
