"""Schemas whose whole shape matters: references, unions at the root, sizes and the names of arguments."""

import json
from random import Random
from urllib.parse import quote

from hosts.common import Json
from hosts.generator.keywords import COUNT, DRAFTS, NESTINGS, TEXT, keyword_member, record
from hosts.generator.words import NOUNS, UNUSUAL_TEXT, sentence

COMBINATORS = ["anyOf", "oneOf", "allOf"]
CODEX_SCHEMA_BYTES = 5000
ARGUMENT_NAMES = [
    *("a" * 64, "a" * 65, "a.b", "a-b", "1st", "a b", "$top", "ids[]", "a/b", "a:b", "año", "a\n", "", "_"),
    *("wait_for_previous", "__proto__", "toString", "type", "properties", "required", "$ref", "nullable"),
]


def argument_name_schema(random: Random) -> Json:
    name = random.choice(ARGUMENT_NAMES if random.random() < 0.8 else UNUSUAL_TEXT)
    schema = record(**{name: random.choice([TEXT, {"type": "boolean"}]), "other": COUNT})
    if random.random() < 0.5:
        schema["required"] = [name]
    in_union = {"type": "object", random.choice(COMBINATORS): [schema, record(b=TEXT)]}
    return random.choice([schema, schema, schema, record(inner=schema), in_union])


def reference_schema(random: Random) -> Json:
    table = random.choice(["$defs", "$defs", "definitions"])
    names = random.sample(["A", "B", "C", "a/b", "a~b", "a b", "List[int]", "Größe"], random.randint(1, 4))

    def reference() -> Json:
        step = random.choice(names).replace("~", "~0").replace("/", "~1")
        target = f"#/{table}/{random.choice([step, quote(step)])}"
        target = random.choice([target] * 6 + [f"{target}/properties/a", f"#/{table}/Missing", f"#/{table}", "#"])
        return {"$ref": target} | random.choice([{}, {}, {}, {"description": "Words"}, keyword_member(random)])

    def user() -> Json:
        return random.choice(NESTINGS)(reference()) if random.random() < 0.5 else reference()

    definitions = {name: random.choice([TEXT, record(a=TEXT), record(a=user()), user(), True]) for name in names}
    root = random.choice([record(a=user()), record(a=user(), b=user()), {"type": "object", **reference()}])
    return root | {table: definitions}


def branch(random: Random, depth: int) -> Json:
    names = random.sample(["a", "b", "c", "d"], random.randint(1, 3))
    shapes = [TEXT, TEXT, COUNT, {"const": random.choice(NOUNS)}, TEXT | {"description": sentence(random)}]
    fields = record(**{name: random.choice(shapes) for name in names})
    required = {"required": random.sample(names, random.randint(0, len(names)))}
    usual = [fields | required, fields | required | {"additionalProperties": False}, fields, required]
    unusual = [
        *(
            {"$ref": "#/$defs/A"},
            {"$ref": "#/$defs/Missing"},
            {"$ref": "#/$defs/Alias"},
            TEXT,
            {"type": "null"},
            {},
            True,
        ),
        {"properties": fields["properties"]} | required,
        fields | required | {"description": sentence(random), "title": "Branch"},
        fields | keyword_member(random),
        {"if": required, "then": {"required": ["d"]}},
        {"not": required},
    ]
    if depth == 0:
        unusual.append({random.choice(COMBINATORS): [branch(random, 1), branch(random, 1)]})
    return random.choice(usual if random.random() < 0.65 else unusual)


def root_union_schema(random: Random) -> Json:
    schema: Json = random.choice(
        [{"type": "object"}, record(a=TEXT, b=TEXT), record(a=COUNT, z=TEXT) | {"required": ["z"]}]
    )
    for keyword in random.sample(COMBINATORS, random.choice([1, 1, 1, 1, 2])):
        schema[keyword] = [branch(random, 0) for _ in range(random.choice([1, 2, 2, 2, 3, 4]))]
    if "#/$defs/A" in json.dumps(schema):
        schema["$defs"] = {"A": record(a=TEXT, e=COUNT) | {"required": ["e"]}, "Alias": {"$ref": "#/$defs/A"}}
    extras: list[Json] = [{"additionalProperties": False}, {"description": "Words"}, {"$schema": random.choice(DRAFTS)}]
    member = keyword_member(random)
    if not member.keys() & {"type", "properties", "required"}:
        extras.append(member)
    return schema | random.choice([{}, {}, {}, *extras])


def large_schema(random: Random) -> Json:
    """Of a size near the one at which Codex starts to shorten it, with the bulk in any of its parts."""
    bulk: Json = random.choice(
        [{"description": ""}, {"description": ""}, {"enum": [""]}, {"const": ""}, {"pattern": ""}]
    )
    bulk["type"] = "string"
    holder = bulk
    for _ in range(random.choice([0, 0, 1, 2, 3, 4])):
        holder = random.choice([*NESTINGS[:3], NESTINGS[5], *NESTINGS[8:11]])(holder)
    others = {
        "described": TEXT | {"description": "Words"},
        "deep": record(b=record(c=record(d=record(e=TEXT)))),
        "either": {"anyOf": [TEXT, COUNT]},
        "bare": {"type": "object"},
        "shared": {"$ref": "#/$defs/Shared"},
    }
    schema = record(a=holder, **{name: others[name] for name in random.sample(list(others), random.randint(0, 3))})
    if "shared" in schema["properties"]:
        schema["$defs"] = {"Shared": record(b=TEXT)}
    if random.random() < 0.25:
        schema["$defs"] = {**schema.get("$defs", {}), "Bulk": holder}
        schema["properties"]["a"] = {"$ref": "#/$defs/Bulk"}
    size = CODEX_SCHEMA_BYTES + random.choice([-1, 0, 1, random.randint(-60, 120), random.randint(-60, 120), 3000])
    letter = random.choice("aaaaé語\n")
    width = len(json.dumps(letter, ensure_ascii=False).encode()) - 2
    letters, rest = divmod(size - len(json.dumps(schema, separators=(",", ":"))), width)
    keyword, filling = next(iter(bulk)), "a" * rest + letter * letters
    bulk[keyword] = [filling] if keyword == "enum" else filling
    return schema
