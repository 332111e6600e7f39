#!/usr/bin/env python3
"""Scores `correlate` without keys, on cases that record.py made and on harder variants of each.

Usage: score.py MCP_LAB FOLDER [-v]      (needs editcap)

A message is placed when its last frame is right, or it is rightly called absent. It is
misleading when it is not called ambiguous or absent, and none of its frames carries it.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Case:
    capture: Path
    log: list[Json]
    truth: dict[int, list[int]]
    """The frames of each message, by its line."""
    clock_offset: timedelta
    editing: tuple[str, ...] = ()
    """What editcap is to cut."""

    @staticmethod
    def read(folder: Path) -> "Case":
        truth = json.loads((folder / "truth.json").read_text())
        log = [json.loads(line) for line in (folder / "app.ndjson").read_text(encoding="utf-8").splitlines()]
        frames = {message["line"]: message["frames"] for message in truth["messages"]}
        return Case(next(folder.glob("capture.*")), log, frames, timedelta(milliseconds=truth["clock_offset_ms"]))

    def time(self, index: int) -> datetime:
        return datetime.fromisoformat(self.log[index]["timestamp"])

    def shifted(self, by: timedelta) -> list[Json]:
        return [{**line, "timestamp": (self.time(index) + by).isoformat()} for index, line in enumerate(self.log)]

    def frame_between_messages(self, share: float) -> int:
        spans = [frames for frames in self.truth.values() if frames]
        starts = sorted(it[0] for it in spans if not any(other[0] < it[0] <= other[-1] for other in spans))
        return starts[int(share * len(starts))]


def variants(case: Case, other: Case, chance: random.Random) -> Iterator[tuple[str, Case]]:
    yield "as recorded", case
    skew = timedelta(seconds=chance.uniform(-100, 100), hours=chance.choice([0, 0, -6, 5.5]))
    yield "another clock offset", replace(case, log=case.shifted(skew))
    yield "snap length of 96", replace(case, editing=("-s", "96"))

    cut = case.frame_between_messages(chance.uniform(0.15, 0.5)) - 1
    later = {line: [frame - cut for frame in frames if frame > cut] for line, frames in case.truth.items()}
    yield "late start", replace(case, truth=later, editing=(f"1-{cut}",) if cut else ())
    end = case.frame_between_messages(chance.uniform(0.5, 0.9))
    earlier = {line: [frame for frame in frames if frame < end] for line, frames in case.truth.items()}
    yield "early end", replace(case, truth=earlier, editing=(f"{end}-1000000",))

    pause = timedelta(seconds=chance.uniform(3, 30))
    before = other.shifted(case.time(0) - other.time(-1) - pause)
    after = other.shifted(case.time(-1) - other.time(0) + pause)
    truth: dict[int, list[int]] = {start + it: [] for start in (0, len(before + case.log)) for it in other.truth}
    truth |= {len(before) + line: frames for line, frames in case.truth.items()}
    yield "other runs in the log", replace(case, log=before + case.log + after, truth=truth)

    foreign = replace(other, capture=case.capture, truth={line: [] for line in other.truth})
    yield "another case's log", foreign
    meanwhile = other.shifted(case.time(0) - case.clock_offset - other.time(0))
    yield "another case's log, moved to the same time", replace(foreign, log=meanwhile)


def correlate(binary: str, case: Case, scratch: Path) -> dict[int, Json]:
    capture, log = scratch / "capture.pcapng", scratch / "app.ndjson"
    subprocess.run(["editcap", "--discard-all-secrets", case.capture, capture, *case.editing], check=True)
    lines = (json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in case.log)
    log.write_text("".join(lines), encoding="utf-8")
    command = [binary, "correlate", str(capture), "--log", str(log), "--format", "json"]
    report = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    return {message["line"]: message for message in report["messages"]}


def judge(truth: list[int], found: Json) -> Counter[str]:
    is_hedged = found["confidence"] in ("ambiguous", "absent")
    return Counter(
        messages=1,
        placed=int(found["last_frame"] == max(truth, default=None)),
        ambiguous=int(found["confidence"] == "ambiguous"),
        misleading=int(not is_hedged and not set(found["frames"]) & set(truth)),
    )


def main(binary: str, folder: str, verbose: bool) -> None:
    folders = sorted(path.parent for path in Path(folder).glob("*/keys.txt"))
    cases = [Case.read(folder) for folder in folders]
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for place, case, other in zip(folders, cases, cases[1:] + cases[:1], strict=True):
            for name, variant in variants(case, other, random.Random(place.name)):
                reported, score = correlate(binary, variant, Path(scratch)), Counter[str]()
                misses = []
                for line, truth in variant.truth.items():
                    verdict, found = judge(truth, reported[line]), reported[line]
                    score += verdict
                    if not verdict["placed"]:
                        misses.append(f"    line {line}: want {truth}, got {found['frames']} {found['confidence']}")
                if verbose and misses:
                    print(f"{place.name}, {name}: {score['placed']}/{score['messages']}", *misses[:8], sep="\n")
                totals[name] += score + Counter(faultless=int(not misses))
    for name, total in totals.items():
        shares = (f"{total[key] / total['messages']:.1%} {key}" for key in ("placed", "ambiguous", "misleading"))
        faultless = f"{total['faultless']} of {len(cases)} cases faultless"
        print(f"{name}: {total['messages']} messages, {', '.join(shares)}; {faultless}")


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(sys.argv[1], sys.argv[2], "-v" in sys.argv[3:])
