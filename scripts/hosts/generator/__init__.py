"""Seeded tool lists. Faults for which a host refuses a whole server have small lists of their own."""

import copy
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from random import Random

from hosts.common import Json
from hosts.generator import keywords, lists, structures
from hosts.generator.dialects import DIALECTS, Dialect
from hosts.generator.realistic import realistic_tools


def realistic_list(dialect: Dialect, random: Random) -> Json:
    return lists.one_page(realistic_tools(random, dialect, 40), random.choice(lists.KEYS[:4]))


def careless_list(random: Random) -> Json:
    """Realistic, with such things as a root union that has no type."""
    dialects = [dialect for dialect in DIALECTS if dialect.anything is True or "root-unions" in dialect.habits]
    return lists.one_page(realistic_tools(random, random.choice(dialects), 6, may_break_server=True))


def schemas_list(make_schema: Callable[[Random], Json], count: int, random: Random) -> Json:
    return lists.one_page([tool | {"inputSchema": make_schema(random)} for tool in lists.plain_tools(random, count)])


KINDS: list[tuple[str, Callable[[Random], Json]]] = [
    *[("keywords", partial(schemas_list, keywords.keyword_schema, 100))] * 3,
    ("root-keywords", partial(schemas_list, keywords.root_keyword_schema, 60)),
    ("root-unions", partial(schemas_list, structures.root_union_schema, 60)),
    ("references", partial(schemas_list, structures.reference_schema, 50)),
    ("sizes", partial(schemas_list, structures.large_schema, 40)),
    ("unicode", partial(schemas_list, keywords.unicode_schema, 50)),
    ("arguments", partial(schemas_list, structures.argument_name_schema, 40)),
    *[("names", lists.names_list)] * 2,
    ("descriptions", lists.descriptions_list),
    ("members", lists.members_list),
    *[(dialect.name, partial(realistic_list, dialect)) for dialect in DIALECTS],
    *[("careless", careless_list)] * 2,
    *[("pages", lists.pages_list)] * 4,
    *[("fault", lists.fault_list)] * 7,
    *[("stateless", lists.stateless_list)] * 2,
]


def generate(seed: int, count: int) -> dict[str, Json]:
    """Lists by name, of each kind in turn. A list depends only on its name."""
    made = {}
    for number, (kind, make) in enumerate(islice(cycle(KINDS), count)):
        name = f"{seed}-{number:03}-{kind}"
        made[name] = copy.deepcopy(make(Random(name)))
    return made
