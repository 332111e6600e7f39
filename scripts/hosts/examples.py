"""Turns the example of a row of the table into a scenario for the list server."""

import re

from hosts.common import CouldNotRun, Json

REPEAT = re.compile(r"<(.)\*(\d+)>", re.DOTALL)
ABOUT_THE_LIST = {"tools", "copies", "nextCursor", "cursors", "pages"}
ABOUT_THE_SERVER = {"key", "result", "instructions", "capabilities", "revisions", "start_s", "delay_s", "http", "sse"}


def plain_tool(name: str) -> Json:
    return {"name": name, "description": f"The tool {name}.", "inputSchema": {"type": "object", "properties": {}}}


def expand(value: Json) -> Json:
    """In a string, `<a*3>` stands for `aaa`."""
    if isinstance(value, str):
        return REPEAT.sub(lambda repeat: repeat[1] * int(repeat[2]), value)
    if isinstance(value, list):
        return [expand(member) for member in value]
    if isinstance(value, dict):
        return {expand(name): expand(member) for name, member in value.items()}
    return value


def pages_of(example: Json) -> list[Json]:
    tools = example.get("tools", [plain_tool("t")])
    if "copies" in example:
        tools = [tool | {"name": f"{tool['name']}{number}"} for number in range(example["copies"]) for tool in tools]
    cursors = list(example.get("cursors", [example["nextCursor"]] if "nextCursor" in example else []))
    cursors += [f"p{number}" for number in range(len(cursors) + 1, example.get("pages", 1))]
    pages: list[Json] = [{"tools": tools}]
    for number, cursor in enumerate(cursors, start=2):
        pages[-1]["nextCursor"] = cursor
        pages.append({"tools": [plain_tool(f"page{number}")]})
    return pages


def scenario_of(example: Json) -> Json:
    if unknown := example.keys() - ABOUT_THE_LIST - ABOUT_THE_SERVER:
        raise CouldNotRun(f"an example has the member {min(unknown)}, which examples.py does not know")
    example = expand(example)
    rest = {name: value for name, value in example.items() if name in ABOUT_THE_SERVER}
    return {"key": "lab", **rest, "pages": pages_of(example)}
