"""The memory of `serve --http` over a million requests on 20,000 connections."""

import json
import socket
import urllib.parse

from common import Bench, Row, listening, megabytes
from stores import slot


def post(tool: str, arguments: dict[str, str], connection: str = "keep-alive") -> bytes:
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: {connection}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def run(bench: Bench) -> list[Row]:
    mix = post("list_rooms", {}) + post("check_availability", slot(0)) + post("check_availability", {})
    fifty = mix * 16 + post("no_such_tool", {}) + post("list_reservations", {}, "close")
    resident = []
    with listening([bench.binary, "serve", "--http", "--port", "0"], bench.scratch) as (url, pid):
        address = ("127.0.0.1", urllib.parse.urlsplit(url).port)
        for _ in range(10):
            for _ in range(2000):
                with socket.create_connection(address) as connection, connection.makefile("rb") as replies:
                    connection.sendall(fifty)
                    assert replies.read().count(b"HTTP/1.1 200") == 50
            resident.append(megabytes(pid, "VmRSS"))
    return [Row("memory over a million requests", "MB", max(resident), "after the first tenth", resident[0], 0.8)]
