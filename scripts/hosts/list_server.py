"""An MCP server that says exactly what a scenario tells it to. As a program, it serves stdio.

Usage: list_server.py SCENARIO.json [RECEIPTS]

A scenario has `key`, under which the server is configured, and `pages`, its `tools/list` results. It may also have
`result` (of every call), `instructions`, `capabilities`, `revisions` (those that it speaks), `start_s` and `delay_s`
(the seconds before it starts, and before it answers a call), and `http` or `sse` (to be reached over HTTP).
RECEIPTS gets a line for each request that has been answered.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

REVISIONS = ["2025-06-18", "2025-11-25"]
FIRST_STATELESS = "2026-07-28"
NO_RESULT = {"content": [{"type": "text", "text": "This server only lists its tools."}], "isError": True}


def error(code: int, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


class ListServer:
    def __init__(self, scenario: dict[str, Any], receipts: Path | None) -> None:
        self.scenario = scenario
        self.receipts = receipts
        self.next_page = 0
        revisions = scenario.get("revisions", REVISIONS)
        self.stateless = [revision for revision in revisions if revision == FIRST_STATELESS]
        self.with_handshake = [revision for revision in revisions if revision != FIRST_STATELESS]

    def reply(self, request: Any) -> dict[str, Any] | None:
        if not isinstance(request, dict) or "id" not in request or "method" not in request:
            return None
        params = request.get("params") or {}
        answer = self.answer(request["method"], params)
        is_stateless = "io.modelcontextprotocol/protocolVersion" in (params.get("_meta") or {})
        if self.stateless and is_stateless and isinstance(answer.get("result"), dict):
            caching = {} if request["method"] == "tools/call" else {"ttlMs": 0, "cacheScope": "private"}
            answer = {"result": {"resultType": "complete", **caching, **answer["result"]}}
        if self.receipts:
            with self.receipts.open("a") as receipts:
                print(json.dumps({"method": request["method"], "params": params}), file=receipts)
        return {"jsonrpc": "2.0", "id": request["id"], **answer}

    def answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "initialize" and self.with_handshake:
            wanted = params.get("protocolVersion")
            revision = wanted if wanted in self.with_handshake else self.with_handshake[-1]
            info = {"name": "list", "version": "1"}
            return {"result": {"protocolVersion": revision, "serverInfo": info, **self.introduction()}}
        if method == "server/discover" and self.stateless:
            return {"result": {"supportedVersions": self.stateless, **self.introduction()}}
        if method == "ping":
            return {"result": {}}
        if method == "tools/list":
            return self.page(params.get("cursor"))
        if method == "tools/call":
            time.sleep(self.scenario.get("delay_s", 0))
            return {"result": self.scenario.get("result", NO_RESULT)}
        return error(-32601, "Method not found")

    def introduction(self) -> dict[str, Any]:
        given = {name: value for name, value in self.scenario.items() if name in ("capabilities", "instructions")}
        return {"capabilities": {"tools": {}}, **given}

    def page(self, cursor: Any) -> dict[str, Any]:
        pages = self.scenario["pages"]
        cursors = [None, *(page.get("nextCursor") for page in pages[:-1])]
        if cursor not in cursors:
            return error(-32602, "Unknown cursor")
        # A cursor that several pages give leads to the next of them.
        start = self.next_page if cursor is not None and cursor in cursors[self.next_page :] else 0
        index = cursors.index(cursor, start)
        self.next_page = index + 1
        return {"result": pages[index]}


def main() -> None:
    scenario = json.loads(Path(sys.argv[1]).read_bytes())
    server = ListServer(scenario, Path(sys.argv[2]) if len(sys.argv) > 2 else None)
    time.sleep(scenario.get("start_s", 0))
    for line in sys.stdin.buffer:
        if line.strip() and (reply := server.reply(json.loads(line))):
            text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
            sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
