"""Plays the example of each row of the table against its host, and says whether the row still holds."""

from collections import Counter
from collections.abc import Iterator

from hosts.common import CouldNotRun, Json, brief
from hosts.effects import EFFECTS, Played
from hosts.examples import plain_tool, scenario_of
from hosts.install import Installed
from hosts.observe import fates_in
from hosts.run import run

HARMLESS = {"instructions": "Be brief.", "result": {"content": [{"type": "text", "text": "All is well."}]}}


def play(installed: Installed, scenario: Json) -> Played:
    seen = run(installed, scenario)
    return Played(scenario, seen, fates_in(seen, installed, scenario))


def effects_in(played: Played) -> dict[str, str]:
    return {effect: evidence for effect, look in EFFECTS.items() if (evidence := look(played))}


def check_settings(installed: Installed) -> None:
    """If a host refused every server or call, as one with a new setting might, many rows would seem to hold."""
    for transport in ({}, {"http": True}):
        if found := effects_in(play(installed, scenario_of(HARMLESS | transport))):
            raise CouldNotRun(f"{installed.host.name} fails on a harmless server, so mend its launcher: {found}")


def settings_for(effect: str, scenario: Json) -> Iterator[tuple[str, Json]]:
    """The ways to play an example, each after its name. Later ones are tried only if the effect has not shown."""
    tools = [tool for page in scenario["pages"] for tool in page["tools"]]
    if len(tools) == 1 and effect in ("tool dropped", "server refused"):
        # Only a second tool can show whether the host lost one tool or the server.
        first, *rest = scenario["pages"]
        bystander = plain_tool("bystander")
        yield "", scenario | {"pages": [first | {"tools": [*first["tools"], bystander]}, *rest]}
        if effect == "server refused":
            earlier = {"tools": [bystander], "nextCursor": "after-bystander"}
            yield "alone on its page: ", scenario | {"pages": [earlier, first, *rest]}
    else:
        yield "", scenario
        if effect == "call fails" and not scenario.get("http"):
            yield "only over HTTP: ", scenario | {"http": True}


def evidence_for(installed: Installed, row: Json) -> tuple[bool, str]:
    effect = row["effect"]
    if effect not in EFFECTS:
        return False, f"a stand-in cannot show the effect {brief(effect)}"
    instead: dict[str, str] = {}
    for setting, scenario in settings_for(effect, scenario_of(row["example"])):
        found = effects_in(play(installed, scenario))
        if effect in found:
            return True, setting + found[effect]
        instead = found | instead
    saw = "; ".join(f"{other} ({evidence})" for other, evidence in instead.items())
    return False, f"expected {effect}, saw {saw or 'no effect'}"


def check_rows(installed: Installed, rows: list[Json], with_slow: bool) -> bool:
    """Prints a line for each row, and the totals. Returns whether every row that was played holds."""
    check_settings(installed)
    verdicts: Counter[str] = Counter()
    for row in rows:
        if not with_slow and row["example"].keys() & {"start_s", "delay_s"}:
            verdict, evidence = "skipped", "it needs --slow"
        else:
            holds, evidence = evidence_for(installed, row)
            verdict = "holds" if holds else "FAILS"
            evidence += " (the table has it as only read)" if holds and not row["observed"] else ""
        verdicts[verdict] += 1
        print(f"{verdict:8}{row['id']}: {evidence}", flush=True)
    totals = f"{verdicts['holds']} rows hold, {verdicts['FAILS']} fail, {verdicts['skipped']} skipped"
    print(f"{installed.host.name} {installed.version}: {totals}\n", flush=True)
    return not verdicts["FAILS"]
