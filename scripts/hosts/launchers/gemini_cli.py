"""Gemini CLI, and the Gemini API."""

import json
from pathlib import Path

from hosts.common import Json, write_json
from hosts.launchers.base import DUMMY_KEY, Host, Launch, SentTool, Shown

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "telemetry": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}


def candidate(part: Json) -> list[Json]:
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    answer = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [answer], "usageMetadata": usage}]


class GeminiCli(Host):
    name = "gemini-cli"
    package = "@google/gemini-cli"
    program = "gemini"

    def configure(self, home: Path, api: str, key: str, server: dict[str, Json]) -> Launch:
        entry = {"httpUrl": server["url"]} if "url" in server else server
        write_json(home / ".gemini/settings.json", {**SETTINGS, "mcpServers": {key: entry}})
        # With -p, a tool that would need approval is withheld.
        arguments = ["-m", "gemini-2.5-pro", "-p", "hi", "--approval-mode", "yolo"]
        return Launch(arguments, {"GOOGLE_GEMINI_BASE_URL": api, "GEMINI_API_KEY": DUMMY_KEY})

    def is_turn(self, path: str, request: Json) -> bool:
        return path.endswith(":streamGenerateContent") and bool(request.get("tools"))

    def tools(self, request: Json) -> list[SentTool]:
        declared = [tool for group in request["tools"] for tool in group.get("functionDeclarations", [])]
        tools = [tool for tool in declared if tool["name"].startswith("mcp_")]
        return [SentTool(tool["name"], tool.get("description"), tool.get("parametersJsonSchema")) for tool in tools]

    def shown(self, request: Json) -> Shown | None:
        parts = request["contents"][-1]["parts"]
        responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
        if not responses:
            return None
        values = responses[0]["response"].values()
        text = "\n".join(value if isinstance(value, str) else json.dumps(value) for value in values)
        attached = [part["inlineData"] for part in parts + responses[0].get("parts", []) if "inlineData" in part]
        return Shown(text, [data["mimeType"] for data in attached], "error" in responses[0]["response"])

    def say(self, word: str) -> list[Json]:
        return candidate({"text": word})

    def call(self, request: Json, tool: SentTool) -> list[Json]:
        return candidate({"functionCall": {"name": tool.name, "args": {}}})
