"""`conform` beside the official suite, over HTTP on a correct server of both eras."""

import json
import subprocess
import sys

from common import PROJECT, Bench, Row, listening, median_seconds

ERAS = ["2026-07-28", "2025-11-25"]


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
    return [Row("conform over HTTP, both eras", "s", ours, "official suite", theirs, 10)]
