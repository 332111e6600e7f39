"""Claude Code, and the Messages API."""

from pathlib import Path

from hosts.common import Json, write_json
from hosts.launchers.base import DUMMY_KEY, Host, Launch, SentTool, Shown


def message(block: Json, delta: Json, stop_reason: str) -> list[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": "stand-in", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]


class ClaudeCode(Host):
    name = "claude-code"
    package = "@anthropic-ai/claude-code"
    program = "claude"

    def configure(self, home: Path, api: str, key: str, server: dict[str, Json]) -> Launch:
        config = home / "mcp.json"
        write_json(config, {"mcpServers": {key: {"type": "http" if "url" in server else "stdio", **server}}})
        arguments = ["-p", "hi", "--mcp-config", str(config), "--strict-mcp-config", "--allowedTools", f"mcp__{key}"]
        environment = {
            "ANTHROPIC_BASE_URL": api,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "DISABLE_TELEMETRY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # These two put every tool in the first request.
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_CONNECTION_NONBLOCKING": "false",
        }
        return Launch(arguments, environment)

    def is_turn(self, path: str, request: Json) -> bool:
        return path.endswith("/v1/messages") and bool(request.get("tools"))

    def tools(self, request: Json) -> list[SentTool]:
        tools = [tool for tool in request["tools"] if tool["name"].startswith("mcp__")]
        return [SentTool(tool["name"], tool.get("description"), tool.get("input_schema")) for tool in tools]

    def shown(self, request: Json) -> Shown | None:
        contents = [turn["content"] for turn in request["messages"] if isinstance(turn["content"], list)]
        results = [block for content in contents for block in content if block["type"] == "tool_result"]
        if not results:
            return None
        blocks, failed = results[0].get("content", ""), results[0].get("is_error", False)
        if isinstance(blocks, str):
            return Shown(blocks, [], failed)
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        return Shown(text, [block["source"].get("media_type", "") for block in blocks if "source" in block], failed)

    def say(self, word: str) -> list[Json]:
        return message({"type": "text", "text": ""}, {"type": "text_delta", "text": word}, "end_turn")

    def call(self, request: Json, tool: SentTool) -> list[Json]:
        block = {"type": "tool_use", "id": "toolu_1", "name": tool.name, "input": {}}
        return message(block, {"type": "input_json_delta", "partial_json": "{}"}, "tool_use")
