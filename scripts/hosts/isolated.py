"""One run, inside the namespaces that run.py makes: starts the stand-in, then the host, and writes what was seen.

Usage: python -m hosts.isolated HOST PROGRAM SCRATCH, where SCRATCH holds scenario.json and gets seen.json.
"""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from hosts.common import HERE, Json, read_json, write_json
from hosts.launchers import HOSTS
from hosts.stand_in import StandIn

PATIENCE_SECONDS = 90


def seconds_allowed(scenario: Json) -> float:
    return PATIENCE_SECONDS + scenario.get("start_s", 0) + scenario.get("delay_s", 0)


def bring_up_loopback() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this network has more than loopback, so no host is started")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def main() -> None:
    host, program, scratch = HOSTS[sys.argv[1]], sys.argv[2], Path(sys.argv[3])
    bring_up_loopback()
    scenario = read_json(scratch / "scenario.json")
    home, work, receipts = scratch / "home", scratch / "work", scratch / "receipts"
    home.mkdir()
    work.mkdir()
    receipts.touch()
    stand_in = StandIn(host, scenario, receipts)
    threading.Thread(target=stand_in.serve_forever, daemon=True).start()

    arguments = ["-I", str(HERE / "list_server.py"), str(scratch / "scenario.json"), str(receipts)]
    server: Json = {"command": sys.executable, "args": arguments}
    if scenario.get("http") or scenario.get("sse"):
        server = {"url": f"{stand_in.url}/mcp"}
    launch = host.configure(home, stand_in.url, scenario["key"], server)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "DO_NOT_TRACK": "1", **launch.environment}
    process = subprocess.Popen([program, *launch.arguments], cwd=work, env=environment, stdin=subprocess.DEVNULL)
    deadline = time.monotonic() + seconds_allowed(scenario)
    # The host need not finish: it ends with this process, which is the first of its namespace.
    while process.poll() is None and time.monotonic() < deadline and not stand_in.finished.wait(0.05):
        pass
    seen = {"turns": stand_in.turns, "before": stand_in.answered_before_first_turn, "answered": stand_in.answered()}
    write_json(scratch / "seen.json", seen)


if __name__ == "__main__":
    main()
