#!/usr/bin/env python3
"""Records captures of real MCP stacks over TLS, to measure how well `correlate` does without keys.

Usage: record.py MCP_LAB FOLDER FIRST_SEED COUNT      (score them with score.py)

A seed chooses the client, the TLS front, the server, the calls, the network and the log's clock.
The truth is what `correlate` reads with the keys. All traffic stays between two network
namespaces. Needs root, $MCP_LAB_PEERS (see scripts/install-peers), and from Debian: nginx-light,
haproxy, caddy, curl, openssl, tcpdump, wireshark-common and iproute2.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from network import CLIENT, NAME, SERVER, Host, Link, stop

Json = dict[str, Any]
HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ["MCP_LAB_PEERS"])
PYTHON = PEERS / "python/bin/python"
EVERYTHING = PEERS / "node/node_modules/@modelcontextprotocol/server-everything/dist/index.js"

SERVERS = {"python-json": 1, "python-stream": 2, "everything": 3, "python-old-sse": 4}
FRONTS = {
    "nginx": 8100,
    "nginx-gzip-tls12": 8200,
    "haproxy": 8300,
    "caddy": 8400,
    "caddy-zstd": 8500,
    "edge": 8600,
    "uvicorn": 8700,
}
CLIENTS = [
    "python-sdk",
    "python-sdk-stateless",
    "python-curl",
    "python-curl-h2",
    "node-sdk",
    "node-h2",
    "node-h2",
    "mcp-lab",
]
WORDS = [
    "sala",
    "reunión",
    "Atitlán",
    "book",
    "the",
    "room",
    "for",
    "año",
    "2031",
    "<10:00>",
    "&",
    '"quoted"',
    "🏢",
    "please",
]


@dataclass
class Case:
    client: str
    front: str
    server: str
    delay_ms: int
    loss: float
    clock_offset_ms: int
    lookalike: bool
    damage: str

    @staticmethod
    def draw(chance: random.Random) -> "Case":
        client, front = chance.choice(CLIENTS), chance.choice(list(FRONTS))
        server = chance.choice(list(SERVERS)[: 4 if client.endswith("-sdk") else 3])
        if front == "uvicorn" and (server == "everything" or client == "node-h2"):
            front = "edge"
        return Case(
            client=client + ("-sse" if server == "python-old-sse" else ""),
            front=front,
            server=server,
            delay_ms=chance.choice([0, 2, 10, 20, 60]),
            loss=chance.choice([0, 0, 0, 0.02]),
            clock_offset_ms=chance.choice([0, 0, 0, chance.randrange(-90_000, 90_000), 450, -21_600_000, 19_802_300]),
            lookalike=chance.random() < 0.2,
            damage=chance.choice(["none"] * 6 + ["late-start", "snap-length"]),
        )


def plan(chance: random.Random) -> list[Json]:
    def request() -> Json:
        words = chance.choices(WORDS, k=chance.choice([1, 3, 10, 40, 600]) + chance.randrange(9))
        tools: list[tuple[str, Json]] = [
            ("echo", {"message": " ".join(words)}),
            ("get-resource-links", {"count": chance.choice([1, 2, 3, 4, 6, 10])}),
            (
                "trigger-long-running-operation",
                {"duration": chance.choice([0.01, 0.1, 0.3]), "steps": chance.randrange(1, 5)},
            ),
        ]
        if chance.random() < 0.2:
            return {"method": chance.choice(["tools/list", "prompts/list"])}
        name, arguments = chance.choices(tools, [3, 2, 2])[0]
        return {"method": "tools/call", "params": {"name": name, "arguments": arguments}}

    widths = chance.choice([[1], [1, 1, 1, 2, 4]])
    steps = range(chance.randrange(5, 12))
    return [
        {"pause": chance.choice([0, 0, 0.02, 0.3]), "requests": [request() for _ in range(chance.choice(widths))]}
        for _ in steps
    ]


def start_servers(host: Host) -> None:
    subject = ["-subj", f"/CN={NAME}", "-addext", f"subjectAltName=DNS:{NAME}", "-addext", "basicConstraints=CA:FALSE"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "cert.pem.key"]
    host.run("openssl", "req", "-x509", *key, *subject, "-out", "cert.pem", stderr=subprocess.DEVNULL)
    identity = [host.folder / "cert.pem", host.folder / "cert.pem.key"]
    quiet: Json = {"stdout": subprocess.DEVNULL, "stderr": (host.folder / "servers.log").open("a")}

    nginx = "daemon off; user root; pid nginx.pid; events {} http { access_log off; proxy_http_version 1.1;"
    nginx += f"ssl_certificate {identity[0]}; ssl_certificate_key {identity[1]}; client_body_buffer_size 1m;"
    haproxy = "defaults\n mode http\n timeout connect 9s\n timeout client 99s\n timeout server 99s\n"
    caddy = "{\n admin off\n auto_https off\n}\n"
    for mode, number in [("json", 1), ("stream", 2), ("sse", 4)]:
        host.start(PYTHON, HERE / "server.py", mode, 8000 + number, **quiet)
        host.start(PYTHON, HERE / "server.py", mode, FRONTS["uvicorn"] + number, *identity, **quiet)
    host.start("env", "PORT=8003", "node", EVERYTHING, "streamableHttp", **quiet)
    for number in SERVERS.values():
        upstream = f"127.0.0.1:{8000 + number}"
        for front, settings in [
            ("nginx", "ssl_protocols TLSv1.3;"),
            ("nginx-gzip-tls12", "ssl_protocols TLSv1.2; gzip on; gzip_types application/json;"),
        ]:
            nginx += f"server {{ listen {FRONTS[front] + number} ssl http2; {settings} location / {{ proxy_pass http://{upstream}; }} }}"
        haproxy += f"listen s{number}\n bind :{FRONTS['haproxy'] + number} ssl crt cert.pem alpn h2,http/1.1\n server s {upstream}\n"
        for front, settings in [("caddy", ""), ("caddy-zstd", "encode zstd gzip")]:
            caddy += f":{FRONTS[front] + number} {{\n tls {identity[0]} {identity[1]}\n {settings}\n reverse_proxy {upstream}\n}}\n"
        host.start("node", HERE / "edge.mjs", FRONTS["edge"] + number, 8000 + number, *identity, **quiet)
    for name, text in [("nginx.conf", nginx + "}"), ("haproxy.cfg", haproxy), ("Caddyfile", caddy)]:
        (host.folder / name).write_text(text)
    host.start("nginx", "-p", host.folder, "-c", "nginx.conf", "-e", "stderr", **quiet)
    host.start("haproxy", "-f", "haproxy.cfg", **quiet)
    host.start("env", f"HOME={host.folder}", "caddy", "run", **quiet)
    listeners = len(SERVERS) * (len(FRONTS) + 1) - 1
    for _ in range(120):
        if len(subprocess.check_output(host.inside("ss", "-Hltn")).splitlines()) >= listeners:
            return
        time.sleep(1)
    sys.exit(f"the servers did not start:\n{(host.folder / 'servers.log').read_text()}")


def client_commands(binary: Path, case: Case, steps: list[Json], stem: Path) -> list[list[object]]:
    """They log to STEM.ndjson, and write their keys to STEM.keys."""
    url = (
        f"https://{NAME}:{FRONTS[case.front] + SERVERS[case.server]}/{'sse' if case.client.endswith('-sse') else 'mcp'}"
    )
    planned, log, keys = (stem.with_suffix(suffix) for suffix in (".plan", ".ndjson", ".keys"))
    planned.write_text(json.dumps(steps))
    trust = [f"{name}=cert.pem" for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")]
    prefix: list[object] = ["env", "no_proxy=*", "NO_PROXY=*", *trust, f"SSLKEYLOGFILE={keys}"]
    language, _, mode = case.client.partition("-")
    if language == "python":
        return [[*prefix, PYTHON, HERE / "client.py", mode, url, planned, log]]
    if language == "node":
        return [[*prefix, "node", f"--tls-keylog={keys}", HERE / "client.mjs", mode, url, planned, log]]
    calls = [step["requests"][0].get("params") for step in steps[:5]]
    words = [
        [call["name"], *(f"{name}:={json.dumps(it)}" for name, it in call["arguments"].items())] if call else []
        for call in calls
    ]
    return [[*prefix, binary, "call", "--ca-cert", "cert.pem", "--transcript", log, url, *call] for call in words]


def record(binary: Path, host: Host, link: Link, seed: int, out: Path) -> None:
    chance = random.Random(seed)
    case = Case.draw(chance)
    link.delay, link.jitter, link.loss = case.delay_ms / 1e3, case.delay_ms * chance.choice([0, 0.2]) / 1e3, case.loss
    stem = host.folder / str(seed)
    capture, log, keys = (stem.with_suffix(suffix) for suffix in (".pcap", ".ndjson", ".keys"))
    with capture.open("wb") as file:
        options = ["-i", "wire", "-U", "--immediate-mode", "-B", "32768", "-w", "-"]
        tcpdump = host.start("tcpdump", *options, "tcp", stdout=file, stderr=subprocess.PIPE)
    assert tcpdump.stderr and b"listening" in tcpdump.stderr.readline()
    # Another user of the same server, whose log and keys we lack.
    other = client_commands(binary, case, plan(chance), host.folder / f"{seed}-other")[: case.lookalike]
    others = [host.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in other]
    try:
        for command in client_commands(binary, case, plan(chance), stem):
            host.run(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(0.5)
    finally:
        for process in [*others, tcpdump]:
            stop(process)

    report = json.loads(
        subprocess.check_output([binary, "correlate", capture, "--log", log, "--keylog", keys, "--format", "json"])
    )
    messages = [message for message in report["messages"] if message["line"]]
    if unread := [message["line"] for message in messages if message["confidence"] != "exact"]:
        (out / "left-out").mkdir(parents=True, exist_ok=True)
        for file_to_examine in (capture, log, keys):
            shutil.copy(file_to_examine, out / "left-out")
        raise ValueError(f"the keys did not reveal lines {unread} of {case}")

    folder = out / f"{seed}-{case.client}-{case.front}-{case.server}"
    folder.mkdir(parents=True)
    # The cut falls just before a request, so that no message is half in the capture.
    starts = [
        it["frames"][0]
        for it in messages
        if not any(other["frames"][0] < it["frames"][0] <= other["last_frame"] for other in messages)
    ]
    skipped = sorted(starts)[len(starts) // 3] - 1 if case.damage == "late-start" else 0
    cut = ["-s", "82"] if case.damage == "snap-length" else []
    subprocess.run(
        ["editcap", "-F", "pcap", *cut, capture, folder / "capture.pcap", *([f"1-{skipped}"] if skipped else [])],
        check=True,
    )
    truth = []
    for message in messages:
        frames = [frame - skipped for frame in message["frames"] if frame > skipped]
        truth.append(
            {
                "line": message["line"],
                "method": message["method"],
                "frames": frames,
                "last_frame": max(frames, default=None),
            }
        )
    (folder / "truth.json").write_text(
        json.dumps({"about": str(case), "clock_offset_ms": case.clock_offset_ms, "messages": truth}) + "\n"
    )
    with (folder / "app.ndjson").open("w", encoding="utf-8") as file:
        for line in log.read_text(encoding="utf-8").splitlines():
            logged = json.loads(line)["timestamp"]
            shifted = datetime.fromisoformat(logged) + timedelta(milliseconds=case.clock_offset_ms)
            print(line.replace(logged, shifted.isoformat(), 1), file=file)
    shutil.copy(keys, folder / "keys.txt")
    print(seed, case, len(truth), "messages", flush=True)


def main(binary: str, out: str, first: str, count: str) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        client, server = Host(stack, CLIENT, folder), Host(stack, SERVER, folder)
        link = Link(client, server)
        start_servers(server)
        for seed in range(int(first), int(first) + int(count)):
            try:
                record(Path(binary).resolve(), client, link, seed, Path(out).resolve())
            except (ValueError, subprocess.SubprocessError) as error:
                print(seed, "left out:", error, flush=True)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) != 5 else main(*sys.argv[1:])
