"""Lists in which the names, the descriptions, the other members or the pages matter."""

from random import Random

from hosts.common import Json
from hosts.generator.keywords import DRAFTS, ODD_VALUES, TEXT, keyword_schema, record
from hosts.generator.words import NOUNS, UNUSUAL_TEXT, sentence, unusual_sentence

KEYS = ["lab", "Depot", "my-server", "my_server", "my.server", "my server", "a__b", "mcp_lab", "9lives", "dépôt"]
KEY_LENGTHS = [25, 26, 40, 60, 110]
CLAUDE_CODE_DESCRIPTION = 4096

RIGHT_MEMBERS: dict[str, list[Json]] = {
    "title": ["A title", ""],
    "description": [""],
    "annotations": [{}, {"readOnlyHint": True}, {"title": "A title", "destructiveHint": True}, {"unheardOf": 1}],
    "icons": [
        [],
        [{"src": "data:image/png;base64,AA==", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}],
    ],
    "execution": [{}, *({"taskSupport": support} for support in ("forbidden", "optional", "required"))],
    "_meta": [
        {},
        {"example.com/a": 1},
        *({"ui": {"visibility": v}} for v in (["app"], ["model"], ["app", "model"], [])),
    ],
    "outputSchema": [{"type": "object"}, record(a=TEXT), *(record(a=TEXT) | {"$schema": draft} for draft in DRAFTS)],
    "unheardOf": [1],
}
INNER_MEMBERS = [
    *(
        ("annotations", name)
        for name in ("title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
    ),
    *((schema, name) for schema in ("inputSchema", "outputSchema") for name in ("type", "properties", "required")),
    ("execution", "taskSupport"),
    ("_meta", "ui"),
]


def plain_tool(random: Random, name: str) -> Json:
    return {"name": name, "description": sentence(random), "inputSchema": record(a=TEXT)}


def plain_tools(random: Random, count: int) -> list[Json]:
    return [plain_tool(random, f"tool_{number}") for number in range(count)]


def one_page(tools: list[Json], key: str = "lab") -> Json:
    return {"key": key, "pages": [{"tools": tools}]}


def letters(random: Random, length: int) -> str:
    return "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=max(length, 1)))


def names_list(random: Random) -> Json:
    key = random.choice(KEYS) if random.random() < 0.7 else letters(random, random.choice(KEY_LENGTHS))
    names = []
    for limit in (63 - len(f"mcp_{key}_"), 128 - len(f"mcp__{key}__"), 64, 128):
        names += [letters(random, limit + offset) for offset in (-1, 0, 1)]
    names.append(letters(random, 127 - len(f"mcp__{key}__")) + random.choice("é🚚"))
    for _ in range(4):
        first, second = random.sample(NOUNS, 2)
        names += [first + joint + second for joint in random.choices(["_", "-", ".", "/", " ", ":", "__", "é"], k=3)]
    head, tail = letters(random, 40), letters(random, random.choice([28, 29, 30, 40]))
    names += [f"{head}X{tail}", f"{head}Y{tail}", *random.sample([text for text in UNUSUAL_TEXT if text], 4)]
    names += random.sample(
        ["1st", "_a", "a_", "-a", "Read", "read", "read_file", f"mcp_{key}_a", f"mcp__{key}__a", "a"], 4
    )
    random.shuffle(names)
    tools = [plain_tool(random, name) for name in names]
    # A tool that is dropped for another reason may or may not still collide.
    for tool in random.sample(tools, 4):
        tool |= random.choice(
            [{"inputSchema": record(a=TEXT | {"required": True})}, {"_meta": {"ui": {"visibility": []}}}]
        )
    return one_page(tools, key)


def descriptions_list(random: Random) -> Json:
    tools = plain_tools(random, 24)
    for tool in tools:
        length = random.choice([1024, 2048, *[CLAUDE_CODE_DESCRIPTION] * 6, 20000]) + random.randint(-2, 2)
        odd = random.choice(["", "", " ", "\n\n", "é", "🚚", "…", "\u200b"])
        long = sentence(random, length - len(odd))
        tool["description"] = random.choice([odd + long, long + odd, unusual_sentence(random), odd])
        if random.random() < 0.15:
            tool["inputSchema"]["anyOf"] = [{"required": ["a"]}, {"required": ["b"]}]
        if random.random() < 0.1:
            tool["title"] = "A title"
            del tool["description"]
    return one_page(tools)


def members_list(random: Random) -> Json:
    tools = plain_tools(random, 24)
    for tool in tools:
        for member in random.sample(list(RIGHT_MEMBERS), 2):
            tool[member] = random.choice(RIGHT_MEMBERS[member])
    return one_page(tools)


def spoil(random: Random, tool: Json) -> None:
    """Gives a tool one fault for which a host may refuse the whole server."""
    odd = random.choice(ODD_VALUES)
    match random.choice(["member", "member", "inner", "inner", "inner", "icon", "argument", "output", "missing"]):
        case "member":
            tool[random.choice([*RIGHT_MEMBERS, "inputSchema", "name"])] = odd
        case "inner":
            member, inner = random.choice(INNER_MEMBERS)
            tool[member] = (record(a=TEXT) if member.endswith("Schema") else {}) | {inner: odd}
        case "icon":
            tool["icons"] = [{"src": "data:,", random.choice(["src", "mimeType", "sizes", "theme"]): odd}]
        case "argument":
            arguments = random.choice([{"a": True}, {"a": False}, {"a": odd}, {"constructor": TEXT}])
            tool[random.choice(["inputSchema", "outputSchema"])] = record(**arguments)
        case "output":
            tool["outputSchema"] = keyword_schema(random)
        case "missing":
            del tool[random.choice(["name", "inputSchema"])]


def fault_list(random: Random) -> Json:
    tools = plain_tools(random, 3)
    spoil(random, random.choice(tools))
    return one_page(tools)


def pages_list(random: Random) -> Json:
    count = random.choice([1, 2, 2, 3, 3, 5, 20, 21, 64, 65, 100, 101])
    pages: list[Json] = [
        {"tools": [tool], "nextCursor": f"after-{tool['name']}"} for tool in plain_tools(random, count)
    ]
    page = random.choice(pages)
    match random.choice(["none", "none", "cursor", "cursor", "empty", "repeat", "fault"]):
        case "cursor":
            page["nextCursor"] = random.choice(["", None, 7, pages[0]["nextCursor"]])
        case "empty":
            page["tools"] = []
        case "repeat":
            page["tools"].append(plain_tool(random, "tool_0"))
        case "fault":
            spoil(random, page["tools"][0])
    del pages[-1]["nextCursor"]
    if random.random() < 0.15:
        pages[-1]["nextCursor"] = None
    return {"key": "lab", "pages": pages}


def stateless_list(random: Random) -> Json:
    """From a server of both eras, since a host may read pages and faults differently in each."""
    return random.choice([pages_list, fault_list])(random) | {"revisions": ["2025-11-25", "2026-07-28"]}
