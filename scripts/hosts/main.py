"""Shows tool lists to real hosts, offline."""

import argparse
import os
import sys
from pathlib import Path

from hosts.common import PROJECT, CouldNotRun
from hosts.install import LATEST, install
from hosts.launchers import HOSTS
from hosts.observe import observe, read_list
from hosts.store import store

VERSIONS = {"claude-code": "2.1.358", "codex": "0.177.3", "gemini-cli": "0.72.0"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="verify-hosts", description=__doc__)
    parser.add_argument("mode", choices=["observe"])
    parser.add_argument("files", nargs="+", type=Path, metavar="LIST.json")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--host", action="append", choices=HOSTS)
    parser.add_argument("--latest", action="store_true")
    parser.add_argument("--cache", type=Path, default=os.environ.get("MCP_LAB_HOSTS", PROJECT / "target/hosts"))
    options = parser.parse_intermixed_args()
    lists = {file.stem: read_list(file) for file in options.files if file.name != "truth.json"}
    versions = {name: LATEST if options.latest else VERSIONS[name] for name in options.host or HOSTS}
    hosts = [install(HOSTS[name], version, options.cache.resolve()) for name, version in versions.items()]
    for name, tool_list in lists.items():
        for installed in hosts:
            fates = observe(installed, tool_list)
            store(options.out, name, tool_list, installed, fates)
            offered = sum(fate.sent is not None for fate in fates.values())
            print(f"{installed.host.name} {name}: {offered} of {len(fates)} tools offered", flush=True)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CouldNotRun as problem:
        print(f"verify-hosts: {problem}", file=sys.stderr)
        sys.exit(2)
