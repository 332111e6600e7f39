"""A bare stdio server whose one tool, `look`, returns a text of the given length.

Usage: look_server.py LENGTH
"""

import json
import sys
from typing import Any

INFO = {"name": "look", "version": "1"}
TOOL = {
    "name": "look",
    "inputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
}


def answer(request: dict[str, Any], length: int) -> dict[str, Any]:
    params = request.get("params")
    match request["method"]:
        case "initialize":
            return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": INFO}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [TOOL]}}
        case "tools/call" if isinstance(params, dict) and params.get("name") == "look":
            return {"result": {"content": [{"type": "text", "text": "x" * length}]}}
        case _:
            return {"error": {"code": -32601, "message": "No such method"}}


def main(length: int) -> None:
    for line in sys.stdin.buffer:
        try:
            request = json.loads(line)
        except ValueError:
            continue
        if isinstance(request, dict) and "id" in request and "method" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request, length)}), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
