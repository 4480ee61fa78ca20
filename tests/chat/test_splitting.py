import random

import pytest

from hookline_deployments.sources.chat import SlackChat, TelegramChat
from hookline_deployments.sources.chat.splitting import split_text

PIECES = ["a", "word", "é", "😀", "&", "<", " ", "  ", "\n", "\n\n", "\t", "x" * 40, " " * 30]


@pytest.mark.parametrize("width", [SlackChat.width, TelegramChat.width])
def test_parts_fit_keep_their_order_and_lose_only_white_space(width):
    chance = random.Random(7)
    for _ in range(1000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(60)))
        limit = chance.randrange(5, 80)

        parts = list(split_text(text, limit, width))

        assert all(part.strip() and sum(map(width, part)) <= limit for part in parts)
        assert "".join("".join(parts).split()) == "".join(text.split())
        if all(sum(map(width, word)) <= limit for word in text.replace("\n", " ").split(" ")):
            assert " ".join(parts).split() == text.split()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("one two three\n\nfour\nfive six", ["one two three", "four\nfive six"]),
        ("one two three\n  four five six", ["one two three", "  four five six"]),
        ("a\n\none two three four five", ["a\n\none two three", "four five"]),
        ("😀" * 11, ["😀" * 10, "😀"]),
    ],
)
def test_a_cut_falls_at_the_best_break_that_leaves_a_part_half_full(text, parts):
    assert list(split_text(text, 20, TelegramChat.width)) == parts
