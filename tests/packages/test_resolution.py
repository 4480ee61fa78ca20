"""Ranges, and the choice of versions."""

import random
from itertools import product
from types import SimpleNamespace

import pytest

from hookline.core.errors import Conflict
from hookline_deployments.packages.manifest import Need
from hookline_deployments.packages.package import Release
from hookline_deployments.packages.ranges import allows, is_range, preference
from hookline_deployments.packages.resolution import resolve


def dotted(numbers):
    return ".".join(map(str, numbers))


def test_ranges_agree_with_comparing_the_numbers():
    chance = random.Random(7)
    for _ in range(300):
        low, high, version = (tuple(chance.choices([0, 1, 2, 10], k=3)) for _ in range(3))
        fixed = next((index for index, number in enumerate(low) if number), 2) + 1
        expected = {
            f"^{dotted(low)}": version >= low and version[:fixed] == low[:fixed],
            f"~{dotted(low)}": version >= low and version[:2] == low[:2],
            f">= {dotted(low)}, <{dotted(high)}": low <= version < high,
            f"^{low[0]}": version[0] == low[0],
            dotted(low): version == low,
        }
        assert {each: allows(each, dotted(version)) for each in expected} == expected


def test_a_pre_release_is_chosen_only_by_name_or_for_want_of_another():
    assert not allows("^1.0.0", "1.1.0-rc.1")
    assert allows("^1.1.0-rc.1", "1.1.0-rc.2")
    assert not allows("1.1.0-rc.1", "1.1.0")
    assert max(["1.9.0", "1.10.0", "2.0.0-rc.1"], key=preference) == "1.10.0"


@pytest.mark.parametrize("text", ["", ",", "latest", "^", ">=1.0.0 and <2", "1.2.3.4", "١.0.0"])  # noqa: RUF001
def test_what_is_no_range(text):
    assert not is_range(text)


def test_a_choice_is_found_whenever_there_is_one_and_meets_every_range():
    chance, names = random.Random(7), ["aaa", "bbb", "ccc", "ddd"]

    def release(name, major):
        needs = [
            Need(
                name=other,
                range=chance.choice(["^1", "^2", "^3", ">=2", "<3"]),
                relation=chance.choice(["required", "required", "optional", "peer"]),
            )
            for other in names
            if other > name and chance.random() < 0.8
        ]
        hash = "sha256:" + "0" * 64
        return Release(version=f"{major}.0.0", type="skill", archive_hash=hash, needs=needs)

    def holds(chosen):
        return all(
            allows(need.range, other.version)
            if (other := chosen.get(need.name))
            else need.relation != "required"
            for each in filter(None, chosen.values())
            for need in each.needs
        )

    for _ in range(150):
        chance.shuffle(names)
        offer = {name: [release(name, n) for n in chance.sample([1, 2, 3], 2)] for name in names}
        ways = (
            dict(zip(offer, w, strict=True)) for w in product(*([*offer[n], None] for n in offer))
        )
        possible = [way["aaa"].version for way in ways if way["aaa"] and holds(way)]
        try:
            chosen = resolve(Need(name="aaa"), {}, SimpleNamespace(releases=offer.get))
        except Conflict:
            assert not possible
        else:
            assert holds(chosen) and chosen["aaa"].version == max(possible)
