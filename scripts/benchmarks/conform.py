"""`conform` on a correct server of both eras: beside the official suite over HTTP, and beside one slow start."""

import json
import subprocess
import sys

from common import PROJECT, Bench, Row, listening, median_seconds

ERAS = ["2026-07-28", "2025-11-25"]
START_SECONDS = 0.5


def run(bench: Bench) -> list[Row]:
    zoo = PROJECT.parent / "shared/zoo/server.py"
    if not zoo.exists():
        print("../shared is not here, so conform is not measured.")
        return []
    suite = [bench.node, str(bench.peers / "node/node_modules/.bin/conformance"), "server"]
    with listening([sys.executable, "-uB", str(zoo), "--case", "dual-era", "--http", "0"], bench.scratch) as (url, _):
        report = json.loads(subprocess.check_output([bench.binary, "conform", url, "--format", "json"]))
        assert sorted(report["revisions"]) == sorted(ERAS), report["revisions"]
        ours = median_seconds(11, [bench.binary, "conform", url])
        # The suite fails any server that lacks its own fixture tools.
        theirs = sum(median_seconds(3, [*suite, "--url", url, "--requirements", era], (0, 1)) for era in ERAS)
    return [Row("conform over HTTP, both eras", "s", ours, "official suite", theirs, 20), slow_start(bench)]


def slow_start(bench: Bench) -> Row:
    """The built-in server starts in milliseconds, so the sleep before it is its whole start."""
    data = bench.scratch / "slow-start"
    script = f'sleep {START_SECONDS}; MCP_DATA_DIR="$1" exec "$0" serve'
    server = ["sh", "-c", script, bench.binary, str(data)]
    # With `--only`, the built-in server is checked as any other is, without its own sessions.
    ours = median_seconds(11, [bench.binary, "conform", "--only", "*", "--", *server])
    return Row("conform over stdio, both eras", "s", ours, "three starts of the server", 3 * START_SECONDS, 1)
