"""Plays the official conformance suite's client scenarios with `mcp-lab call`.

Usage: official_client.py MCP_LAB URL
The suite names the scenario in the environment, and judges the traffic itself.
"""

import json
import os
import subprocess
import sys
from typing import Any


def call(*words: str) -> Any:
    command = [sys.argv[1], "call", sys.argv[2], "--format", "json", "--yes", *words]
    done = subprocess.run(command, stdout=subprocess.PIPE, timeout=60, check=False)
    if done.returncode > 1:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def call_tool(name: str, arguments: dict[str, Any]) -> None:
    call(name, *(f"{key}:={json.dumps(value)}" for key, value in arguments.items()))


def sample_arguments(tool: dict[str, Any]) -> dict[str, Any]:
    samples = {"number": 2, "integer": 2, "boolean": True, "string": "sample"}
    schema = tool["inputSchema"]
    return {name: samples[schema["properties"][name]["type"]] for name in schema.get("required", [])}


def main() -> None:
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    tools = {tool["name"]: tool for tool in call()["tools"]}
    if scenario == "json-schema-2020-12-preservation":
        call_tool("json_schema_echo", {"schema": tools["json_schema_2020_12_tool"]["inputSchema"]})
    elif "toolCalls" in context:
        for wanted in context["toolCalls"]:
            call_tool(wanted["name"], wanted["arguments"])
    elif scenario != "json-schema-ref-no-deref":
        for name, tool in tools.items():
            call_tool(name, sample_arguments(tool))
    if scenario == "http-standard-headers":
        for resource in call("--method", "resources/list")["resources"]:
            call("--method", "resources/read", f"uri={resource['uri']}")
        for prompt in call("--method", "prompts/list")["prompts"]:
            call("--method", "prompts/get", f"name={prompt['name']}")


if __name__ == "__main__":
    main()
