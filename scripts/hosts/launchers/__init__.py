"""One file for each host."""

from hosts.launchers.base import Host
from hosts.launchers.claude_code import ClaudeCode
from hosts.launchers.codex import Codex
from hosts.launchers.gemini_cli import GeminiCli

HOSTS: dict[str, Host] = {host.name: host for host in (ClaudeCode(), Codex(), GeminiCli())}
