"""Compares what mcp-lab predicts for a tool with what a host did with it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hosts.changed import ADDED_BY_GEMINI_CLI, differences
from hosts.common import Json, brief
from hosts.launchers.base import SentTool
from hosts.observe import Fate, listed_tools
from hosts.predictions import Prediction

HASH = re.compile(r"(?<=_)[0-9a-f]{12}")
# The table does not repeat what the host says of its own argument.
HOSTS_OWN_WORDS = f"inputSchema/properties/{ADDED_BY_GEMINI_CLI}/description"
ASPECTS = ("offered", "changed", "name", "description", "schema")


def within_reach(tool_list: Json, fates: dict[str, Fate]) -> dict[str, Fate]:
    """Without the tools behind a cursor that is no string, which mcp-lab cannot see, unless the host offered them."""
    pages = tool_list["pages"]
    last = next((index for index, page in enumerate(pages) if not isinstance(page.get("nextCursor"), str)), len(pages))
    names = {tool["name"] for tool in listed_tools({"pages": pages[: last + 1]})}
    return {name: fate for name, fate in fates.items() if name in names or fate.sent}


def same_name(predicted: str, real: str) -> bool:
    """Anything may stand for the digits of a hash."""
    pattern = ".{12}".join(re.escape(part) for part in HASH.split(real))
    return predicted == real or re.fullmatch(pattern, predicted) is not None


def compare_sent(fate: Fate, predicted: SentTool, real: SentTool) -> Iterator[tuple[str, str | None]]:
    is_named_right = same_name(predicted.name, real.name)
    yield "name", None if is_named_right else f"predicted -> sent: {brief(predicted.name)} -> {brief(real.name)}"
    found = differences(fate.listed, (predicted.description, predicted.schema), (real.description, real.schema))
    found = [difference for difference in found if difference.path != HOSTS_OWN_WORDS]
    for aspect, member in (("description", "description"), ("schema", "inputSchema")):
        wrong = [difference for difference in found if difference.path.startswith(member)]
        yield aspect, f"predicted -> sent: {wrong[0].evidence()}" if wrong else None


def compare(fate: Fate, prediction: Prediction | None) -> Iterator[tuple[str, str | None]]:
    """Each aspect that can be judged, with the evidence if the prediction is wrong."""
    if prediction is None:
        yield "offered", "the report leaves the tool out"
        return
    reasons = ", ".join(prediction.findings)
    if prediction.offered != (fate.sent is not None):
        yield "offered", "dropped, but not called so" if prediction.offered else f"offered, in spite of {reasons}"
        return
    yield "offered", None
    if fate.sent is None:
        return
    changes = fate.changes()
    if prediction.changed == bool(changes):
        yield "changed", None
    elif changes:
        yield "changed", f"changed, but not called so: {changes[0].evidence()}"
    else:
        yield "changed", f"unchanged, in spite of {reasons}"
    if prediction.sent is None:
        yield "schema", "the report does not say what is sent"
    else:
        yield from compare_sent(fate, prediction.sent, fate.sent)


@dataclass
class Score:
    """Of one host."""

    host: str
    judged: Counter[str] = field(default_factory=Counter)
    wrong: Counter[str] = field(default_factory=Counter)
    dropped: int = 0
    changed: int = 0

    def add(self, list_name: str, fates: dict[str, Fate], predictions: dict[str, Prediction]) -> None:
        """Prints each disagreement."""
        for name, fate in fates.items():
            self.dropped += fate.sent is None
            self.changed += bool(fate.changes())
            verdicts = dict(compare(fate, predictions.get(name)))
            mistakes = {aspect: evidence for aspect, evidence in verdicts.items() if evidence}
            self.judged.update(verdicts.keys())
            self.wrong.update(mistakes.keys())
            if mistakes:
                print(f"{self.host} {list_name} {brief(name)}")
                for aspect, evidence in mistakes.items():
                    print(f"  {aspect}: {evidence}")
                rest = {member: value for member, value in fate.listed.items() if member not in ("name", "description")}
                print(f"  listed: {brief(rest, 400)}", flush=True)

    def __str__(self) -> str:
        right = (f"{aspect} {self.judged[aspect] - self.wrong[aspect]}/{self.judged[aspect]}" for aspect in ASPECTS)
        did = f"dropped {self.dropped} of {self.judged['offered']} tools and changed {self.changed}"
        return f"{self.host} {did}. Predicted right: {', '.join(right)}"
