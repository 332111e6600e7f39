#!/usr/bin/env python3
"""Measures the reservation server at 2,000 and at 200,000 bookings, and its memory under long use.

Usage: scripts/bench-reservations.py [--binary target/release/mcp-lab] [files] [postgres] [memory]

It makes its own data in a temporary folder, and its own PostgreSQL cluster. Linux only.
The exit status is 1 if check_availability is more than twice as slow at the larger size,
or if memory grows by more than 2 MB after the first tenth of the requests.
"""

import argparse
import contextlib
import datetime
import glob
import json
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SIZES = (2_000, 200_000)
ROOMS = 20
HOURS = range(8, 18)
FIRST_DAY = datetime.date(2090, 1, 1)
NOBODY = 65534


class Server:
    """`serve` on stdio, where the client adds least to what is measured."""

    def __init__(self, binary: str, folder: Path, database_url: str) -> None:
        began = time.perf_counter()
        self.process = subprocess.Popen(
            [binary, "serve"], cwd=folder, env=settings(database_url), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.call("list_rooms", {})
        self.start_seconds = time.perf_counter() - began

    def call(self, tool: str, arguments: dict[str, str]) -> float:
        """The seconds that a successful call took."""
        assert self.process.stdin and self.process.stdout
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        line = json.dumps(request).encode() + b"\n"
        began = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        seconds = time.perf_counter() - began
        assert not json.loads(reply)["result"].get("isError"), reply
        return seconds


def settings(database_url: str = "") -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "DATABASE_URL": database_url}


def slot(number: int) -> dict[str, str]:
    """The slots fill every room for ten hours a day, day after day."""
    day, rest = divmod(number, ROOMS * len(HOURS))
    room, hour = divmod(rest, len(HOURS))
    return {
        "room_id": f"room-{room + 1:03}",
        "date": str(FIRST_DAY + datetime.timedelta(days=day)),
        "start_time": f"{HOURS[hour]:02}:00",
        "end_time": f"{HOURS[hour] + 1:02}:00",
    }


def booking(number: int) -> dict[str, str]:
    return {**slot(number), "reserved_by": "Ana López", "title": "Weekly planning"}


def write_data(folder: Path, size: int) -> None:
    (folder / "data").mkdir(parents=True)
    rooms = [{"room_id": f"room-{n + 1:03}", "name": f"Sala {n + 1}", "capacity": 10} for n in range(ROOMS)]
    reservations = [{"reservation_id": f"RES-{n + 1:04}", **booking(n)} for n in range(size)]
    for name, entries in (("rooms", rooms), ("reservations", reservations)):
        (folder / f"data/{name}.json").write_text(json.dumps(entries, indent=2, ensure_ascii=False), "utf-8")


def megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


@contextlib.contextmanager
def cluster() -> Iterator[Callable[[str], str]]:
    """Yields a function that creates a database and returns its URL. Durability is at its defaults."""
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        sys.exit("PostgreSQL is not installed; install it, or name the other parts: files memory")
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL will not run as root.
        user: dict[str, Any] = {"user": NOBODY, "group": NOBODY} if os.getuid() == 0 else {}
        if user:
            os.chown(folder, NOBODY, NOBODY)

        def run(tool: str, *arguments: str) -> None:
            program = Path(initdb).resolve().with_name(tool)
            subprocess.run([program, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL, **user)

        def create(name: str) -> str:
            run("createdb", "-h", folder, "-U", "bench", name)
            return f"postgres://bench@{urllib.parse.quote(folder, safe='')}/{name}"

        run("initdb", "-D", "data", "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h '' -k {folder}")
        try:
            yield create
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def measure_store(name: str, binary: str, scratch: Path, create_database: Callable[[str], str]) -> bool:
    servers = {}
    for size in SIZES:
        folder, url = scratch / f"{name}-{size}", create_database(f"rooms{size}")
        write_data(folder, size)
        if url:
            subprocess.run(
                [binary, "data", "to-postgres"], cwd=folder, env=settings(url), check=True, stdout=sys.stderr
            )
        servers[size] = Server(binary, folder, url)

    def medians(count: int, call: Callable[[Server, int, int], float]) -> list[float]:
        """The sizes take turns, so that other load on the machine falls on both alike."""
        rounds = [[call(server, size, index) for size, server in servers.items()] for index in range(count)]
        return [statistics.median(times) * 1000 for times in zip(*rounds, strict=True)]

    pick = random.Random(1).randrange
    rows = {
        "check_availability, taken (ms)": medians(
            3000, lambda s, size, _: s.call("check_availability", slot(pick(size)))
        ),
        "check_availability, free (ms)": medians(
            3000,
            lambda s, size, _: s.call(
                "check_availability", {**slot(pick(size)), "start_time": "19:00", "end_time": "20:00"}
            ),
        ),
        "list_reservations, first page (ms)": medians(100, lambda s, _size, _: s.call("list_reservations", {})),
        "create_reservation (ms)": medians(31, lambda s, size, n: s.call("create_reservation", booking(size + n))),
        "cancel_reservation (ms)": medians(
            31, lambda s, _, n: s.call("cancel_reservation", {"reservation_id": f"RES-{n + 1:04}"})
        ),
        "start to first reply (ms)": [server.start_seconds * 1000 for server in servers.values()],
        "peak memory (MB)": [megabytes(server.process.pid, "VmHWM") for server in servers.values()],
    }
    for server in servers.values():
        server.process.communicate()

    print(f"\n{name:36}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for label, (small, large) in rows.items():
        print(f"{label:36}{small:10.3f}{large:10.3f}{large / small:8.2f}")
    return all(large <= 2 * small for label, (small, large) in rows.items() if label.startswith("check"))


def measure_memory(binary: str, scratch: Path) -> bool:
    """A million requests over 20,000 connections."""
    command = [binary, "serve", "--http", "--port", "0"]
    server = subprocess.Popen(command, cwd=scratch, env=settings(), stderr=subprocess.PIPE, text=True)
    try:
        assert server.stderr
        port = int(re.findall(r":(\d+)/mcp", server.stderr.readline())[0])

        def post(tool: str, arguments: dict[str, str], connection: str = "keep-alive") -> bytes:
            params = {"name": tool, "arguments": arguments}
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
            head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: {connection}\r\nContent-Length: {len(body)}"
            return f"{head}\r\n\r\n{body}".encode()

        mix = post("list_rooms", {}) + post("check_availability", slot(0)) + post("check_availability", {})
        fifty = mix * 16 + post("no_such_tool", {}) + post("list_reservations", {}, "close")
        resident = []
        for _ in range(10):
            for _ in range(2000):
                with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:
                    connection.sendall(fifty)
                    assert replies.read().count(b"HTTP/1.1 200") == 50
            resident.append(megabytes(server.pid, "VmRSS"))
    finally:
        server.terminate()
        server.wait()
    print("\nMB after each 100,000 requests and 2,000 connections:", *(f"{size:.1f}" for size in resident))
    return max(resident) <= resident[0] + 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", default=Path(__file__).parent.parent / "target/release/mcp-lab", type=Path)
    parser.add_argument("parts", nargs="*", help="files, postgres or memory; all three by default")
    options = parser.parse_args()
    if not options.binary.exists():
        parser.error(f"{options.binary} does not exist; run cargo build --release")
    binary, met = str(options.binary.resolve()), []
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts or ["files", "postgres", "memory"]:
            if part == "files":
                met.append(measure_store(part, binary, Path(scratch), lambda _: ""))
            elif part == "postgres":
                with cluster() as create_database:
                    met.append(measure_store(part, binary, Path(scratch), create_database))
            elif part == "memory":
                met.append(measure_memory(binary, Path(scratch)))
            else:
                parser.error(f"there is no part {part}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
