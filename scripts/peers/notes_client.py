"""Uses notes_server.py through the official Python client, and prints all that it got as JSON.

Usage: notes_client.py MODE (URL | COMMAND...), where MODE is legacy, auto or a stateless revision.
"""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from typing import Any

from mcp import Client, StdioServerParameters
from mcp_types import ElicitRequestParams, ElicitResult
from pydantic import BaseModel

seen: list[object] = []


def keep(result: BaseModel) -> Any:
    plain = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    seen.append(plain)
    return plain


async def agree(context: object, params: ElicitRequestParams) -> ElicitResult:
    seen.append({"question": params.message})
    return ElicitResult(action="accept", content={"sure": True})


async def main(mode: str, target: list[str]) -> None:
    server = target[0] if target[0].startswith("http") else StdioServerParameters(command=target[0], args=target[1:])
    reported: list[float] = []

    async def note_progress(progress: float, total: float | None, message: str | None) -> None:
        reported.append(progress)

    async with AsyncExitStack() as stack:
        client = Client(server, mode=mode, elicitation_callback=agree, read_timeout_seconds=120)
        await stack.enter_async_context(client)
        seen.append({"revision": client.protocol_version, "instructions": client.instructions})
        changes = (
            None if mode == "legacy" else await stack.enter_async_context(client.listen(resources_list_changed=True))
        )
        keep(await client.list_tools())
        keep(await client.call_tool("list_notes"))
        made = keep(await client.call_tool("create_note", {"text": "café"}, progress_callback=note_progress))
        if changes:
            seen.append({"change": type(await anext(aiter(changes))).__name__})
        note_id = made["structuredContent"]["id"]
        keep(await client.call_tool("list_notes"))
        keep(await client.read_resource(f"note://{note_id}"))
        for _ in range(2):
            keep(await client.call_tool("delete_note", {"note_id": note_id}))
    print(json.dumps([*seen, {"progress": reported}]))


asyncio.run(main(sys.argv[1], sys.argv[2:]))
