"""The quick ways of `parse_json` give what a walk over every value gives."""

import json
import random

import pytest

from hookline.core.errors import Unreadable
from hookline.core.values import clean, parse_json

PIECES = [
    "a",
    "é",
    "😀",
    "[{",
    "\ud800",
    *[r"\\", r"\u003c", r"\u0000", r"\ud800", r"\uDFFF", r"\uD83D\ude00"],
]


@pytest.mark.parametrize("wrapping", [0, 5])
def test_texts_are_cleaned_and_refused_as_by_the_walk(wrapping):
    chance, outcomes = random.Random(1), set()
    for _ in range(300):
        text = '"' + "".join(chance.choices(PIECES, k=chance.randrange(3))) + '"'
        depth = chance.choice([0, 1, 99, 100, 101, 105, 106])
        for _ in range(depth):
            text = chance.choice(["[1, %s]", '{"k": %s, "l": null}']) % text
        outcomes.add(is_too_deep := depth > 100 + wrapping)
        if is_too_deep:
            with pytest.raises(Unreadable, match="more than 100 levels"):
                parse_json(text, wrapping)
        else:
            assert parse_json(text, wrapping) == clean(json.loads(text), -wrapping)
    assert outcomes == {True, False}
