"""Four official Python clients, two of each era, call a tool side by side. It fails if one gets another's answer.

Usage: several_clients.py URL TOOL ARGUMENT
"""

import asyncio
import sys

from mcp import Client
from mcp.client.sse import sse_client


async def visit(number: int, url: str, tool: str, argument: str) -> None:
    server = sse_client(url) if url.endswith("/sse") else url
    async with Client(server, mode="legacy" if number % 2 else "auto") as client:
        await client.list_tools()
        for turn in (1, 2, 3):
            text = f"python {number} round {turn}"
            result = await client.call_tool(tool, {argument: text})
            assert text in result.model_dump_json(), result


async def main(url: str, tool: str, argument: str) -> None:
    await asyncio.gather(*(visit(number, url, tool, argument) for number in range(4)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
