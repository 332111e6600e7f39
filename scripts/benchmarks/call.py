"""`call` beside the Inspector's command line: the whole process that lists a server's tools."""

import os
import subprocess

from common import Bench, Row, listening, median_seconds

INSPECTOR = "2.12.0"


def run(bench: Bench) -> list[Row]:
    folder = bench.peers / f"inspector-{INSPECTOR}"
    launcher = folder / "node_modules/.bin/mcp-inspector"
    os.environ["PATH"] = f"{bench.peers / 'node22/bin'}{os.pathsep}{os.environ['PATH']}"
    if not launcher.exists():
        package = f"@modelcontextprotocol/inspector@{INSPECTOR}"
        subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "-s", package], check=True)

    def compare(transport: str, ours: list[str], theirs: list[str]) -> Row:
        commands = (
            [bench.binary, "call", *ours],
            [bench.node, str(launcher), "--cli", *theirs, "--method", "tools/list"],
        )
        for command in commands:
            assert b"check_availability" in subprocess.check_output(command)
        our_time, their_time = (median_seconds(11, command) * 1000 for command in commands)
        return Row(f"call, listing tools over {transport}", "ms", our_time, "Inspector CLI", their_time, 30)

    with listening([bench.binary, "serve", "--http", "--port", "0"], bench.scratch) as (url, _):
        over_http = compare("HTTP", [url], [url, "--transport", "http"])
    return [compare("stdio", ["--", bench.binary, "serve"], [bench.binary, "serve"]), over_http]
