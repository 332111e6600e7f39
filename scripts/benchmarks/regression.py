"""What comparing and replaying a long recording cost, beside reading it, and beside a tenth of it."""

import base64
import json
import random
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import Bench, Row, Usage, timed

Call = tuple[str, dict[str, Any], dict[str, Any]]
Workload = Callable[[int, random.Random], Iterator[Call]]
ROUNDS = 5
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": only_reads}}
    for name, only_reads in [("list_notes", True), ("get_note", True), ("create_note", False)]
]


def pages(count: int, chance: random.Random) -> Iterator[Call]:
    """A walk through pages of ten rows, whose base64 cursors are new in each run."""
    rows = [{"name": f"row {row}", "kind": "file"} for row in range(10)]
    arguments: dict[str, Any] = {}
    for _ in range(count):
        cursor = base64.b64encode(b"offset:%09d" % chance.randrange(10**9)).decode()
        yield "list_notes", arguments, {"rows": rows, "next_cursor": cursor}
        arguments = {"cursor": cursor}


def fresh_ids(count: int, chance: random.Random) -> Iterator[Call]:
    """Up to 20,000 notes that are made and then read, each with a new UUID and the time."""
    for number in range(count // 2):
        note = {
            "id": str(uuid.UUID(int=chance.getrandbits(128), version=4)),
            "title": f"Note {number}",
            "created_at": f"2026-12-01T00:00:00.{number * 50 + chance.randrange(50):06}Z",
        }
        yield "create_note", {"title": note["title"]}, note
        yield "get_note", {"id": note["id"]}, note


def write(name: str, calls: Iterator[Call]) -> str:
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "client", "version": "1"}}
    info = {"name": "notes", "version": "1"}
    welcome = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    exchanges: list[Call] = [("initialize", hello, welcome), ("tools/list", {}, {"tools": TOOLS})]
    for tool, arguments, value in calls:
        result = {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}
        exchanges.append(("tools/call", {"name": tool, "arguments": arguments}, result))
    with Path(name).open("w") as file:
        for number, (method, params, result) in enumerate(exchanges):
            parts: dict[str, dict[str, Any]] = {
                "CLIENT_TO_SERVER": {"method": method, "params": params},
                "SERVER_TO_CLIENT": {"result": result},
            }
            for direction, part in parts.items():
                message = {"jsonrpc": "2.0", "id": number, **part}
                line = {"timestamp": "2026-12-01T00:00:00Z", "direction": direction, "message": message}
                print(json.dumps(line), file=file)
    return name


def best(bench: Bench, commands: dict[str, list[str]]) -> dict[str, Usage]:
    """They take turns, so that other load on the machine falls on all alike."""
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    return {
        name: Usage(min(seconds[name] for seconds in rounds), bench.peak_megabytes(command))
        for name, command in commands.items()
    }


def measure(bench: Bench, workload: Workload, count: int) -> dict[str, Usage]:
    old, new = (write(f"{side}.ndjson", workload(count, random.Random(side))) for side in ("old", "new"))
    ours = bench.binary
    return best(
        bench,
        {
            "log of old": [ours, "log", old],
            "log of new": [ours, "log", new],
            "diff": [ours, "diff", old, new],
            "script": [ours, "script", old, "--out", "made.yaml", "--force"],
            # The mock gives the other run's ids, so each must be carried.
            "a session against replay": [
                ours,
                "conform",
                "--session",
                old,
                "--allow-writes",
                "--",
                ours,
                "replay",
                new,
            ],
        },
    )


def run(bench: Bench) -> list[Row]:
    rows = []
    for work, workload, count in [("5,000 pages", pages, 5_000), ("20,000 calls with fresh ids", fresh_ids, 20_000)]:
        small, large = measure(bench, workload, count // 10), measure(bench, workload, count)
        reading = large["log of old"].seconds + large["log of new"].seconds
        rows.append(Row(f"diff of {work}", "s", large["diff"].seconds, "3 times log on both files", 3 * reading, 1))
        for name in ("diff", "script", "a session against replay"):
            tenth = "12 times that of a tenth of the input"
            rows.append(Row(f"{name}, {work}", "s", large[name].seconds, tenth, 12 * small[name].seconds, 1))
            rows.append(Row("    its memory", "MB", large[name].megabytes, tenth, 12 * small[name].megabytes, 1))
    return rows
