#!/usr/bin/env python3
"""Scores `correlate` without keys on the cases that record.py made.

Usage: score.py MCP_LAB FOLDER [-v]

A message is placed when its last frame is right, or it is rightly called absent. It is
misleading when it is called inferred and none of its frames carries it. Each log is also
tried on the next case's capture, where nothing at all should be placed.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any


def correlate(binary: str, capture: Path, log: Path) -> dict[int, Any]:
    command = [binary, "correlate", str(capture / "capture.pcap"), "--log", str(log / "app.ndjson"), "--format", "json"]
    return {
        message["line"]: message
        for message in json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["messages"]
    }


def main(binary: str, folder: str, verbose: bool) -> None:
    cases = sorted(path.parent for path in Path(folder).glob("*/truth.json"))
    total: Counter[str] = Counter()
    for case, other in zip(cases, cases[1:] + cases[:1], strict=True):
        reported, score = correlate(binary, case, case), Counter[str]()
        for truth in json.loads((case / "truth.json").read_text())["messages"]:
            found = reported[truth["line"]]
            placed = found["last_frame"] == truth["last_frame"]
            misleading = found["confidence"] == "inferred" and not set(found["frames"]) & set(truth["frames"])
            score.update(messages=1, placed=placed, misleading=misleading, ambiguous=found["confidence"] == "ambiguous")
            score.update(all_frames=found["frames"] == truth["frames"])
            if verbose and not placed:
                print(
                    f"  line {truth['line']} {truth['method']}: want {truth['frames']}, got {found['frames']} {found['confidence']}"
                )
        score.update(foreign_logs_matched=any(message["frames"] for message in correlate(binary, other, case).values()))
        print(f"{case.name:60} {score['placed']}/{score['messages']}", "FOREIGN MATCH" * score["foreign_logs_matched"])
        total.update(score)
    shares = (
        f"{total[key]} {key} ({total[key] / total['messages']:.1%})"
        for key in ("placed", "all_frames", "ambiguous", "misleading")
    )
    print(
        f"{total['messages']} messages: {', '.join(shares)}; {total['foreign_logs_matched']} of {len(cases)} foreign logs matched"
    )


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(sys.argv[1], sys.argv[2], "-v" in sys.argv[3:])
