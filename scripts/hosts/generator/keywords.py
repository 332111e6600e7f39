"""Every keyword of JSON Schema, with right and wrong values, in every position."""

from collections.abc import Callable
from random import Random

from hosts.common import Json
from hosts.generator.dialects import DRAFT_04, DRAFT_07, DRAFT_2019, DRAFT_2020
from hosts.generator.words import UNUSUAL_TEXT

TEXT: Json = {"type": "string"}
COUNT: Json = {"type": "integer"}
TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"]
ODD_VALUES: list[Json] = [None, True, False, 0, -1, 1.5, 2.0, 2**64, "", "text", [], ["a"], [1], [TEXT], {}, {"a": 1}]
DRAFTS = [DRAFT_04, DRAFT_07, DRAFT_2019, DRAFT_2020, f"{DRAFT_2020}#", DRAFT_07.rstrip("#"), "urn:example:dialect"]

SUBSCHEMAS: list[Json] = [TEXT, COUNT, {}, True, False]
BRANCHES: list[Json] = [[TEXT], [TEXT, COUNT], [TEXT, {"type": "null"}], [{}, TEXT], [True], [{"required": ["a"]}]]
SCHEMA_MAPS: list[Json] = [{}, {"a": TEXT}, {"a": TEXT, "b": COUNT}, {"a": {}}]
RIGHT_VALUES: dict[str, list[Json]] = {
    "type": [*TYPES, ["string"], ["string", "null"], ["null", "array"], ["object", "null"], ["null"], TYPES[:3], TYPES],
    "enum": [["a", "b"], ["a"], [1, 2], [1.5], [True], ["a", None], ["a", 1], [None], [{"a": 1}], [[1]], ["a", "a"]],
    "const": ["a", 1, 1.5, True, None, {"a": 1}, ["a"]],
    "default": ["a", 0, False, None, [], {"type": "string"}],
    "required": [[], ["a"], ["a", "missing"], ["a", "a"]],
    "format": ["date-time", "uri", "int32", "unheard-of"],
    "pattern": ["^a+$", "(?<!a)b", r"\p{L}", r"^a\_b$", "(", "(?i)a"],
    "examples": [["a"], []],
    "dependentRequired": [{"a": ["b"]}],
    "dependencies": [{"a": ["b"]}, {"a": {"required": ["b"]}}],
    "discriminator": [{"propertyName": "a"}],
    "$ref": ["#", "#/properties/a", "#/$defs/Missing", "#anchor", "other.json", "#/components/schemas/A"],
    "$id": ["urn:example:a", "a", "#a", "#/properties/a"],
    "$schema": list(DRAFTS),
    "$vocabulary": [{"urn:example:words": True}],
    "items": [*SUBSCHEMAS, [TEXT, COUNT]],
}
ALIKE: list[tuple[str, list[Json]]] = [
    ("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf", [0, 1, 0.5, 1.0, 2**53 + 1, 1e21]),
    ("minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains", [0, 1, 2, 2.0]),
    ("uniqueItems nullable readOnly writeOnly deprecated $recursiveAnchor encrypted strict", [True, False]),
    ("description title $comment example id x-note unheardOf contentEncoding contentMediaType", ["Words", "", " "]),
    ("$anchor $dynamicAnchor x-mcp-header", ["anchor"]),
    ("$dynamicRef $recursiveRef", ["#"]),
    ("additionalProperties unevaluatedProperties propertyNames additionalItems unevaluatedItems", SUBSCHEMAS),
    ("contains contentSchema not if then else", SUBSCHEMAS),
    ("anyOf oneOf allOf prefixItems", BRANCHES),
    ("properties patternProperties dependentSchemas $defs definitions", SCHEMA_MAPS),
]
for keywords, values in ALIKE:
    RIGHT_VALUES |= dict.fromkeys(keywords.split(), values)

# Hosts rewrite the keywords that give a schema its shape, so those are drawn more often.
SHAPING = ["type", "enum", "const", "items", "properties", "required", "additionalProperties", "anyOf", "description"]
WRONG_TYPES: list[Json] = [
    "file",
    "String",
    "any",
    ["string", "file"],
    ["file"],
    ["string", "string"],
    ["string", None],
]


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


# Each puts a schema inside another.
NESTINGS: list[Callable[[Json], Json]] = [
    lambda inner: record(b=inner),
    lambda inner: {"properties": {"b": inner}},
    lambda inner: {"type": "array", "items": inner},
    lambda inner: {"type": "array", "prefixItems": [inner]},
    lambda inner: {"type": "array", "items": TEXT, "contains": inner},
    lambda inner: {"type": "object", "additionalProperties": inner},
    lambda inner: {"type": "object", "patternProperties": {"^a": inner}},
    lambda inner: {"type": "object", "propertyNames": inner},
    lambda inner: {"anyOf": [inner, {"type": "null"}]},
    lambda inner: {"oneOf": [COUNT, inner]},
    lambda inner: {"allOf": [inner]},
    lambda inner: {"type": "string", "not": inner},
    lambda inner: {"type": "string", "if": TEXT, "then": inner},
    lambda inner: {"type": "object", "$defs": {"Inner": inner}},
    lambda inner: {"type": "string", "x-schema": inner},
]
# Each makes a whole input schema of one.
ROOTS: list[Callable[[Json], Json]] = [
    *[lambda inner: record(a=inner)] * 8,
    lambda inner: record(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": inner}},
    lambda inner: record(a={"$ref": "#/definitions/A"}) | {"definitions": {"A": inner}},
    lambda inner: record(a=TEXT) | {"$defs": {"Unused": inner}},
    lambda inner: record(a=TEXT) | {"additionalProperties": inner},
    lambda inner: {"type": "object", "anyOf": [record(a=inner), record(b=TEXT)]},
]


def keyword_member(random: Random) -> Json:
    keyword = random.choice(SHAPING if random.random() < 0.3 else list(RIGHT_VALUES))
    wrong = ODD_VALUES + WRONG_TYPES * 3 if keyword == "type" else ODD_VALUES
    return {keyword: random.choice(wrong if random.random() < 0.25 else RIGHT_VALUES[keyword])}


def placed(random: Random, schema: Json) -> Json:
    """An input schema that holds this one. A top-level argument is always an object, or servers would be refused."""
    for _ in range(random.choice([0, 0, 0, 1, 1, 2] if isinstance(schema, dict) else [1, 1, 2])):
        schema = random.choice(NESTINGS)(schema)
    return random.choice(ROOTS)(schema) | ({"$schema": random.choice(DRAFTS)} if random.random() < 0.25 else {})


def keyword_schema(random: Random) -> Json:
    if random.random() < 0.06:
        return placed(random, random.choice([True, False] * 8 + ODD_VALUES))
    schema = {"type": random.choice(RIGHT_VALUES["type"])} if random.random() < 0.5 else {}
    if random.random() < 0.25:
        schema["description"] = "Words"
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        schema |= keyword_member(random)
    return placed(random, schema)


def root_keyword_schema(random: Random) -> Json:
    """Leaves alone the three members that MCP itself constrains."""
    member = keyword_member(random)
    if member.keys() & {"type", "properties", "required"}:
        return root_keyword_schema(random)
    return random.choice([record(a=TEXT, b=COUNT), record(a=TEXT), {"type": "object"}]) | member


def unicode_schema(random: Random) -> Json:
    text = random.choice(UNUSUAL_TEXT)
    members: list[Json] = [{keyword: text} for keyword in ("description", "title", "const", "default", "pattern")]
    members += [{"enum": [text, "other"]}, {"examples": [{text: text}]}, {f"x-{text}": text}]
    holders = [TEXT | member for member in members] + [record(**{text: TEXT}) | {"required": [text]}]
    return placed(random, random.choice(holders))
