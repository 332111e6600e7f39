"""An MCP server on HTTP whose delays are known. It prints its URL."""

import asyncio
import itertools
import json
import re
import time

# Of every 100 calls, 80 take 20 ms, 15 take 50 ms and 5 take 200 ms, so no percentile lies at an edge.
DELAYS_MS = [200 if place % 20 == 0 else 50 if place % 5 == 0 else 20 for place in range(100)]
PERCENTILES_MS = {"p50": 20, "p90": 50, "p99": 200}
STALL_SECONDS = 1.0
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    for name in ("wait", "stall")
]


class Server:
    def __init__(self) -> None:
        self.delays = itertools.cycle(DELAYS_MS)
        self.stall_begins: float | None = None

    def delay(self, tool: str) -> float:
        """`stall` answers at once, except in the second after its first two, when nothing is answered."""
        if tool == "wait":
            return next(self.delays) / 1000
        now = time.monotonic()
        self.stall_begins = self.stall_begins or now + 2
        return max(0, self.stall_begins + STALL_SECONDS - now) if now >= self.stall_begins else 0

    async def result(self, method: str, tool: str) -> dict[str, object]:
        if method == "server/discover":
            return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
        if method == "tools/list":
            return {"tools": TOOLS}
        await asyncio.sleep(self.delay(tool))
        return {"content": []}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                request = json.loads(await reader.readexactly(int(length[1])))
                result = await self.result(request["method"], request["params"].get("name", ""))
                body = json.dumps(
                    {"jsonrpc": "2.0", "id": request["id"], "result": result | {"resultType": "complete"}}
                )
                head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                writer.write(f"{head}\r\n\r\n{body}".encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        writer.close()


async def main() -> None:
    listener = await asyncio.start_server(Server().serve, "127.0.0.1", 0, backlog=512)
    print(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/mcp", flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
