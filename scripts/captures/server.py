"""A Python SDK server with three of server-everything's tools, so that one plan suits both.

Usage: server.py json|stream|sse PORT [CERTIFICATE KEY]
"""

import asyncio
import random
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.transport_security import TransportSecuritySettings

server = MCPServer("wire-cases", log_level="ERROR")
WORDS = [
    "sala",
    "reunión",
    "Atitlán",
    "capacity",
    "floor",
    "monday",
    "projector",
    "12",
    "2031",
    "ocupada",
    "free",
    "<b>",
    "&",
    "año",
]


@server.tool()
def echo(message: str) -> str:
    return message


@server.tool(name="get-resource-links")
def links(count: int) -> str:
    return " ".join(f"{random.choice(WORDS)}{random.randrange(99)}" for _ in range(4 * count**3 + random.randrange(20)))


@server.tool(name="trigger-long-running-operation")
async def operate(duration: float, steps: int, context: Context) -> str:
    for step in range(steps):
        await asyncio.sleep(duration / steps)
        await context.report_progress(step + 1, steps)
    return f"done in {duration} s"


if __name__ == "__main__":
    mode, port, *identity = sys.argv[1:]
    # Only the recorder's own namespace can reach this server, under a name that is not localhost.
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    if mode == "sse":
        app = server.sse_app(transport_security=security)
    else:
        app = server.streamable_http_app(json_response=mode == "json", transport_security=security)
    certificate, key = identity or (None, None)
    uvicorn.run(app, host="0.0.0.0", port=int(port), log_level="error", ssl_certfile=certificate, ssl_keyfile=key)
