"""How each schema generator spells the same things."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hosts.common import Json

DRAFT_04 = "http://json-schema.org/draft-04/schema#"
DRAFT_07 = "http://json-schema.org/draft-07/schema#"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
SAFE_INTEGER = 2**53 - 1


def null_in_union(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def null_in_types(schema: Json) -> Json:
    if isinstance(schema.get("type"), str):
        return {**schema, "type": [schema["type"], "null"]}
    return {**schema, "enum": [*schema["enum"], None]} if "enum" in schema else null_in_union(schema)


def null_as_keyword(schema: Json) -> Json:
    return {"allOf": [schema], "nullable": True} if "$ref" in schema else {**schema, "nullable": True}


def null_as_extension(schema: Json) -> Json:
    return {**schema, "x-nullable": True}


@dataclass(frozen=True)
class Dialect:
    name: str
    draft: str | None = None
    tool_style: str = "_"
    argument_style: str = "_"
    nullable: Callable[[Json], Json] = null_in_union
    definitions: str | None = None  # Where shared objects go. Without it, a second use points at the first.
    tuple_keyword: str = "prefixItems"
    union_keyword: str = "anyOf"
    anything: Json = field(default_factory=dict)
    integer: Json = field(default_factory=dict)
    map_keys: Json = field(default_factory=dict)
    habits: tuple[str, ...] = ()


DIALECTS = [
    Dialect("zod3", DRAFT_07, "-", "camel", tuple_keyword="items", habits=("closed", "root-unions")),
    Dialect(
        "zod4",
        DRAFT_2020,
        argument_style="camel",
        definitions="$defs",
        union_keyword="oneOf",
        integer={"minimum": -SAFE_INTEGER, "maximum": SAFE_INTEGER},
        map_keys={"propertyNames": {"type": "string"}},
        habits=("patterns", "root-unions"),
    ),
    Dialect("zod4-draft-07", DRAFT_07, ".", "camel", definitions="definitions", tuple_keyword="items"),
    Dialect("pydantic", definitions="$defs", union_keyword="oneOf", habits=("titles", "null-default", "discriminator")),
    Dialect("pydantic1", definitions="definitions", tuple_keyword="items", habits=("titles", "wrapped-references")),
    Dialect("fastmcp", definitions="$defs", habits=("closed", "null-default", "docstrings", "output")),
    Dialect("go", nullable=null_in_types, anything=True, integer={"minimum": 0}, habits=("closed", "bare", "output")),
    Dialect("csharp", None, "_", "camel", null_in_types, anything=True, habits=("untyped-enums", "null-default")),
    Dialect(
        "java", DRAFT_2020, "camel", "camel", null_in_types, "$defs", integer={"format": "int32"}, habits=("bare",)
    ),
    Dialect(
        "schemars",
        DRAFT_2020,
        nullable=null_in_types,
        definitions="$defs",
        union_keyword="oneOf",
        anything=True,
        integer={"format": "uint32", "minimum": 0.0},
        habits=("described-enums", "root-unions", "null-default"),
    ),
    Dialect(
        "openapi",
        tool_style="camel",
        nullable=null_as_keyword,
        definitions="$defs",
        union_keyword="oneOf",
        integer={"format": "int64"},
        habits=("http", "wrapped-references", "discriminator", "root-unions", "bare"),
    ),
    Dialect(
        "swagger",
        nullable=null_as_extension,
        definitions="definitions",
        tuple_keyword="items",
        integer={"format": "int32"},
        habits=("http", "swagger", "bare"),
    ),
]
