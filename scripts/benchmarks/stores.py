"""The reservation server at 2,000 and at 200,000 bookings, on files and on a PostgreSQL cluster of its own."""

import contextlib
import datetime
import glob
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import Bench, Row, megabytes, settings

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


@contextlib.contextmanager
def cluster() -> Iterator[Callable[[str], str]]:
    """Yields a function that creates a database and returns its URL. Durability is at its defaults."""
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        sys.exit("PostgreSQL is not installed; install it, then run this again.")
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


def measure_store(name: str, binary: str, scratch: Path, create_database: Callable[[str], str]) -> list[Row]:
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
    checks = {label: times for label, times in rows.items() if label.startswith("check")}
    return [
        Row(f"{name}, {label.removesuffix(' (ms)')}, among 200,000", "ms", large, "among 2,000", small, 0.5)
        for label, (small, large) in checks.items()
    ]


def run(bench: Bench) -> list[Row]:
    rows = measure_store("files", bench.binary, bench.scratch, lambda _: "")
    with cluster() as create_database:
        return rows + measure_store("postgres", bench.binary, bench.scratch, create_database)
