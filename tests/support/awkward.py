"""Values that databases, parsers and clocks are known to choke on."""

import random

# Random, since PostgreSQL compresses an index's key before it measures it.
LONG = random.Random(0).randbytes(3000).hex()
TEXTS = ["a\0b", "a\ud800b", LONG, "", " ", "Grüße 🙂", "a/../b", "%", "a\r\nb", "²", "a~b", "1.a"]
NUMBERS = [2**31, 2**63, -(2**63) - 1, 10**400, 2**53, 0, -1, 1e308, 5e-324]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-12-31T23:59:59Z", 1e18]
SCALARS = [*TEXTS, *NUMBERS, *TIMES]
SHAPES = [
    None,
    True,
    [],
    {},
    [None],
    [LONG],
    ["a\0"],
    {LONG: LONG},
    {"a\0": "\ud800"},
    {"a": 2**70},
]


def spoilt(value):
    """Copies of a JSON value, each with one awkward part or key."""
    yield from [*SCALARS, *SHAPES]
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: each} for each in spoilt(item))
        yield from (value | {key: item} for key in TEXTS for item in [*value.values()][:1])
    if isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in spoilt(value[0]))
