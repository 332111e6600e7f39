"""Runs `mcp-lab conform` on published servers, and prints one line for each run.

Findings are expected: the exit status is 1 only if a server could not be installed or a run gave no verdict.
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
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
PORT = 8931  # Each run has its own network, so the port is always free.
RUN_SECONDS = 600

# The process namespace ends whatever a server leaves behind.
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
if os.geteuid() != 0:
    UNSHARE.append("--map-root-user")


class Transport(TypedDict, total=False):
    args: list[str]
    path: str
    headers: list[str]


@dataclass
class Server:
    """An entry of servers.toml, which explains the fields."""

    name: str
    registry: str
    package: str
    version: str
    sdk: str
    command: list[str]
    transports: dict[str, Transport]
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    commits: list[str] = field(default_factory=list)
    beside: list[str] = field(default_factory=list)


def install(server: Server, folder: Path, peers: Path) -> None:
    """Runs none of the package's code. A stamp marks a finished install, so a changed pin installs again."""
    pin = server.package + ("@" if server.registry == "npm" else "==") + server.version
    stamp = folder / "installed.txt"
    if stamp.exists() and stamp.read_text().split() == [pin, *server.beside]:
        return
    shutil.rmtree(folder, ignore_errors=True)
    uv = peers / "python/bin/uv"
    steps: list[list[str | Path]]
    match server.registry:
        case "npm":
            quiet = ["--no-audit", "--no-fund", "--loglevel=error"]
            steps = [["npm", "install", "--prefix", folder, "--ignore-scripts", *quiet, pin]]
        case "pypi":
            steps = [
                [uv, "venv", "--quiet", "--python", sys.executable, folder],
                [uv, "pip", "install", "--quiet", "--python", folder, "--only-binary", ":all:", pin, *server.beside],
            ]
        case "conda-forge":
            steps = [["micromamba", "create", "--quiet", "--yes", "--prefix", folder, "-c", "conda-forge", pin]]
        case other:
            raise ValueError(f"{server.name} names the unknown registry {other}")
    for step in steps:
        subprocess.run(["nice", *step], check=True, stdout=subprocess.DEVNULL)
    if server.command[0].startswith("{folder}"):
        # Some packages leave this to an install script.
        Path(server.command[0].replace("{folder}", str(folder))).chmod(0o755)
    stamp.write_text(" ".join([pin, *server.beside]))


def fill(word: str, work: Path, folder: Path) -> str:
    return word.replace("{port}", str(PORT)).replace("{work}", str(work)).replace("{folder}", str(folder))


def prepare(server: Server, scratch: Path, folder: Path, peers: Path, seen_as: Path) -> dict[str, str]:
    """Fills the scratch folder, and gives the variables for a server that finds that folder at `seen_as`."""
    for name in ["home", "work", "tmp"]:
        (scratch / name).mkdir()
    for name, content in server.files.items():
        (scratch / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "work" / name).write_text(content)
    if server.commits:
        make_repository(server, scratch)
    path = [folder / "bin", folder / "node_modules/.bin", peers / "node22/bin", "/usr/bin", "/bin"]
    env = {"PATH": os.pathsep.join(map(str, path)), "HOME": str(seen_as / "home"), "TMPDIR": str(seen_as / "tmp")}
    env |= {"LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
    return env | {name: fill(value, seen_as / "work", folder) for name, value in server.env.items()}


def make_repository(server: Server, scratch: Path) -> None:
    """Commits the files one by one. The date is fixed, so that the commits have the same ids in every run."""
    (scratch / "home/.gitconfig").write_text("[user]\nname = Ana\nemail = ana@example.com\n")
    date = "2026-03-02T10:00:00Z"
    env = {"PATH": os.defpath, "HOME": str(scratch / "home"), "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    steps = [["init", "--quiet", "--initial-branch", "main"]]
    for name, message in zip(server.files, server.commits, strict=False):
        steps += [["add", name], ["commit", "--quiet", "--message", message]]
    for step in steps:
        subprocess.run(["git", *step], cwd=scratch / "work", env=env, check=True)


def check(server: Server, transport: str, folder: Path, peers: Path, binary: Path, out: Path) -> bool:
    """Prints the line of one run, and says whether the run gave a verdict."""
    stem = out / f"{server.name}.{transport}"
    report, text, transcript, stderr = (Path(f"{stem}.{end}") for end in ["json", "txt", "ndjson", "stderr"])
    for stale in [report, text, transcript]:
        stale.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch, stderr.open("w") as errors:
        env, work = prepare(server, Path(scratch), folder, peers, seen_as=Path(scratch)), Path(scratch, "work")
        way = server.transports[transport]
        command = [fill(word, work, folder) for word in [*server.command, *way.get("args", [])]]
        conform = [str(binary), "conform", "--out", str(report), "--transcript", str(transcript)]
        if transport == "stdio":
            # `conform` keeps from a server whatever looks like a credential, unless it is named.
            conform += [f"--env={name}={env[name]}" for name in server.env]
            plan = {"conform": [*conform, "--", *command]}
        else:
            conform += [f"--header={header}" for header in way.get("headers", [])]
            plan = {"conform": [*conform, f"http://127.0.0.1:{PORT}{way['path']}"], "server": command}
        inside = [sys.executable, "-B", str(HERE / "isolated.py"), str(shutil.which("ip")), str(PORT), json.dumps(plan)]
        began = time.monotonic()
        try:
            status: int | str = subprocess.run(
                [*UNSHARE, *inside],
                cwd=work,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                timeout=RUN_SECONDS,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            status = "timed out"
        seconds = time.monotonic() - began
    if report.exists():
        # A run writes one report. This one is judged from the transcript, so it can differ a little from the JSON.
        subprocess.run([binary, "conform", "--log", transcript, "--out", text], capture_output=True, check=False)
    found = findings(report) if report.exists() else f"no report; see {stderr}"
    print(f"{server.name:<20} {transport:<5} exit {status} {seconds:5.1f} s  {found}".rstrip(), flush=True)
    return status in (0, 1) and report.exists()


def findings(report: Path) -> str:
    checks = json.loads(report.read_text())["checks"]
    parts = []
    for status in ["fail", "warn"]:
        if rules := sorted({each["id"] for each in checks if each["status"] == status}):
            parts.append(f"{status}: {' '.join(rules)}")
    return "; ".join(parts)


def can_isolate() -> bool:
    try:
        return subprocess.run([*UNSHARE, "ip", "link", "set", "lo", "up"], check=False).returncode == 0
    except FileNotFoundError:
        return False


def main() -> int:
    entries = tomllib.loads((HERE / "servers.toml").read_text())
    parser = argparse.ArgumentParser(prog="scripts/try-servers", description=__doc__)
    parser.add_argument("--binary", default=PROJECT / "target/release/mcp-lab", type=Path, metavar="FILE")
    parser.add_argument("--cache", default=PROJECT / "target/servers", type=Path, metavar="DIR", help="for installs")
    parser.add_argument(
        "--out", default=PROJECT / "target/server-reports", type=Path, metavar="DIR", help="for reports"
    )
    parser.add_argument("--install-only", action="store_true", help="run no server")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(entries)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.names) - set(entries):
        parser.error(f"there is no server {', '.join(sorted(unknown))}; choose from {', '.join(entries)}")
    if not options.install_only:
        if not os.access(options.binary, os.X_OK):
            parser.error(f"{options.binary} is not a program")
        if not can_isolate():
            parser.error("cannot make a network namespace, and will not run other people's servers without one")
        options.out.mkdir(parents=True, exist_ok=True)
    peers = Path(os.environ["MCP_LAB_PEERS"]).resolve()
    complete = True
    for name in options.names or entries:
        server, folder = Server(name, **entries[name]), options.cache.resolve() / name
        try:
            install(server, folder, peers)
        except subprocess.CalledProcessError:
            print(f"{name:<20} could not be installed", flush=True)
            complete = False
            continue
        if not options.install_only:
            for transport in server.transports:
                complete &= check(server, transport, folder, peers, options.binary.resolve(), options.out.resolve())
    return int(not complete)


if __name__ == "__main__":
    sys.exit(main())
