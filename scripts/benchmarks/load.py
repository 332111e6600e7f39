"""`load` beside wrk on our own server, and its percentiles on a server whose delays are known."""

import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import delayed_server
from common import Bench, Row, listening
from serve import HEADERS

ROUNDS = 7
SECONDS = 3
CONNECTIONS = 32
# What `load` sends besides the headers that MCP asks for.
MORE_HEADERS = {"Accept-Encoding": "gzip, deflate, br"}


@dataclass
class Run:
    per_second: float
    cpu_microseconds: float
    """For each call, in the program that sends them."""


def output_and_cpu(command: Sequence[str]) -> tuple[str, float]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, resources = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, output
    return output, resources.ru_utime + resources.ru_stime


def load(bench: Bench, url: str, *words: str) -> list[str]:
    return [bench.binary, "load", url, *words, "--max-errors=0", "--format=json"]


def ours(bench: Bench, url: str) -> Run:
    output, cpu = output_and_cpu(load(bench, url, "list_rooms", f"-c{CONNECTIONS}", f"-d{SECONDS}"))
    report = json.loads(output)
    return Run(report["per_second"], 1e6 * cpu / report["calls"])


def wrk_command(bench: Bench, url: str) -> list[str]:
    """wrk gets the body that our client sends, from a transcript of one call."""
    call = [bench.binary, "call", url, "list_rooms", "--transcript=one.ndjson"]
    subprocess.run(call, check=True, stdout=subprocess.DEVNULL)
    messages = (json.loads(line).get("message", {}) for line in Path("one.ndjson").read_text().splitlines())
    request = next(message for message in messages if message.get("method") == "tools/call")
    del request["params"]["_meta"]["progressToken"]
    body = json.dumps(request, separators=(",", ":"))
    Path("post.lua").write_text(f'wrk.method = "POST"\nwrk.body = [[{body}]]\n')
    agent = "/".join(subprocess.check_output([bench.binary, "--version"], text=True).split())
    headers = [f"-H{name}: {value}" for name, value in (HEADERS | MORE_HEADERS | {"User-Agent": agent}).items()]
    return [str(bench.need("wrk")), f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-spost.lua", *headers, url]


def theirs(wrk: list[str], threads: int) -> Run:
    report, cpu = output_and_cpu([*wrk, f"-t{threads}"])
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    calls = int(re.findall(r"(\d+) requests in", report)[0])
    return Run(float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0]), 1e6 * cpu / calls)


def median(runs: Sequence[Run]) -> Run:
    rates, times = [run.per_second for run in runs], [run.cpu_microseconds for run in runs]
    return Run(statistics.median(rates), statistics.median(times))


def speed(bench: Bench) -> list[Row]:
    with listening([bench.binary, "serve", "--http", "--port", "0"], bench.scratch) as (url, _):
        wrk = wrk_command(bench, url)
        rounds = [(ours(bench, url), theirs(wrk, 1), theirs(wrk, 2)) for _ in range(ROUNDS)]
    us, *wrks = (median(runs) for runs in zip(*rounds, strict=True))
    best = max(wrks, key=lambda run: run.per_second)
    print(f"CPU time for each call: load {us.cpu_microseconds:.1f} µs, wrk {best.cpu_microseconds:.1f} µs.")
    return [Row("load, list_rooms", "a second", us.per_second, "wrk", best.per_second, 0.5, more_is_better=True)]


def agreement(work: str, measured: float, known: float) -> Row:
    """The goal is missed if the figure is too low, as well as if it is too high."""
    print(f"{work}: {measured:.1f} ms, and {known:g} ms by design.")
    return Row(f"{work}, error", "ms", max(abs(measured - known), 0.001), "allowed", max(3, known / 50), 1)


def accuracy(bench: Bench) -> list[Row]:
    rows = []
    with listening([sys.executable, "-B", delayed_server.__file__], bench.scratch) as (url, _):

        def latencies(*words: str) -> dict[str, float]:
            return dict(json.loads(subprocess.check_output(load(bench, url, *words, "-d10")))["latency_ms"])

        for pace in ("--concurrency=8", "--rate=200"):
            measured = latencies("wait", pace)
            for name, known in delayed_server.PERCENTILES_MS.items():
                rows.append(agreement(f"load {pace}, {name}", measured[name], known))
        # A tenth of the calls fall due in the stall, so the slowest hundredth waits nine tenths of it or more.
        stalled = latencies("stall", "--rate=200", "--concurrency=1")
        rows.append(agreement("load --rate=200 with a stall, p99", stalled["p99"], 900 * delayed_server.STALL_SECONDS))
    return rows


def run(bench: Bench) -> list[Row]:
    return speed(bench) + accuracy(bench)
