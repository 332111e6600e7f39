"""A release build from nothing: its time on the clock, and the CPU time of each crate."""

import os
import subprocess
from collections import Counter
from pathlib import Path

from common import PROJECT, Bench, Row, timed

TIMER = """#!/usr/bin/env bash
name=${{CARGO_PKG_NAME:-cargo}}
[ "$CARGO_BIN_NAME" != mcp-lab ] || name=linking
TIMEFORMAT="%U %S $name"
{{ time {compiler} "$@" 2>&3; }} 3>&2 2>>"{times}"
"""


def run(bench: Bench) -> list[Row]:
    times = bench.scratch / "times"
    env = os.environ | {"CARGO_TARGET_DIR": str(bench.scratch / "target"), "LC_ALL": "C"}
    for variable, compiler in [("RUSTC_WRAPPER", ""), ("CC", "cc")]:
        timer = Path(f"timed-{compiler or 'rustc'}").resolve()
        timer.write_text(TIMER.format(compiler=compiler, times=times))
        timer.chmod(0o755)
        env[variable] = str(timer)
    manifest = ["--locked", "--manifest-path", str(PROJECT / "Cargo.toml")]
    subprocess.run(["cargo", "fetch", "--quiet", *manifest], check=True)
    seconds = timed(["cargo", "build", "--release", *manifest], env=env)

    spent: Counter[str] = Counter()
    for line in times.read_text().splitlines():
        user, system, name = line.split(" ")
        spent[name] += round(1000 * (float(user) + float(system)))
    print(f"A cold build takes {seconds:.0f} s on {os.cpu_count()} cores, and {spent.total() / 1000:.0f} s of CPU:")
    for name, milliseconds in spent.most_common(12):
        print(f"    {milliseconds / 1000:4.0f} s  {name}")
    return []
