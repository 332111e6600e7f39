"""Writes observations to a folder: each list, what each host sent for it, and the summary in truth.json."""

from dataclasses import asdict
from pathlib import Path

from hosts.common import CouldNotRun, Json, read_json, write_json
from hosts.install import Installed
from hosts.launchers import HOSTS
from hosts.observe import Fate

DIFFERENCES_KEPT = 4


def is_observation(file: Path) -> bool:
    return file.name == "truth.json" or file.name.endswith(tuple(f".{host}.json" for host in HOSTS))


def summary(fate: Fate) -> Json:
    changes = [str(change) for change in fate.changes()[:DIFFERENCES_KEPT]]
    return {"offered": fate.sent is not None, "changed": bool(changes), **({"differences": changes} if changes else {})}


def store(folder: Path, name: str, tool_list: Json, installed: Installed, fates: dict[str, Fate]) -> None:
    host, list_file, truth_file = installed.host.name, folder / f"{name}.json", folder / "truth.json"
    truth = read_json(truth_file) if truth_file.exists() else {}
    of_host = truth.setdefault(host, {"version": installed.version, "lists": {}})
    if of_host["version"] != installed.version:
        raise CouldNotRun(f"{folder} holds observations of {host} {of_host['version']}; name another folder")
    if not list_file.exists():
        write_json(list_file, tool_list)
    elif read_json(list_file) != tool_list:
        raise CouldNotRun(f"{list_file} holds another list; remove it, or name another folder")
    sent = {tool: fate.sent and asdict(fate.sent) for tool, fate in fates.items()}
    write_json(folder / f"{name}.{host}.json", {"tools": sent})
    of_host["lists"][name] = {tool: summary(fate) for tool, fate in fates.items()}
    write_json(truth_file, truth)
