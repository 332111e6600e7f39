"""What counts as a change to a tool. Two tools are the same if their plain forms are equal."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from hosts.common import Json, brief

ONE_SCHEMA = {
    *("items", "additionalItems", "unevaluatedItems", "contains", "contentSchema", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
LISTS_OF_SCHEMAS = {"anyOf", "oneOf", "allOf", "prefixItems", "items"}
DEFINITIONS = ("$defs", "definitions")
MAPS_OF_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS}
IGNORED = {"$schema", "$id", "$comment", "title", "discriminator"}
SAYS_NOTHING: dict[str, Json] = {
    "description": "",
    "properties": {},
    "required": [],
    "items": {},
    "additionalProperties": {},
    "propertyNames": {"type": ["string"]},
    "$defs": {},
    "definitions": {},
}
ADDED_BY_GEMINI_CLI = "wait_for_previous"


@dataclass(frozen=True)
class Difference:
    path: str
    kind: str
    before: Json = None
    after: Json = None

    def __str__(self) -> str:
        return f"{self.path}: {self.kind}"

    def evidence(self) -> str:
        before = "nothing" if self.kind == "added" else brief(self.before)
        after = "nothing" if self.kind == "removed" else brief(self.after)
        return f"{brief(self.path)[1:-1]}: {before} -> {after}"


def plain_text(text: Json) -> Json:
    if not isinstance(text, str):
        return "" if text is None else text
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFKC", visible).strip()


def plain_member(keyword: str, value: Json) -> Json:
    if keyword in LISTS_OF_SCHEMAS and isinstance(value, list):
        return [plain_schema(member) for member in value]
    if keyword in MAPS_OF_SCHEMAS and isinstance(value, dict):
        return {name: plain_schema(member) for name, member in value.items()}
    if keyword in ONE_SCHEMA:
        return plain_schema(value)
    if keyword == "description":
        return plain_text(value)
    if keyword == "type" and isinstance(value, str):
        return [value]
    if keyword in ("type", "required") and isinstance(value, list):
        return sorted(value, key=repr)
    return value


def evident_type(schema: dict[str, Json]) -> str | None:
    if schema.keys() & {"properties", "required", "additionalProperties"}:
        return "object"
    if "items" in schema:
        return "array"
    members = schema.get("enum")
    return "string" if isinstance(members, list) and all(isinstance(member, str) for member in members) else None


def plain_schema(schema: Json) -> Json:
    if schema is True:
        return {}
    if not isinstance(schema, dict):
        return schema
    plain = {
        keyword: plain_member(keyword, value)
        for keyword, value in schema.items()
        if keyword not in IGNORED and not keyword.startswith("x-")
    }
    if "const" in plain and "enum" not in plain:
        plain["enum"] = [plain.pop("const")]
    if "type" not in plain and (evident := evident_type(plain)):
        plain["type"] = [evident]
    if plain.get("nullable") is True and isinstance(schema.get("type"), str | list):
        del plain["nullable"]
        if "null" not in plain["type"]:
            plain["type"] = sorted([*plain["type"], "null"], key=repr)
    return {key: value for key, value in plain.items() if key not in SAYS_NOTHING or value != SAYS_NOTHING[key]}


def references(value: Json) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from references(member)


def without_unused_definitions(root: dict[str, Json]) -> dict[str, Json]:
    tables = {keyword: root[keyword] for keyword in DEFINITIONS if isinstance(root.get(keyword), dict)}
    kept = {keyword: value for keyword, value in root.items() if keyword not in tables}
    waiting = list(references(kept))
    while waiting:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in unquote(waiting.pop()).split("/")]
        match steps:
            case ["#", keyword, name, *_] if name in tables.get(keyword, {}) and name not in kept.get(keyword, {}):
                kept.setdefault(keyword, {})[name] = tables[keyword][name]
                waiting += references(tables[keyword][name])
    return kept


def plain_tool(description: Json, schema: Json, keeps_added_argument: bool) -> Json:
    if isinstance(schema, dict):
        schema = {"type": "object", **schema}
        if isinstance(schema.get("properties"), dict) and not keeps_added_argument:
            schema["properties"] = {n: s for n, s in schema["properties"].items() if n != ADDED_BY_GEMINI_CLI}
        schema = without_unused_definitions(plain_schema(schema))
    return {"description": plain_text(description), "inputSchema": schema}


def walk(path: str, before: Json, after: Json) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            inner = f"{path}/{key}" if path else key
            if key not in after:
                yield Difference(inner, "removed", before=before[key])
            elif key not in before:
                yield Difference(inner, "added", after=after[key])
            else:
                yield from walk(inner, before[key], after[key])
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from walk(f"{path}/{index}", old, new)
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield Difference(path, "replaced", before, after)


def differences(listed: Json, before: tuple[Json, Json], after: tuple[Json, Json]) -> list[Difference]:
    """Between two forms of the listed tool, each a description and a schema."""
    schema = listed.get("inputSchema")
    arguments = schema.get("properties") if isinstance(schema, dict) else None
    is_own = isinstance(arguments, dict) and ADDED_BY_GEMINI_CLI in arguments
    return list(walk("", plain_tool(*before, is_own), plain_tool(*after, is_own)))
