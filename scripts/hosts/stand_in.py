"""The HTTP server on loopback that stands in for a model's API. It also serves the scenario, at /mcp."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from hosts.common import Json
from hosts.launchers.base import Host
from hosts.list_server import ListServer

CHARACTERS_PER_TOKEN = 4


class StandIn(ThreadingHTTPServer):
    """Keeps each turn. If the scenario has a result, it answers the first turn with a call of the first tool."""

    def __init__(self, host: Host, scenario: Json, receipts: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.host = host
        self.scenario = scenario
        self.receipts = receipts
        self.mcp = ListServer(scenario, receipts)
        self.started = time.monotonic()
        self.turns: list[Json] = []
        self.answered_before_first_turn: list[Json] = []
        self.finished = threading.Event()

    def answered(self) -> list[Json]:
        return [json.loads(line) for line in self.receipts.read_text().splitlines()]

    def take_turn(self, request: Json) -> list[Json]:
        self.turns.append(request)
        if len(self.turns) == 1:
            self.answered_before_first_turn = self.answered()
            if "result" in self.scenario and (tools := self.host.tools(request)):
                return self.host.call(request, tools[0])
        self.finished.set()
        return self.host.say("ok")


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, request = urlsplit(self.path).path, json.loads(body)
        if path == "/mcp":
            self.serve_scenario(request)
        elif self.server.host.is_turn(path, request):
            self.send_events(self.server.take_turn(request))
        elif path.endswith(("/count_tokens", ":countTokens")):
            tokens = len(body) // CHARACTERS_PER_TOKEN
            self.send_json({"input_tokens": tokens, "totalTokens": tokens})
        else:
            self.send_events(self.server.host.say("ok"))

    def do_GET(self) -> None:
        self.send(405 if self.path == "/mcp" else 404, "text/plain", b"")

    def serve_scenario(self, request: Json) -> None:
        time.sleep(max(0, self.server.started + self.server.scenario.get("start_s", 0) - time.monotonic()))
        reply = self.server.mcp.reply(request)
        if reply is None:
            self.send(202, "text/plain", b"")
        elif self.server.scenario.get("sse"):
            self.send_events([reply])
        else:
            self.send_json(reply)

    def send_json(self, value: Json) -> None:
        self.send(200, "application/json", json.dumps(value).encode())

    def send_events(self, events: list[Json]) -> None:
        stream = ""
        for event in events:
            if "type" in event:
                stream += f"event: {event['type']}\n"
            stream += f"data: {json.dumps(event)}\n\n"
        self.send(200, "text/event-stream", stream.encode())

    def send(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Json) -> None:
        """Requests are kept, not printed."""
