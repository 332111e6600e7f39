"""Names and prose for generated tools."""

from random import Random

VERBS = ["get", "list", "create", "update", "delete", "search", "move", "export", "approve", "archive"]
NOUNS = [
    *("order", "parcel", "route", "driver", "depot", "invoice", "label", "window", "address", "contact", "status"),
    *("note", "limit", "owner", "title", "type", "format", "default", "description", "items", "properties", "id"),
]
PROSE = "the a of each when with and returns newest first only if given must be left out for this account"
UNUSUAL_TEXT = [
    *(
        "m²",
        "µg/m³",
        "1º",
        "ﬁle",
        "ＡＢＣ",
        "wait…",
        "a\u00a0b",
        "Acme™",
        "℃",
        "½",
        "cafe\u0301",
        "café",
        "日本語",
        "ｶﾅ",
    ),
    *("a\u200bb", "👩\u200d💻", "🚚", "✔\ufe0f", "soft\u00adhyphen", "\u202eleft", "\ufeffmark", "tag\U000e0041"),
    *("private\ue000", "unassigned\u0378", "bell\u0007", "nul\u0000", "line\u2028end", "two\nlines", "tab\there"),
    *(" padded ", 'say "no"', "back\\slash", "<b>&</b>", "${HOME}", ""),
]


def sentence(random: Random, length: int | None = None) -> str:
    """Of exactly `length` characters, if that is given."""
    count = random.randint(3, 12) if length is None else length
    text = " ".join(random.choices(PROSE.split() + NOUNS, k=count)).capitalize()
    return (text if length is None else text[: length - 1]) + "."


def unusual_sentence(random: Random) -> str:
    parts = [sentence(random), random.choice(UNUSUAL_TEXT), sentence(random)]
    random.shuffle(parts)
    return " ".join(parts)


def spell(words: list[str], style: str) -> str:
    """`style` is camel, pascal, or what stands between the words."""
    if style == "pascal":
        return "".join(word.capitalize() for word in words)
    if style == "camel":
        return words[0] + spell(words[1:], "pascal")
    return style.join(words)
