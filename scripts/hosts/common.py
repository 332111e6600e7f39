"""What every part of the package shares."""

import json
from pathlib import Path
from typing import Any

# Lists break MCP on purpose and hosts send what they like, so no narrower type would be true.
Json = Any

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent


class CouldNotRun(Exception):
    """There is no verdict. The message says why."""


def read_json(path: Path) -> Json:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CouldNotRun(f"cannot read {path}: {error}") from error


def write_json(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Half a surrogate pair has no UTF-8 form, and its Python escape is also its JSON escape.
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8", errors="backslashreplace")


def brief(value: Json, length: int = 120) -> str:
    """A value as one short line that is safe to print."""
    text = json.dumps(value)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 :]} ({len(text)} characters)"
