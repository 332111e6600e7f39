"""Lists a server's tools and calls `look` with the official Python client. It fails if the client refuses either.

Usage: look_client.py URL
"""

import asyncio
import sys

from mcp import Client


async def main(url: str) -> None:
    async with Client(url) as client:
        await client.list_tools()
        await client.call_tool("look", {})


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
