"""Asks mcp-lab for its table of limits, and for what it predicts."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hosts.common import HERE, CouldNotRun, Json, write_json
from hosts.launchers.base import SentTool

RUN_SECONDS = 180
CHANGES = {"schema silently changed", "truncated"}


@dataclass(frozen=True)
class Prediction:
    offered: bool
    changed: bool
    sent: SentTool | None
    findings: list[str]  # Those about the tool, and about the whole server.


def ask(binary: Path, arguments: list[str], folder: str | None = None) -> Json:
    command = [str(binary), "conform", "--only", "hosts", "--format", "json", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=RUN_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CouldNotRun(f"cannot run {binary}: {error}") from error
    if done.returncode not in (0, 1) or not done.stdout.startswith(b"{"):
        said = done.stderr.decode(errors="replace").strip()[:500]
        raise CouldNotRun(f"mcp-lab gave no report, and ended with {done.returncode}: {said}")
    return json.loads(done.stdout)


def read_table(binary: Path) -> Json:
    """`hosts`, each with its version, and `limits`, the rows."""
    return ask(binary, ["--list"])


def predictions_of(host: Json) -> dict[str, Prediction]:
    predictions: dict[str, Prediction] = {}
    for tool in host["tools"]:
        name, sent = tool["tool"], tool.get("sent")
        findings = [finding for finding in host["findings"] if finding["tool"] in (name, None)]
        if name not in predictions or not predictions[name].offered:
            predictions[name] = Prediction(
                offered=tool["offered"],
                changed=any(finding["tool"] == name and finding["effect"] in CHANGES for finding in findings),
                sent=SentTool(sent["name"], sent.get("description"), sent.get("inputSchema")) if sent else None,
                findings=[finding["id"] for finding in findings],
            )
    return predictions


def predict(binary: Path, tool_list: Json, hosts: list[str]) -> dict[str, dict[str, Prediction]]:
    """By host, and then by listed name."""
    if tool_list.get("http") or tool_list.get("sse"):
        raise CouldNotRun("only a list on stdio can be compared; `observe` takes one over HTTP too")
    with tempfile.TemporaryDirectory(prefix="verify-hosts-") as scratch:
        served, config = Path(scratch, "list.json"), Path(scratch, "mcp.json")
        server = {"command": sys.executable, "args": ["-I", str(HERE / "list_server.py"), str(served)]}
        write_json(served, tool_list)
        write_json(config, {"mcpServers": {tool_list["key"]: server}})
        arguments = [f"--server={tool_list['key']}", f"--config={config}", *(f"--host={host}" for host in hosts)]
        report = ask(binary, arguments, scratch)
    return {host["host"]: predictions_of(host) for host in report["hosts"]}
