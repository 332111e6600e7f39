"""Codex CLI, and the Responses API."""

import json
from collections.abc import Iterator
from pathlib import Path

from hosts.common import Json
from hosts.launchers.base import DUMMY_KEY, Host, Launch, SentTool, Shown

# Codex does not list this model, so it sends each tool as a function, and not through code mode.
SETTINGS = """\
model = "gpt-5"
model_provider = "stand-in"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 0

[analytics]
enabled = false

[model_providers.stand-in]
name = "stand-in"
base_url = "{api}"
env_key = "STAND_IN_KEY"
wire_api = "responses"

[mcp_servers.{key}]
default_tools_approval_mode = "approve"
{server}
"""


def response(item: Json) -> list[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "usage": usage}},
    ]


def functions(request: Json) -> Iterator[tuple[str, str, Json]]:
    """Each function of a server, after its whole name and its namespace."""
    for space in request["tools"]:
        if space["type"] == "namespace" and space["name"].startswith("mcp__"):
            for function in space["tools"]:
                yield f"{space['name']}__{function['name']}", space["name"], function


def toml(value: Json) -> str:
    """A string, or a list of strings, is written as in JSON."""
    return json.dumps(value, ensure_ascii=False)


class Codex(Host):
    name = "codex"
    package = "@openai/codex"
    program = "codex"

    def configure(self, home: Path, api: str, key: str, server: dict[str, Json]) -> Launch:
        entry = "\n".join(f"{name} = {toml(value)}" for name, value in server.items())
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(SETTINGS.format(api=api, key=toml(key), server=entry), "utf-8")
        return Launch(["exec", "--skip-git-repo-check", "hi"], {"STAND_IN_KEY": DUMMY_KEY})

    def is_turn(self, path: str, request: Json) -> bool:
        return path.endswith("/responses") and bool(request.get("tools"))

    def tools(self, request: Json) -> list[SentTool]:
        return [SentTool(name, tool.get("description"), tool.get("parameters")) for name, _, tool in functions(request)]

    def shown(self, request: Json) -> Shown | None:
        outputs = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
        if not outputs:
            return None
        parts = [{"text": outputs[0]}] if isinstance(outputs[0], str) else outputs[0]
        text = "\n".join(part["text"] for part in parts if "text" in part)
        urls = [value for part in parts for name, value in part.items() if name.endswith("_url")]
        media = [url.removeprefix("data:").partition(";")[0] for url in urls]
        # The API has no mark for a failure, so only the words show one.
        return Shown(text, media, "tool call error" in text)

    def say(self, word: str) -> list[Json]:
        return response({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": word}]})

    def call(self, request: Json, tool: SentTool) -> list[Json]:
        space, function = next((space, function) for name, space, function in functions(request) if name == tool.name)
        call = {"call_id": "call_1", "namespace": space, "name": function["name"], "arguments": "{}"}
        return response({"type": "function_call", **call})
