"""What every benchmark needs: peers, timing, and a row of the result."""

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


@dataclass
class Row:
    """`goal` is how many times better than the peer ours must be."""

    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    goal: float
    more_is_better: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.more_is_better else self.theirs / self.ours


@dataclass
class Usage:
    seconds: float
    megabytes: float


@dataclass
class Bench:
    binary: str
    scratch: Path
    peers: Path

    def need(self, program: str, package: str | None = None) -> Path:
        """A system program, from apt if it is missing. Its package has the same name, unless one is given."""
        package = package or program
        if not shutil.which(program):
            if os.getuid() != 0 or not shutil.which("apt-get"):
                sys.exit(f"Install {package}, then run this again.")
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            subprocess.run(["apt-get", "install", "-y", "-qq", package], check=True, stdout=subprocess.DEVNULL)
        return Path(shutil.which(program) or program)

    def peak_megabytes(self, command: Sequence[str]) -> float:
        """Through GNU time, which is small. Linux would count a child of this process as at least as large as it is."""
        figure = self.scratch / "peak"
        timed([str(self.need("time")), "--format=%M", f"--output={figure}", *command])
        return int(figure.read_text()) / 1000

    @property
    def node(self) -> str:
        return str(self.peers / "node22/bin/node")


def timed(command: Sequence[str], statuses: Sequence[int] = (0,), env: Mapping[str, str] | None = None) -> float:
    """The seconds of one whole run, with its output thrown away."""
    began = time.perf_counter()
    status = subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env)
    seconds = time.perf_counter() - began
    assert status in statuses, f"{' '.join(command)} ended with {status}"
    return seconds


def median_seconds(runs: int, command: Sequence[str], statuses: Sequence[int] = (0,)) -> float:
    return statistics.median(timed(command, statuses) for _ in range(runs))


def megabytes(pid: int, field: str) -> float:
    """`VmRSS` is a live process's memory now, and `VmHWM` at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


def settings(database_url: str = "") -> dict[str, str]:
    """An environment with none of the user's settings."""
    return {"PATH": os.environ["PATH"], "DATABASE_URL": database_url}


@contextlib.contextmanager
def listening(command: Sequence[str], folder: Path) -> Iterator[tuple[str, int]]:
    """Runs a server that prints its URL, and yields that and its process id."""
    output = folder / "server.log"
    with output.open("w") as file:
        server = subprocess.Popen(command, cwd=folder, env=settings(), stdout=file, stderr=file)
    try:
        while not (url := re.search(r"(http://\S+)\s", output.read_text())):
            assert server.poll() is None, output.read_text()
            time.sleep(0.02)
        yield url[1], server.pid
    finally:
        server.terminate()
        server.wait()
