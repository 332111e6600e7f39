"""Looks in a run for each effect that a row can have. Each function gives its evidence, or None."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from hosts.common import Json, brief
from hosts.launchers.base import Shown
from hosts.observe import Fate
from hosts.run import Run


@dataclass(frozen=True)
class Played:
    scenario: Json
    run: Run
    fates: list[Fate]

    @property
    def result(self) -> Json:
        return self.scenario.get("result", {})

    @property
    def blocks(self) -> list[Json]:
        content = self.result.get("content")
        return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def lost_text(played: Played, shown: Shown) -> str | None:
    texts = [block.get(member) for block in played.blocks for member in ("text", "uri", "description")]
    texts += [block["resource"].get("text") for block in played.blocks if isinstance(block.get("resource"), dict)]
    for text in texts:
        if isinstance(text, str) and text not in shown.text and escaped(text) not in shown.text:
            return text
    return None


def lacks_structured_content(played: Played, shown: Shown) -> bool:
    structured = played.result.get("structuredContent")
    compact = json.dumps(structured, ensure_ascii=False, separators=(",", ":"))
    return structured is not None and compact not in shown.text


def server_refused(played: Played) -> str | None:
    return None if played.run.tools else f"none of {len(played.fates)} tools is offered"


def tool_dropped(played: Played) -> str | None:
    dropped = [fate.listed["name"] for fate in played.fates if fate.sent is None]
    return f"{brief(dropped, 60)} left out" if dropped and played.run.tools else None


def tool_renamed(played: Played) -> str | None:
    names = [fate.sent.name for fate in played.fates if fate.sent and not fate.sent.name.endswith(fate.listed["name"])]
    return f"sent as {brief(names[0])}" if names else None


def first_change(played: Played, member: str) -> str | None:
    changes = [change for fate in played.fates for change in fate.changes() if change.path.startswith(member)]
    return changes[0].evidence() if changes else None


def schema_changed(played: Played) -> str | None:
    return first_change(played, "inputSchema")


def truncated(played: Played) -> str | None:
    if isinstance(instructions := played.scenario.get("instructions"), str):
        request = json.dumps(played.run.turns[0], ensure_ascii=False)
        if escaped(instructions[:100]) in request and escaped(instructions) not in request:
            return "the instructions are cut"
    shown = played.run.shown
    if shown and shown.failed <= bool(played.result.get("isError")):
        if text := lost_text(played, shown):
            return f"{len(text)} characters became {len(shown.text)}"
        if not played.blocks and lacks_structured_content(played, shown):
            return f"structuredContent became {len(shown.text)} characters"
    return first_change(played, "description")


def call_fails(played: Played) -> str | None:
    shown = played.run.shown
    if shown is None:
        return "the call never ended" if "result" in played.scenario and played.run.tools else None
    is_servers_own_error = played.result.get("isError") is True and lost_text(played, shown) is None
    return f"the model got {brief(shown.text)}" if shown.failed and not is_servers_own_error else None


def result_changed(played: Played) -> str | None:
    shown = played.run.shown
    if shown is None or call_fails(played):
        return None
    attachments = [block for block in played.blocks if "data" in block or "blob" in block.get("resource", {})]
    losses = {
        "text": lost_text(played, shown) is not None,
        "structuredContent": lacks_structured_content(played, shown),
        "an attachment": len(shown.media) < len(attachments),
        "isError": played.result.get("isError") is True and not shown.failed,
    }
    lost = " and ".join(part for part, is_lost in losses.items() if is_lost)
    return f"{lost} lost; the model got {brief(shown.text)}" if lost else None


EFFECTS: dict[str, Callable[[Played], str | None]] = {
    "server refused": server_refused,
    "tool dropped": tool_dropped,
    "tool renamed": tool_renamed,
    "schema silently changed": schema_changed,
    "truncated": truncated,
    "call fails": call_fails,
    "result silently changed": result_changed,
}
