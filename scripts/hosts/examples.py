"""Turns the example of a row of the table into a scenario for the list server."""

import re

from hosts.common import Json

REPEAT = re.compile(r"<(.)\*(\d+)>", re.DOTALL)
ABOUT_THE_LIST = ("tools", "copies", "nextCursor", "pages")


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
    pages: list[Json] = [{"tools": tools}]
    for number in range(2, example.get("pages", 2 if "nextCursor" in example else 1) + 1):
        pages[-1]["nextCursor"] = example.get("nextCursor", "2") if number == 2 else str(number)
        pages.append({"tools": [plain_tool(f"page{number}")]})
    return pages


def scenario_of(example: Json) -> Json:
    example = expand(example)
    rest = {name: value for name, value in example.items() if name not in ABOUT_THE_LIST}
    return {"key": "lab", **rest, "pages": pages_of(example)}
