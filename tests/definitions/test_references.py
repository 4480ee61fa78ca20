"""`${{…}}` and the dotted paths inside it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.definitions.references import (
    Unresolved,
    sole_reference,
    substitute,
    substitute_within,
)
from tests.definitions.support import SEEDED

VARIABLES = {
    "a": "text",
    "whole": 4.0,
    "flag": False,
    "empty": None,
    "rows": ["first", {"Odd-Key": 0.5, "0": "zero"}],
    "nested": "${{a}}",
}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("<${{a}}|${{  a }}>", "<text|text>"),
        ("${{whole}} ${{flag}}", "4 false"),
        ("${{rows.0}} ${{rows.-2}}", "first first"),
        ("${{rows.-1.Odd-Key}} ${{rows.1.0}}", "0.5 zero"),
        ("$${{a}} $${{Not a path}}", "${{a}} ${{Not a path}}"),
        ("${{nested}}", "${{a}}"),
        ("${a} {{a}} ${{a} ${{a", "${a} {{a}} ${{a} ${{a"),
    ],
)
def test_a_reference_is_replaced_by_its_value_as_text(template, text):
    assert substitute(template, VARIABLES) == text


@pytest.mark.parametrize(
    "path",
    [
        *("", "A", "gone", "a.", "rows..0", "a.0", "a.length", "a || 'b'"),
        *("empty", "rows", "rows.1", "rows.1.keys"),
        *("rows.2", "rows.-3", "rows.-0", "rows.00", "rows.+0", "rows.length"),
    ],
)
def test_a_path_to_nothing_or_to_no_scalar_is_unresolved(path):
    with pytest.raises(Unresolved):
        substitute(f"${{{{{path}}}}}", VARIABLES)


def test_strings_are_substituted_at_any_depth_but_keys_are_not():
    value = {"${{a}}": [{"b": "${{a}}"}, 1, None]}
    assert substitute_within(value, VARIABLES) == {"${{a}}": [{"b": "text"}, 1, None]}


@pytest.mark.parametrize(
    ("template", "path"),
    [("${{a.b}}", "a.b"), ("$${{a}}", None), ("${{a}} ", None), ("${{a", None)],
)
def test_only_one_whole_reference_is_a_sole_reference(template, path):
    assert sole_reference(template) == path


@SEEDED
@given(st.lists(st.sampled_from(["$", "${{", "{", "}", "}}", "a", " ", "${{a}}"])).map("".join))
def test_references_are_found_where_the_format_finds_them(template):
    plain = re.compile(r"(\$?)\$\{\{([^}]*)\}\}")
    if all(escaped or path.strip() == "a" for escaped, path in plain.findall(template)):
        expected = plain.sub(lambda match: match[0][1:] if match[1] else "text", template)
        assert substitute(template, VARIABLES) == expected
    else:
        with pytest.raises(Unresolved):
            substitute(template, VARIABLES)


@pytest.mark.timeout(10)
def test_a_long_run_of_unclosed_references_is_read_in_one_pass():
    text = "${{" * 300_000
    assert substitute(text, {}) == text
