"""`correlate` beside tshark, on 16,000 MCP messages in TLS among unrelated traffic, and on ten times as much."""

import json
import random
import ssl
import struct
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from common import Bench, Row, Usage, timed

CALLS = 8000
CALLS_A_CONNECTION = 100
SEGMENT = 1448
ADDRESS_SPACE_KB = 1_500_000
WORDS = ["room", "floor", "Monday", "projector", "Atitlán", "free", "booked", "12", "10:30", "capacity"]
SYN, PUSH, ACK = 0x02, 0x08, 0x10


class Capture:
    """A pcap file of Ethernet frames, and its clock."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.now, self.frames, self.connections = file, 1.79e9, 0, 0
        file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))

    def add(self, packet: bytes) -> None:
        self.now += 20e-6
        self.frames += 1
        frame = b"\x02\0\0\0\0\x01\x02\0\0\0\0\x02\x08\0" + packet
        self.file.write(struct.pack("<IIII", int(self.now), int(self.now % 1 * 1e6), len(frame), len(frame)) + frame)


class Connection:
    """Real TLS 1.3 between two ends in memory, over made-up TCP. Side 0 is the client."""

    def __init__(self, capture: Capture, host: int, client: ssl.SSLContext, server: ssl.SSLContext) -> None:
        capture.connections += 1
        self.capture, self.sent = capture, [0, 0]
        self.addresses = [bytes([192, 0, 2, 10]), bytes([198, 51, 100, host])]
        self.ports = [10_000 + capture.connections % 50_000, 443]
        self.inboxes, self.outboxes = [ssl.MemoryBIO(), ssl.MemoryBIO()], [ssl.MemoryBIO(), ssl.MemoryBIO()]
        self.ends = [
            client.wrap_bio(self.inboxes[0], self.outboxes[0], server_hostname=f"host{host}.example.test"),
            server.wrap_bio(self.inboxes[1], self.outboxes[1], server_side=True),
        ]
        for side, flags in [(0, SYN), (1, SYN | ACK), (0, ACK)]:
            self.segment(side, flags)
        for side in [0, 1, 0, 1]:
            try:
                self.ends[side].do_handshake()
            except ssl.SSLWantReadError:
                pass
            self.inboxes[1 - side].write(self.flush(side))

    def send(self, side: int, data: bytes) -> None:
        self.ends[side].write(data)
        self.flush(side)

    def flush(self, side: int) -> bytes:
        data = self.outboxes[side].read()
        for number, start in enumerate(range(0, len(data), SEGMENT)):
            is_last = start + SEGMENT >= len(data)
            self.segment(side, ACK | PUSH * is_last, data[start : start + SEGMENT])
            if number % 2 or is_last:
                self.segment(1 - side, ACK)
        return data

    def segment(self, side: int, flags: int, data: bytes = b"") -> None:
        addresses = self.addresses[side] + self.addresses[1 - side]
        ip = struct.pack(">HHIBBH", 0x4500, 40 + len(data), 0, 64, 6, 0) + addresses
        ports, numbers = (self.ports[side], self.ports[1 - side]), (self.sent[side], self.sent[1 - side])
        self.capture.add(ip + struct.pack(">HHIIBBHI", *ports, *numbers, 0x50, flags, 65535, 0) + data)
        self.sent[side] += len(data) + bool(flags & SYN)


def generate(folder: Path, calls: int) -> None:
    """Writes capture.pcap, app.ndjson and keys.txt. The keys open the MCP connections only."""
    folder.mkdir()
    identity = folder / "identity.pem"
    names = ["-subj", "/CN=bench", "-addext", "subjectAltName=DNS:*.example.test"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"]
    identity.write_bytes(subprocess.check_output(["openssl", "req", "-x509", *key, *names], stderr=subprocess.DEVNULL))
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(identity)
    ours, others = (ssl.create_default_context(cafile=identity) for _ in range(2))
    ours.keylog_filename = str(folder / "keys.txt")
    chance = random.Random(1)

    def words(most: int) -> str:
        return " ".join(chance.choices(WORDS, k=chance.randrange(most)))

    with (folder / "capture.pcap").open("wb") as file, (folder / "app.ndjson").open("w", encoding="utf-8") as lines:
        capture = Capture(file)

        def log(direction: str, message: dict[str, Any]) -> None:
            capture.now += chance.uniform(0.0002, 0.002)
            timestamp = datetime.fromtimestamp(capture.now, UTC).isoformat()
            print(json.dumps({"timestamp": timestamp, "direction": direction, "message": message}), file=lines)
            capture.now += chance.uniform(0.0002, 0.002)

        def http(start: str, message: dict[str, Any]) -> bytes:
            body = json.dumps(message, separators=(",", ":"), ensure_ascii=False).encode()
            return f"{start}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

        for call in range(calls):
            if call % CALLS_A_CONNECTION == 0:
                mcp = Connection(capture, 1, ours, server)
            if call % 20 == 0:
                download = Connection(capture, chance.randrange(2, 100), others, server)
            params = {"name": "search", "arguments": {"query": words(30)}}
            request = {"jsonrpc": "2.0", "id": call, "method": "tools/call", "params": params}
            log("CLIENT_TO_SERVER", request)
            mcp.send(0, http("POST /mcp HTTP/1.1\r\nHost: host1.example.test", request))
            if call % 4 == 0:
                download.send(0, bytes(chance.randrange(300, 900)))
            download.send(1, bytes(chance.randrange(12_000, 31_500)))
            capture.now += chance.uniform(0.002, 0.03)
            response = {"jsonrpc": "2.0", "id": call, "result": {"content": [{"type": "text", "text": words(300)}]}}
            mcp.send(1, http("HTTP/1.1 200 OK", response))
            log("SERVER_TO_CLIENT", response)


def best_of_three(bench: Bench, command: list[str]) -> Usage:
    return Usage(min(timed(command) for _ in range(3)), bench.peak_megabytes(command))


def correlate(bench: Bench, folder: Path, calls: int, keys: bool) -> Usage:
    """Times it, once a run under `ulimit -v` has shown that the messages are found."""
    command = [bench.binary, "correlate", str(folder / "capture.pcap"), "--log", str(folder / "app.ndjson")]
    command += ["--format", "json", *(["--keylog", str(folder / "keys.txt")] if keys else [])]
    wanted = b'"confidence":"exact"' if keys else b'"confidence":"inferred"'
    limited = ["sh", "-c", f'ulimit -v {ADDRESS_SPACE_KB} && exec "$@"', "sh", *command]
    with subprocess.Popen(limited, stdout=subprocess.PIPE) as process:
        found = sum(wanted in line for line in process.stdout or [])
    assert found >= 2 * calls * (1 if keys else 0.99), f"only {found} of {2 * calls} messages were found"
    return best_of_three(bench, command)


def run(bench: Bench) -> list[Row]:
    tshark = bench.need("tshark")
    bench.need("openssl")
    usual, tenfold = bench.scratch / "usual", bench.scratch / "tenfold"
    generate(usual, CALLS)
    keys = f"tls.keylog_file:{usual / 'keys.txt'}"
    theirs = best_of_three(bench, [str(tshark), "-r", str(usual / "capture.pcap"), "-o", keys, "-Y", "json"])
    with_keys, without = (correlate(bench, usual, CALLS, keys) for keys in (True, False))
    generate(tenfold, 10 * CALLS)
    large = correlate(bench, tenfold, 10 * CALLS, keys=False).seconds
    return [
        Row("correlate with keys", "s", with_keys.seconds, "tshark -Y json", theirs.seconds, 10),
        Row("correlate with keys, memory", "MB", with_keys.megabytes, "tshark -Y json", theirs.megabytes, 4),
        Row("correlate without keys", "s", without.seconds, "itself with keys", with_keys.seconds, 0.5),
        Row("correlate without keys, ten times the input", "s", large, "12 times its time", 12 * without.seconds, 1),
    ]
