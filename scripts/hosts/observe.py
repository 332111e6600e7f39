"""Finds what a host sends to its model for each tool of a list."""

import copy
import re
from dataclasses import dataclass
from pathlib import Path

from hosts.changed import Difference, differences, plain_text
from hosts.common import CouldNotRun, Json, read_json
from hosts.install import Installed
from hosts.launchers.base import SentTool
from hosts.run import Run, run

MARK = re.compile(r"listed-tool-(\d+)\.")


@dataclass(frozen=True)
class Fate:
    listed: Json
    sent: SentTool | None

    def changes(self) -> list[Difference]:
        if self.sent is None:
            return []
        listed = (self.listed.get("description"), self.listed.get("inputSchema"))
        return differences(self.listed, listed, (self.sent.description, self.sent.schema))


def read_list(path: Path) -> Json:
    match tool_list := read_json(path):
        case {"key": str(), "pages": [_, *_] as pages} if all(isinstance(page, dict) for page in pages):
            return tool_list
    raise CouldNotRun(f'{path} is no tool list: it needs a "key", and "pages" with the results of tools/list')


def listed_tools(tool_list: Json) -> list[Json]:
    """The tools that have a name."""
    tools = [tool for page in tool_list["pages"] if isinstance(page.get("tools"), list) for tool in page["tools"]]
    return [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]


def origins_by_description(listed: list[Json], sent: list[SentTool]) -> dict[str, int]:
    """The position in the list of each sent tool whose description only one listed tool has."""
    positions: dict[str, list[int]] = {}
    for position, tool in enumerate(listed):
        if isinstance(tool.get("description"), str) and (text := plain_text(tool["description"])):
            positions.setdefault(text, []).append(position)
    found = {tool.name: positions.get(str(plain_text(tool.description)), []) for tool in sent}
    return {name: candidates[0] for name, candidates in found.items() if len(candidates) == 1}


def origins_by_mark(installed: Installed, tool_list: Json) -> dict[str, int]:
    """The same from a second run, in which each description is replaced by the tool's position."""
    marked = copy.deepcopy(tool_list)
    marked.pop("result", None)
    for position, tool in enumerate(listed_tools(marked)):
        tool["description"] = f"listed-tool-{position}."
    marks = {tool.name: MARK.search(str(tool.description)) for tool in run(installed, marked).tools}
    return {name: int(mark[1]) for name, mark in marks.items() if mark}


def fates_in(seen: Run, installed: Installed, tool_list: Json) -> list[Fate]:
    """One for each listed tool. Hosts rewrite, cut and hash names, so a name is no evidence of a tool's origin."""
    listed = listed_tools(tool_list)
    origins = origins_by_description(listed, seen.tools)
    if any(tool.name not in origins for tool in seen.tools):
        origins = origins_by_mark(installed, tool_list) | origins
    if strangers := [tool.name for tool in seen.tools if tool.name not in origins]:
        raise CouldNotRun(f"{installed.host.name} sent {strangers[0]!r}, which cannot be traced to a listed tool")
    sent = {origins[tool.name]: tool for tool in seen.tools}
    return [Fate(tool, sent.get(position)) for position, tool in enumerate(listed)]


def observe(installed: Installed, tool_list: Json) -> dict[str, Fate]:
    """By listed name. Of several tools with one name, the first that is offered stands for all."""
    seen = run(installed, tool_list)
    # A host may refuse a key. If it also ignores a plain one, our settings for it are at fault.
    if not seen.answered and not run(installed, {"key": "lab", "pages": [{"tools": []}]}).was_listed:
        raise CouldNotRun(f"{installed.host.name} asked the server nothing. It printed:\n{seen.output[-2000:]}")
    if not seen.was_listed and any(request["method"] == "tools/list" for request in seen.answered):
        raise CouldNotRun(f"{installed.host.name} did not wait for the list of tools")
    fates: dict[str, Fate] = {}
    for fate in fates_in(seen, installed, tool_list):
        name = fate.listed["name"]
        if name not in fates or (fate.sent and not fates[name].sent):
            fates[name] = fate
    return fates
