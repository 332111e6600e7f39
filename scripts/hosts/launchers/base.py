"""What we need to know of a host: how to start it, and how its model's API is spoken."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from hosts.common import Json

DUMMY_KEY = "dummy"


@dataclass(frozen=True)
class SentTool:
    """A tool of the server, as the model gets it."""

    name: str
    description: Json
    schema: Json


@dataclass(frozen=True)
class Shown:
    """A call's result, as the model gets it."""

    text: str
    media: list[str]  # The type of each image or other attachment.
    failed: bool


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    environment: dict[str, str]


class Host(ABC):
    name: str  # As in a report.
    package: str
    program: str

    @abstractmethod
    def configure(self, home: Path, api: str, key: str, server: dict[str, Json]) -> Launch:
        """Writes the host's settings. `server` has `command` and `args`, or `url`."""

    @abstractmethod
    def is_turn(self, path: str, request: Json) -> bool:
        """Whether this request is a turn of the conversation, and not a side job such as counting tokens."""

    @abstractmethod
    def tools(self, request: Json) -> list[SentTool]:
        """The server's tools in a turn, without the host's own."""

    @abstractmethod
    def shown(self, request: Json) -> Shown | None:
        """The result of the call, if the turn holds one."""

    @abstractmethod
    def say(self, word: str) -> list[Json]:
        """The events of an answer of one word."""

    @abstractmethod
    def call(self, request: Json, tool: SentTool) -> list[Json]:
        """The events of an answer that calls a tool with no arguments."""
