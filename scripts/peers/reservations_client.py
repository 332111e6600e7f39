"""Books, lists and cancels with the official Python client, and prints the revision that it spoke.

Usage: reservations_client.py MODE (URL | COMMAND [ARGUMENT...]), where MODE is auto or legacy.
The client itself checks each result against the tool's output schema.
"""

import asyncio
import sys

from mcp import Client, StdioServerParameters

SLOT = {"room_id": "room-001", "date": "2099-12-15", "start_time": "10:00", "end_time": "11:00"}
BOOKING = {**SLOT, "reserved_by": "Ana López", "title": "Planificación"}


async def main(mode: str, target: list[str]) -> None:
    server = target[0] if "://" in target[0] else StdioServerParameters(command=target[0], args=target[1:])
    async with Client(server, mode=mode) as client:
        assert len((await client.list_tools()).tools) == 6
        assert len((await client.call_tool("list_rooms", {})).structured_content["rooms"]) == 3

        booked = (await client.call_tool("create_reservation", BOOKING)).structured_content
        assert booked == {"reservation_id": booked["reservation_id"], **BOOKING}
        assert (await client.call_tool("create_reservation", BOOKING)).is_error
        assert (await client.call_tool("check_availability", SLOT)).structured_content["conflicts"] == [booked]
        search = {key: SLOT[key] for key in ("date", "start_time", "end_time")}
        assert len((await client.call_tool("find_available_rooms", search)).structured_content["rooms"]) == 2
        assert (await client.call_tool("list_reservations", {})).structured_content["reservations"] == [booked]

        cancelled = await client.call_tool("cancel_reservation", {"reservation_id": booked["reservation_id"]})
        assert cancelled.structured_content == booked
        assert (await client.call_tool("list_reservations", {})).structured_content["total"] == 0
        print(client.protocol_version, booked["reservation_id"])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
