"""What `record` adds to a round trip on stdio, beside what mcp-vcr adds."""

import glob
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import Bench, Row, settings

VCR = "0.2.2"
ROUNDS = 9
TRIPS = 1000


def install_vcr(bench: Bench) -> Path:
    """It needs Python 3.12, which may not be the default one."""
    folder = bench.peers / f"mcp-vcr-{VCR}"
    if not (folder / "bin/mcp-vcr").exists():
        on_path = filter(None, (shutil.which(f"python3.{minor}") for minor in range(12, 20)))
        pythons = [sys.executable, *on_path, *glob.glob(os.path.expanduser("~/.pyenv/versions/3.*/bin/python"))]
        test = ["-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        usable = (path for path in pythons if subprocess.call([path, *test], stderr=subprocess.DEVNULL) == 0)
        python = next(usable, None) or sys.exit("Install Python 3.12 or later for mcp-vcr, then run this again.")
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin/pip", "install", "-q", "--disable-pip-version-check", f"mcp-vcr=={VCR}"], check=True
        )
    return folder / "bin/mcp-vcr"


def round_trip(command: list[str]) -> float:
    """The median, in microseconds."""
    pipe, times = subprocess.PIPE, []
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=settings()) as server:
        assert server.stdin and server.stdout
        for number in range(TRIPS):
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": "list_rooms"}}
            line = json.dumps(request).encode() + b"\n"
            began = time.perf_counter()
            os.write(server.stdin.fileno(), line)
            reply = server.stdout.readline()
            times.append(time.perf_counter() - began)
            assert b"room-001" in reply, reply
    return statistics.median(times) * 1e6


def run(bench: Bench) -> list[Row]:
    server = [bench.binary, "serve"]
    ours = [bench.binary, "record", "--out", "ours.ndjson", "--", *server]
    theirs = [str(install_vcr(bench)), "record", "--format", "ndjson", "--output", "theirs", "--", *server]
    # They take turns, so that other load on the machine falls on all alike.
    rounds = [[round_trip(command) for command in (server, ours, theirs)] for _ in range(ROUNDS)]
    assert Path("ours.ndjson").read_text().count('"tools/call"') >= 2 * ROUNDS * TRIPS
    direct, with_ours, with_theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    return [Row("time that record adds", "µs", max(with_ours - direct, 0.1), "mcp-vcr", with_theirs - direct, 3)]
