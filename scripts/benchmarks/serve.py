"""`serve --http` beside a server on rmcp that gives the same answer, under wrk."""

import json
import re
import statistics
import subprocess
import urllib.request
from pathlib import Path

from common import Bench, Row, listening, megabytes

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
}
PARAMS = {"name": "list_rooms", "arguments": {}, "_meta": META}
BODY = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PARAMS})
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
    "Mcp-Name": "list_rooms",
}
ROUNDS = 5


def rooms_of(url: str) -> object:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, BODY.encode(), HEADERS)) as reply:
        return json.load(reply)["result"]["structuredContent"]


def rate(wrk: Path, url: str) -> float:
    headers = [f"-H{name}: {value}" for name, value in HEADERS.items()]
    report = subprocess.check_output([str(wrk), "-t1", "-c32", "-d3s", "-spost.lua", *headers, url], text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])


def run(bench: Bench) -> list[Row]:
    wrk, built = bench.need("wrk"), bench.peers / "rmcp-server"
    build = ["cargo", "build", "--quiet", "--release", "--locked", "--example", "server", "--target-dir", str(built)]
    subprocess.run(build, cwd=Path(__file__).with_name("rmcp-server"), check=True)
    Path("post.lua").write_text(f'wrk.method = "POST"\nwrk.body = [[{BODY}]]\n')
    (elsewhere := bench.scratch / "rmcp").mkdir()
    with listening([bench.binary, "serve", "--http", "--port", "0"], bench.scratch) as (url, pid):
        rooms = rooms_of(url)
        with listening([str(built / "release/examples/server"), json.dumps(rooms)], elsewhere) as (their_url, _):
            assert rooms_of(their_url) == rooms
            rounds = [[rate(wrk, url), rate(wrk, their_url)] for _ in range(ROUNDS)]
        peak = megabytes(pid, "VmHWM")
        print(f"serve --http has {megabytes(pid, 'RssAnon'):.1f} MB of its own; the rest is mapped program files.")
    ours, theirs = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    return [
        Row("serve --http, list_rooms", "a second", ours, "rmcp", theirs, 2, more_is_better=True),
        Row("serve --http, peak memory", "MB", peak, "allowed", 20, 1),
    ]
