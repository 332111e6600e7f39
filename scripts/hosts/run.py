"""Shows one scenario to one host, with no network but loopback."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hosts.common import HERE, CouldNotRun, Json, read_json, write_json
from hosts.install import Installed
from hosts.isolated import seconds_allowed
from hosts.launchers.base import SentTool, Shown

SPARE_SECONDS = 30

# The process namespace ends whatever a host leaves behind.
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
if os.geteuid() != 0:
    UNSHARE.append("--map-root-user")


@dataclass(frozen=True)
class Run:
    turns: list[Json]  # The requests to the model.
    tools: list[SentTool]
    shown: Shown | None
    was_listed: bool  # Whether tools/list had been answered before the first turn.
    answered: list[Json]  # The requests to the server.
    output: str


def run(installed: Installed, scenario: Json) -> Run:
    host = installed.host
    seconds = seconds_allowed(scenario) + SPARE_SECONDS
    with tempfile.TemporaryDirectory(prefix="verify-hosts-") as folder:
        scratch = Path(folder)
        write_json(scratch / "scenario.json", scenario)
        inside = [sys.executable, "-B", "-m", "hosts.isolated", host.name, str(installed.program), folder]
        try:
            done = subprocess.run(
                ["nice", *UNSHARE, *inside],
                cwd=HERE.parent,
                env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise CouldNotRun(f"{host.name} did not finish within {seconds} s") from error
        output = done.stdout.decode(errors="replace")
        seen = read_json(scratch / "seen.json") if done.returncode == 0 else {}
    if not (turns := seen.get("turns")):
        raise CouldNotRun(f"{host.name} sent nothing to its model. The run ended with:\n{output[-2000:]}")
    was_listed = any(request["method"] == "tools/list" for request in seen["before"])
    return Run(turns, host.tools(turns[0]), host.shown(turns[-1]), was_listed, seen["answered"], output)
