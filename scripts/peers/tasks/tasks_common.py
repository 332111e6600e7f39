"""What the two Python servers share."""

import socket
from typing import Any

import uvicorn

POLL_MS = 100
READ_ONLY: Any = {"readOnlyHint": True, "openWorldHint": False}
QUESTION = "What is your name?"
NAME_FORM: Any = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


def greeting(answer: Any) -> str:
    return f"Hello, {(answer.content or {}).get('name', 'stranger')}!"


def listen(app: Any) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
