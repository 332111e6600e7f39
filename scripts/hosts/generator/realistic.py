"""Tool lists in the manner of the SDKs and converters that people use."""

from random import Random

from hosts.common import Json
from hosts.generator.dialects import Dialect
from hosts.generator.words import NOUNS, UNUSUAL_TEXT, VERBS, sentence, spell, unusual_sentence

HTTP_NAMES = ["$top", "filter[name]", "ids[]", "X-Request-Id", "page.size", "@type", "api version", "año"]
FORMATS = ["date-time", "date", "uri", "uuid", "email", "binary"]
DEEPEST = 4


class SchemaWriter:
    """Writes one tool's schema. A `pointer` says where the schema that is being written will stand."""

    def __init__(self, random: Random, dialect: Dialect, may_break_server: bool) -> None:
        self.random = random
        self.dialect = dialect
        self.may_break_server = may_break_server
        self.definitions: dict[str, Json] = {}
        self.written: list[str] = []
        self.words_each = random.choice([None] * 8 + [150, 400])

    def has(self, habit: str, chance: float = 1) -> bool:
        return habit in self.dialect.habits and self.random.random() < chance

    def sometimes(self, chance: float, members: Json) -> Json:
        return members if self.random.random() < chance else {}

    def root(self) -> Json:
        schema: Json
        if self.has("root-unions", 0.12):
            keyword = self.random.choice([self.dialect.union_keyword] * 3 + ["allOf"])
            schema = {
                keyword: self.variants(f"#/{keyword}", 0),
                **({} if self.may_break_server else {"type": "object"}),
            }
        else:
            schema = self.record("#", 0)
        if self.definitions:
            schema[self.dialect.definitions] = self.definitions
        return {**schema, "$schema": self.dialect.draft} if self.dialect.draft else schema

    def record(self, pointer: str, depth: int) -> Json:
        properties, required = {}, []
        for _ in range(self.random.choice([0, 1, 1, 2, 2, 3, 4, 8] if depth == 0 else [1, 2, 3])):
            name = spell(self.random.sample(NOUNS, self.random.randint(1, 2)), self.dialect.argument_style)
            if self.has("http", 0.06):
                name = self.random.choice(HTTP_NAMES)
            if name not in properties:
                is_required = self.random.random() < 0.6
                properties[name] = self.member(name, is_required, f"{pointer}/properties/{name}", depth + 1)
                required += [name] * is_required
        schema: Json = {"type": "object"}
        if properties or not self.has("bare"):
            schema["properties"] = properties
        if required:
            schema["required"] = required
        if self.has("closed"):
            schema["additionalProperties"] = False
        return schema

    def member(self, name: str, is_required: bool, pointer: str, depth: int) -> Json:
        is_nullable = not is_required and self.random.random() < 0.4
        # Another use must not point into what `nullable` is about to move.
        known = len(self.written)
        schema = self.value(pointer, depth)
        if schema is True:
            if depth > 1 or self.may_break_server:
                return schema
            schema = {}
        if is_nullable:
            del self.written[known:]
            schema = self.dialect.nullable(schema) | ({"default": None} if self.has("null-default") else {})
        elif "$ref" in schema and self.has("wrapped-references"):
            schema = {"allOf": [schema]}
        if self.has("titles"):
            schema["title"] = name.title()
        if self.has("swagger", 0.05):
            schema["required"] = is_required
        if self.has("http", 0.15):
            schema |= self.random.choice(
                [{"example": "abc"}, {"readOnly": True}, {"deprecated": True}, {"x-in": "path"}]
            )
        return schema | self.sometimes(0.6, {"description": sentence(self.random, self.words_each)})

    def value(self, pointer: str, depth: int) -> Json:
        simple = [self.text] * 6 + [self.number] * 2 + [self.choice] * 2 + [self.other]
        nested = [self.array, self.array, self.pair, self.mapping, self.shared, self.shared, self.union]
        if depth < DEEPEST and self.random.random() < 0.3:
            return self.random.choice(nested)(pointer, depth)
        return self.random.choice(simple)()

    def text(self) -> Json:
        extras: list[Json] = [{"format": self.random.choice(FORMATS)}, {"minLength": 1}, {"default": "all"}]
        extras += [{"pattern": r"^(?!\.)[\w.]+$" if self.has("patterns") else "^[a-z]+$"}, {"examples": ["abc"]}]
        return {"type": "string", **self.sometimes(0.2, self.random.choice(extras))}

    def number(self) -> Json:
        positive = {"minimum": 0, "exclusiveMinimum": True} if self.has("http") else {"exclusiveMinimum": 0}
        schema = self.random.choice([{"type": "number"}, {"type": "integer", **self.dialect.integer}])
        return schema | self.sometimes(0.3, self.random.choice([positive, {"maximum": 100}, {"default": 20}]))

    def choice(self) -> Json:
        members: list[Json] = self.random.sample(NOUNS if self.random.random() < 0.9 else UNUSUAL_TEXT, 3)
        kind = "string"
        if self.random.random() < 0.2:
            members, kind = [1, 2, 3], "integer"
        if self.has("described-enums", 0.4):
            return {"oneOf": [{"type": kind, "const": one, "description": sentence(self.random)} for one in members]}
        return {"enum": members} if self.has("untyped-enums") else {"type": kind, "enum": members}

    def other(self) -> Json:
        if self.has("swagger", 0.2):
            return {"type": "file"}
        anything: Json = True if self.dialect.anything is True else {}
        return self.random.choice([{"type": "boolean"}, {"type": "boolean", "default": False}, anything])

    def array(self, pointer: str, depth: int) -> Json:
        if self.has("bare", 0.15):
            return {"type": "array"}
        bounds = self.sometimes(0.25, self.random.choice([{"minItems": 1}, {"maxItems": 50}, {"uniqueItems": True}]))
        return {"type": "array", "items": self.value(f"{pointer}/items", depth + 1), **bounds}

    def pair(self, _pointer: str, _depth: int) -> Json:
        return {"type": "array", self.dialect.tuple_keyword: [self.text(), self.number()], "minItems": 2, "maxItems": 2}

    def mapping(self, pointer: str, depth: int) -> Json:
        values = self.value(f"{pointer}/additionalProperties", depth + 1)
        return {"type": "object", **self.dialect.map_keys, "additionalProperties": values}

    def shared(self, pointer: str, depth: int) -> Json:
        """An object that may be used twice, or inside itself."""
        if self.written and self.random.random() < 0.4:
            return {"$ref": self.random.choice(self.written)}
        if self.dialect.definitions is None or self.random.random() < 0.2:
            self.written.append(pointer)
            return self.record(pointer, depth)
        name = f"{self.random.choice(NOUNS).title()}{len(self.definitions)}"
        home = f"#/{self.dialect.definitions}/{name}"
        self.written.append(home)
        self.definitions[name] = {}
        self.definitions[name] = self.record(home, depth)
        return {"$ref": home}

    def variants(self, pointer: str, depth: int) -> list[Json]:
        variants = []
        for index, tag in enumerate(self.random.sample(VERBS, self.random.randint(2, 3))):
            variant = self.record(f"{pointer}/{index}", depth)
            variant["properties"] = {"kind": {"type": "string", "const": tag}, **variant.get("properties", {})}
            variants.append(variant | {"required": ["kind", *variant.get("required", [])]})
        return variants

    def union(self, pointer: str, depth: int) -> Json:
        if self.random.random() < 0.5:
            return self.random.choice([{"anyOf": [self.text(), self.number()]}, {"type": ["string", "number"]}])
        keyword = self.dialect.union_keyword
        schema: Json = {keyword: self.variants(f"{pointer}/{keyword}", depth)}
        return schema | ({"discriminator": {"propertyName": "kind"}} if self.has("discriminator") else {})


def tool_name(random: Random, dialect: Dialect) -> str:
    nouns = random.choice([1, 2, 2, 8, 16]) if "http" in dialect.habits else random.randint(1, 2)
    return spell([random.choice(VERBS), *random.choices(NOUNS, k=nouns)], dialect.tool_style)


def realistic_tools(random: Random, dialect: Dialect, count: int, may_break_server: bool = False) -> list[Json]:
    tools: dict[str, Json] = {}
    while len(tools) < count:
        name = tool_name(random, dialect)
        tool: Json = {"name": name, "inputSchema": SchemaWriter(random, dialect, may_break_server).root()}
        description = random.choice([sentence] * 6 + [unusual_sentence])(random)
        if "docstrings" in dialect.habits:
            description = f"\n    {description}\n\n    {sentence(random, random.choice([60, 60, 900, 4500]))}\n    "
        if random.random() < 0.95:
            tool["description"] = description
        if random.random() < 0.3:
            tool |= {"title": name.title(), "annotations": {"readOnlyHint": random.random() < 0.5}}
        if "output" in dialect.habits and random.random() < 0.5:
            tool["outputSchema"] = SchemaWriter(random, dialect, may_break_server).root()
        tools[name] = tool
    return list(tools.values())
