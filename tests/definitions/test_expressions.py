"""CEL over a delivery."""

import copy
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline_deployments.routing.expressions import (
    NAMES,
    EvaluationError,
    Expression,
    MissingField,
)
from tests.definitions.support import SEEDED

BODY = {"total": 12, "none": None, "text": "NOT_FOUND: a", "rows": [{"n": 1}, {"n": 2.5}]}
SCOPE = {"body": BODY, "headers": {"x-shop": "north"}, "query": {}, "event": "paid", "id": "1"}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("body.rows", BODY["rows"]),
        ("body.none", None),
        ("event == 'paid' && body.total > 11.5", True),
        ("headers['x-shop'].upperAscii()", "NORTH"),
        ("body.rows.map(row, row.n)", [1, 2.5]),
        ("has(body.gone) || 'gone' in body", False),
        ("body.?gone.orValue('spare')", "spare"),
        ("body.gone == 1 || true", True),
        ("{'at': timestamp(0)}", {"at": "1970-01-01T00:00:00Z"}),
    ],
)
def test_an_expression_gives_a_json_value(source, value):
    assert Expression(source).evaluate(SCOPE) == value


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("body.gone.deeper", "body.gone is missing"),
        ("body.gone > 1", "body.gone is missing"),
        ("body.none.a", "body.none.a is missing"),
        ("body.none.a == 1", "body.none.a is missing"),
        ("body.total.a == 1", "body.total.a is missing"),
        ("body.none['a']", "missing"),
        ("body.rows[2]", "missing"),
        ("body.rows[0].gone", "gone"),
        ("headers['x-gone']", "x-gone"),
    ],
)
def test_a_missing_field_is_told_apart_from_other_errors(source, words):
    with pytest.raises(MissingField, match=words):
        Expression(source).evaluate(SCOPE)


@pytest.mark.parametrize(
    "source",
    ["body.total / 0", "body.text + 1", "1.0 / 0.0", "type(1)", "event.matches('(' + body.text)"],
)
def test_any_other_failure_is_no_missing_field(source):
    with pytest.raises(EvaluationError) as caught:
        Expression(source).evaluate(SCOPE)
    assert not isinstance(caught.value, MissingField)


@pytest.mark.parametrize("source", ["body.rows[1].n * 100", "body.total + 0.5", "1.5 * 2"])
def test_arithmetic_that_mixes_kinds_of_number_says_what_to_write(source):
    with pytest.raises((EvaluationError, ValueError), match=r"double\(body.amount\) \* 100.0"):
        Expression(source).evaluate(SCOPE)


@pytest.mark.parametrize("source", ["", "body.", "(" * 500, "1 + " * 2000 + "1", "1" * 20_000])
def test_a_malformed_or_outsize_expression_is_refused_when_read(source):
    with pytest.raises(ValueError, match=r"not valid CEL|at most"):
        Expression(source)


PATHS = [
    "body",
    "body.a",
    "body.b",
    "body.a.b",
    "body.a.size",
    "body . a",
    "body['a'].b",
    ".body.a",
]
FORMS = [
    "P",
    "P == Q",
    "[P, Q]",
    "size(P)",
    "P.size() + size(Q)",
    "P.size // why\n()",
    "P\n  .size()",
    "has(P.a) ? P.a : Q",
    "'b' in P",
    "P.?b.orValue(Q)",
    "P.exists(k, k == 'b')",
    "[P].map(body, body.b)",
    "P/Q",
    "'body.a' + string(P)",
]
JSON = st.recursive(
    st.sampled_from([None, True, 0, 2, "b", [], ["b"]]),
    lambda inner: st.dictionaries(st.sampled_from(["a", "b", "size"]), inner, min_size=1),
    max_leaves=8,
)


@cache
def both_ways(source):
    """The expression, and the same one with its shortcuts off."""
    whole = copy.copy(usual := Expression(source))
    whole._plain, whole._mentioned = None, [[name] for name in NAMES]
    return usual, whole


def outcome(expression, scope):
    try:
        return expression.evaluate(scope)
    except EvaluationError as error:
        return type(error)


@settings(SEEDED, max_examples=400)
@given(st.sampled_from(FORMS), st.sampled_from(PATHS), st.sampled_from(PATHS), JSON, JSON)
def test_handing_over_only_the_named_parts_changes_no_result(form, first, second, a, b):
    usual, whole = both_ways(form.replace("P", first).replace("Q", second))
    scope = SCOPE | {"body": {"a": a, "b": b, "unnamed": 1}}
    assert outcome(usual, scope) == outcome(whole, scope)
