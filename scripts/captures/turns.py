#!/usr/bin/env python3
"""Scores the turns that `correlate` finds with no log and no keys, on cases that record.py made.

Usage: turns.py MCP_LAB FOLDER      (needs tshark)

The right answer is what `correlate` reads with the keys. tshark says which frames hold nothing but session tickets.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TICKET = "tls.handshake.type == 4"


def correlate(binary: str, capture: Path, *options: str) -> Json:
    command = [binary, "correlate", str(capture), "--format", "json", *options]
    report: Json = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return report


def ticket_frames(capture: Path, keys: Path) -> set[int]:
    alone = f"{TICKET} && !tls.app_data"
    command = ["tshark", "-r", str(capture), "-o", f"tls.keylog_file:{keys}", "-Y", alone]
    numbers = subprocess.check_output([*command, "-T", "fields", "-e", "frame.number"], stderr=subprocess.DEVNULL)
    return {int(number) for number in numbers.split()}


def score(binary: str, keys: Path) -> Counter[str]:
    capture = next(keys.parent.glob("capture.*"))
    messages = correlate(binary, capture, "--keylog", str(keys))["messages"]
    if not any(message["confidence"] == "exact" for message in messages):
        return Counter(unreadable=1)
    turns = correlate(binary, capture)["turns"]
    if not turns:
        return Counter(without_turns=1)
    halves = [
        (turn["turn"], set(turn[half]["frames"])) for turn in turns for half in ("request", "response") if turn[half]
    ]

    def turns_of(message: Json) -> set[int]:
        return {turn for turn, frames in halves if set(message["frames"]) <= frames}

    total = Counter(cases=1)
    for message in messages:
        total.update(messages=1, in_a_half=int(bool(turns_of(message))))
        if message["direction"] == "SERVER_TO_CLIENT" and message["partner"] is not None:
            total.update(
                responses=1, with_request=int(bool(turns_of(message) & turns_of(messages[message["partner"]])))
            )
    for frame in ticket_frames(capture, keys):
        total.update(tickets=1, tickets_in_a_turn=int(any(frame in frames for _, frames in halves)))
    return total


def main(binary: str, folder: str) -> None:
    total = sum((score(binary, keys) for keys in sorted(Path(folder).glob("*/keys.txt"))), Counter[str]())
    print(f"{total['cases']} cases; {total['unreadable']} more cannot be read with their keys", end="")
    print(f", and in {total['without_turns']} no turn was found")
    print(f"Messages wholly in one half of a turn: {total['in_a_half']} of {total['messages']}")
    print(f"Responses in their request's turn: {total['with_request']} of {total['responses']}")
    print(f"Frames of tickets alone that are in a turn: {total['tickets_in_a_turn']} of {total['tickets']}")


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) != 3 else main(sys.argv[1], sys.argv[2])
