"""`fuzz` on published servers that keep their state locally: how many of their tools succeed at least once.

Each server runs in a sandbox in which it can write only to a scratch folder, and has no network but loopback.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from common import PROJECT, Bench, Row

SERVERS = PROJECT / "scripts/servers"
sys.path.append(str(SERVERS))

from try_servers import Server, fill, install, prepare

FUZZ = ["fuzz", "--tools", "*", "--allow-writes", "--calls", "2000", "--seed", "1", "--format", "json"]
GOAL_PERCENT = 70
RUN_SECONDS = 900
SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib64"]
SYSTEM_SETTINGS = ["alternatives", "ld.so.cache", "localtime", "passwd", "group", "hosts", "ssl", "mime.types"]
# Inside the sandbox. It is the same in every run, so that one seed sends the same paths.
SCRATCH = Path("/scratch")


@dataclass
class Places:
    binary: Path
    peers: Path
    cache: Path
    out: Path


@dataclass
class Tally:
    listed: int = 0
    succeeded: int = 0
    findings: Counter[str] = field(default_factory=Counter)
    without_report: list[str] = field(default_factory=list)

    @property
    def percent(self) -> float:
        return 100 * self.succeeded / self.listed if self.listed else 0

    def add(self, other: "Tally") -> None:
        self.listed += other.listed
        self.succeeded += other.succeeded
        self.findings += other.findings
        self.without_report += other.without_report

    def __str__(self) -> str:
        findings = ", ".join(f"{count} {kind}" for kind, count in sorted(self.findings.items())) or "no findings"
        return f"{self.succeeded:3} of {self.listed:3} tools succeeded ({self.percent:3.0f}%); {findings}"


def run(bench: Bench) -> list[Row]:
    bench.need("bwrap", package="bubblewrap")
    places = Places(Path(bench.binary), bench.peers, PROJECT / "target/servers", PROJECT / "target/fuzz-reports")
    total = measure(list(read_servers(SERVERS / "stateful.toml").values()), places)
    if total.without_report:
        sys.exit(f"fuzz gave no report on {', '.join(total.without_report)}, so there is no figure.")
    return [Row("tools that succeed under fuzz", "%", total.percent, "the goal", GOAL_PERCENT, 1, more_is_better=True)]


def read_servers(path: Path) -> dict[str, Server]:
    known = tomllib.loads((SERVERS / "servers.toml").read_text())
    entries = tomllib.loads(path.read_text()).items()
    return {name: Server(name, **(entry if "registry" in entry else known[name] | entry)) for name, entry in entries}


def measure(servers: list[Server], places: Places) -> Tally:
    places.out.mkdir(parents=True, exist_ok=True)
    total = Tally()
    for server in servers:
        install(server, places.cache / server.name, places.peers)
        began = time.monotonic()
        tally = read_report(server.name, fuzz(server, places))
        outcome = f"no report; see {places.out / server.name}.stderr" if tally.without_report else tally
        print(f"{server.name:<14} {time.monotonic() - began:4.0f} s  {outcome}", flush=True)
        total.add(tally)
    print(f"{'in all':<21}  {total}", flush=True)
    return total


def fuzz(server: Server, places: Places) -> Path:
    """Gives the file of the report. mcp-lab is in the sandbox too, so that it sees the server's own command line."""
    folder, report = places.cache / server.name, places.out / f"{server.name}.json"
    stderr = places.out / f"{server.name}.stderr"
    with tempfile.TemporaryDirectory() as scratch, report.open("w") as output, stderr.open("w") as errors:
        env = prepare(server, Path(scratch), folder, places.peers, seen_as=SCRATCH)
        words = [*server.command, *server.transports["stdio"].get("args", [])]
        # mcp-lab keeps from a server whatever looks like a credential, unless it is named.
        named = [f"--env={name}={env[name]}" for name in server.env]
        command = [str(places.binary), *FUZZ, *named, "--", *(fill(word, SCRATCH / "work", folder) for word in words)]
        readable = [places.binary, folder, places.peers / "node22", Path(sys.base_prefix)]
        try:
            subprocess.run(
                [*sandbox(Path(scratch), readable), *command],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                timeout=RUN_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            print(f"The run was ended after {RUN_SECONDS} s.", file=errors)
    return report


def sandbox(scratch: Path, readable: list[Path]) -> list[str]:
    """The words before a command. Of this machine's files it sees only the system's programs and `readable`."""
    words = [str(shutil.which("bwrap")), "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    words += ["--proc", "/proc", "--dev", "/dev", "--bind", str(scratch), str(SCRATCH)]
    words += ["--bind", str(scratch / "tmp"), "/tmp"]
    for path in [*SYSTEM_FOLDERS, *(f"/etc/{name}" for name in SYSTEM_SETTINGS), *map(str, readable)]:
        words += ["--ro-bind-try", path, path]
    return [*words, "--remount-ro", "/", "--chdir", str(SCRATCH / "work"), "--"]


def read_report(name: str, path: Path) -> Tally:
    try:
        report = json.loads(path.read_text())
    except ValueError:
        return Tally(without_report=[name])
    succeeded = sum(tool["succeeded"] > 0 for tool in report["tools"])
    return Tally(len(report["tools"]), succeeded, Counter(finding["kind"] for finding in report["findings"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=PROJECT / "target/release/mcp-lab", type=Path, metavar="FILE")
    parser.add_argument("--cache", default=PROJECT / "target/servers", type=Path, metavar="DIR", help="for installs")
    parser.add_argument("--out", default=PROJECT / "target/fuzz-reports", type=Path, metavar="DIR", help="for reports")
    parser.add_argument("--servers", default=SERVERS / "stateful.toml", type=Path, metavar="TOML")
    parser.add_argument("names", nargs="*", metavar="NAME", help="servers of that file; all by default")
    options = parser.parse_args()
    try:
        servers = read_servers(options.servers)
    except (OSError, tomllib.TOMLDecodeError, TypeError) as error:
        parser.error(f"{options.servers}: {error}; scripts/servers/stateful.toml shows the format")
    except KeyError as name:
        parser.error(f"{options.servers}: {name} has no `registry`, and is not a server of servers.toml")
    if unknown := set(options.names) - set(servers):
        parser.error(f"there is no server {', '.join(sorted(unknown))}; choose from {', '.join(servers)}")
    if not os.access(options.binary, os.X_OK):
        parser.error(f"{options.binary} is not a program")
    if not shutil.which("bwrap"):
        parser.error("install bubblewrap; other people's tools are not fuzzed without a sandbox")
    peers = Path(os.environ.get("MCP_LAB_PEERS", PROJECT / "target/peers"))
    places = Places(*(path.resolve() for path in [options.binary, peers, options.cache, options.out]))
    total = measure([servers[name] for name in options.names or servers], places)
    print(f"goal {GOAL_PERCENT}%, {'met' if total.percent >= GOAL_PERCENT else 'MISSED'}")
    return int(total.percent < GOAL_PERCENT or bool(total.without_report))


if __name__ == "__main__":
    sys.exit(main())
