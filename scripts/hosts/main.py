"""Runs Claude Code, Codex and Gemini CLI offline, to check what mcp-lab says of them.

  verify-hosts [LIST.json…]                    compare the predictions with what the hosts send
  verify-hosts observe [LIST.json…] --out DIR  only keep what the hosts send
  verify-hosts rows [ID…]                      play the example of each row of the table

With no list, it generates some. The exit status is 1 for a disagreement, and 2 if something could not be run.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from hosts.common import PROJECT, CouldNotRun, Json
from hosts.compare import Score, within_reach
from hosts.generator import KINDS, generate
from hosts.install import LATEST, Installed, install
from hosts.launchers import HOSTS
from hosts.observe import observe, read_list
from hosts.predictions import predict, read_table
from hosts.rows import check_rows
from hosts.store import is_observation, store

DISAGREED = 1
COULD_NOT_RUN = 2


def parse_options() -> argparse.Namespace:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(prog="verify-hosts", description=__doc__, formatter_class=formatter)
    cache = os.environ.get("MCP_LAB_HOSTS", PROJECT / "target/hosts")
    add = parser.add_argument
    add("names", nargs="*", metavar="LIST.json | ID", help="a tool list, or for `rows` the id of a row")
    add("--binary", type=Path, metavar="FILE", help="the mcp-lab to ask (default: build this checkout)")
    add("--host", action="append", choices=HOSTS, help="only this host; may be repeated")
    add("--latest", action="store_true", help="run each host's newest release, and not the one in the table")
    add("--seed", type=int, default=1, metavar="N", help="the seed of the generated lists (default: 1)")
    add("--lists", type=int, default=len(KINDS), metavar="N", help="how many to generate (default: %(default)s)")
    add("--out", type=Path, metavar="DIR", help="keep the lists, and what the hosts sent")
    add("--slow", action="store_true", help="for `rows`: also play the rows about time")
    add("--cache", type=Path, default=cache, metavar="DIR", help="where to install (default: %(default)s)")
    options = parser.parse_intermixed_args()
    options.mode = options.names.pop(0) if options.names[:1] in (["observe"], ["rows"]) else "compare"
    if options.mode == "observe" and not options.out:
        parser.error("observe needs --out DIR")
    if options.lists < 1:
        parser.error("--lists must be at least 1")
    return options


def build() -> Path:
    target = PROJECT / "target"
    if subprocess.call(["cargo", "build", "--locked", "--target-dir", str(target)], cwd=PROJECT) != 0:
        raise CouldNotRun("cargo could not build mcp-lab")
    return target / "debug/mcp-lab"


def chosen_lists(options: argparse.Namespace) -> dict[str, Json]:
    if not options.names:
        return generate(options.seed, options.lists)
    # So that DIR/*.json names the lists of a folder that `observe` wrote.
    files = [file for file in map(Path, options.names) if not is_observation(file)]
    if not files or len({file.stem for file in files}) < len(files):
        raise CouldNotRun("name at least one list, and give each a different file name")
    return {file.stem: read_list(file) for file in files}


def install_hosts(options: argparse.Namespace, table: Json, names: list[str]) -> list[Installed]:
    versions = {host["host"]: host["version"] for host in table["hosts"]}
    folder = options.cache.resolve()
    hosts = [install(HOSTS[name], LATEST if options.latest else versions[name], folder) for name in names]
    for installed in hosts:
        name = installed.host.name
        print(f"Running {name} {installed.version}; the table holds for {versions[name]}.", flush=True)
    return hosts


def observe_lists(lists: dict[str, Json], hosts: list[Installed], out: Path) -> int:
    for name, tool_list in lists.items():
        for installed in hosts:
            fates = observe(installed, tool_list)
            store(out, name, tool_list, installed, fates)
            offered = sum(fate.sent is not None for fate in fates.values())
            print(f"{installed.host.name} {name}: {offered} of {len(fates)} tools offered", flush=True)
    return 0


def compare_lists(binary: Path, lists: dict[str, Json], hosts: list[Installed], out: Path | None) -> int:
    scores = {installed.host.name: Score(installed.host.name) for installed in hosts}
    not_compared = 0
    for name, tool_list in lists.items():
        try:
            observed = {installed: observe(installed, tool_list) for installed in hosts}
            if out:
                for installed, fates in observed.items():
                    store(out, name, tool_list, installed, fates)
            predictions = predict(binary, tool_list, list(scores))
        except CouldNotRun as problem:
            print(f"{name} was not compared: {problem}", flush=True)
            not_compared += 1
            continue
        for installed, fates in observed.items():
            host = installed.host.name
            scores[host].add(name, within_reach(tool_list, fates), predictions.get(host, {}))
    print(f"\nCompared {len(lists) - not_compared} of {len(lists)} lists.", *scores.values(), sep="\n")
    if any(score.wrong for score in scores.values()):
        return DISAGREED
    return COULD_NOT_RUN if not_compared else 0


def play_rows(options: argparse.Namespace, table: Json, names: list[str]) -> int:
    by_host: dict[str, list[Json]] = {}
    for row in table["limits"]:
        host = row["id"].partition("/")[0]
        if host in names and (not options.names or row["id"] in options.names):
            by_host.setdefault(host, []).append(row)
    if unknown := set(options.names) - {row["id"] for rows in by_host.values() for row in rows}:
        raise CouldNotRun(f"{min(unknown)} is no row of {', '.join(names)}; see `mcp-lab conform --list --only hosts`")
    hosts = install_hosts(options, table, list(by_host))
    held = [check_rows(installed, by_host[installed.host.name], options.slow) for installed in hosts]
    return 0 if all(held) else DISAGREED


def main() -> int:
    options = parse_options()
    names = [name for name in HOSTS if name in (options.host or HOSTS)]
    lists = {} if options.mode == "rows" else chosen_lists(options)
    binary = options.binary.resolve() if options.binary else build()
    table = read_table(binary)
    if options.mode == "rows":
        return play_rows(options, table, names)
    hosts = install_hosts(options, table, names)
    if options.mode == "observe":
        return observe_lists(lists, hosts, options.out)
    return compare_lists(binary, lists, hosts, options.out)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CouldNotRun, OSError) as problem:
        print(f"verify-hosts: {problem}", file=sys.stderr)
        sys.exit(COULD_NOT_RUN)
