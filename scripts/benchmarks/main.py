"""Runs mcp-lab beside its peers and prints the ratios. The exit status is 1 if a goal is missed."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import build
import call
import conform
import correlate
import endurance
import load
import regression
import serve
import shim
import stores
import tools
from common import PROJECT, Bench, Row

PARTS = {
    "correlate": correlate.run,
    "conform": conform.run,
    "tools": tools.run,
    "call": call.run,
    "record": shim.run,
    "regression": regression.run,
    "serve": serve.run,
    "load": load.run,
    "stores": stores.run,
    "endurance": endurance.run,
    "build": build.run,
}


def show(row: Row) -> None:
    def figure(value: float) -> str:
        return f"{value:,.0f} {row.unit}" if value >= 100 else f"{value:.3g} {row.unit}"

    verdict = "met" if row.ratio >= row.goal else "MISSED"
    print(f"{row.work}: {figure(row.ours)}; {row.peer}: {figure(row.theirs)}")
    print(f"    ratio {row.ratio:.2f}, goal {row.goal:g}, {verdict}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--binary", default=PROJECT / "target/release/mcp-lab", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    binary, peers = str(options.binary.resolve()), Path(os.environ["MCP_LAB_PEERS"]).resolve()
    rows: list[Row] = []
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            for row in PARTS[name](Bench(binary, Path(scratch), peers)):
                show(row)
                rows.append(row)
            os.chdir(PROJECT)
    return int(any(row.ratio < row.goal for row in rows))


if __name__ == "__main__":
    sys.exit(main())
