"""What a trigger's `requires` and `returns` may declare, and which values conform."""

import pytest

from hookline.definitions.signatures import Parameter, signature_faults
from tests.definitions.support import WORKFLOW, errors, machine, parse

NOW = 1_800_000_000_000  # 2027-01-15T08:00:00Z
FILES = {"in/a.CSV": 2048, "in/b.txt": 1}


def declaring(key, entries):
    return {WORKFLOW: machine(f"triggers: {{go: {{{key}: [{entries}]}}}}")}


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ("type: text", ".type"),
        ("kind: string", ".kind"),
        ("description: 5", ".description"),
        ("minLength: 1", ""),
        ("type: integer, pattern: a", ""),
        ("type: string, minimum: 1", ""),
        ("type: boolean, enum: [a]", ""),
        ("type: object, minItems: 1", ""),
        ("type: string, accept: [.csv]", ""),
        ("type: file, content: text", ""),
        ("type: string, format: email, pattern: a", ""),
        ("type: string, format: uuid", ".format"),
        ("type: string, content: pdf", ".content"),
        ("type: string, pattern: '('", ".pattern"),
        ("type: string, pattern: '(?=a)'", ".pattern"),
        (r"type: string, pattern: '(a)\1'", ".pattern"),
        ("type: string, pattern: '(?P<a>b)'", ".pattern"),
        pytest.param(f"type: string, pattern: {'a' * 1001}", ".pattern", id="long pattern"),
        ("type: string, enum: []", ".enum"),
        ("type: string, enum: [a, a]", ".enum"),
        ("type: string, enum: [1]", ".enum.0"),
        ("type: string, minLength: -1", ".minLength"),
        ("type: string, minLength: 2, maxLength: 1", ""),
        ("type: array, minItems: 2, maxItems: 1", ""),
        ("type: number, minimum: 2, maximum: 1.5", ""),
        ("type: number, minimum: '2'", ""),
        ("type: number, minimum: true", ""),
        ("type: number, minimum: today", ""),
        ("type: date, minimum: now", ""),
        ("type: date, maximum: '2027-02-29'", ""),
        ("type: date, minimum: '2027-01-02', maximum: '2027-01-01'", ""),
        ("type: date-time, minimum: today", ""),
        (
            "type: date-time, minimum: '2027-01-01T00:00:00-01:00', "
            "maximum: '2027-01-01T00:30:00Z'",
            "",
        ),
        ("type: file, accept: []", ".accept"),
        ("type: file, accept: [csv]", ".accept.0"),
        ("type: file, accept: [.csv, .CSV]", ".accept"),
        ("type: file, maxSize: 0", ".maxSize"),
        ("type: file, maxSize: 1GB", ".maxSize"),
    ],
)
def test_a_malformed_entry_is_one_error(keys, path):
    at = f"states.start.triggers.go.requires.0{path}"
    assert errors(declaring("requires", f"{{name: a, {keys}}}")) == [at]


@pytest.mark.parametrize(
    ("key", "entries", "path"),
    [
        ("requires", "a, {name: a}", ""),
        ("returns", "a, a", ""),
        ("requires", "{type: string}", ".0.name"),
        ("requires", "_a", ".0"),
        ("returns", "trigger", ".0"),
        ("returns", "title", ".0"),
        ("returns", "{name: note}", ".0"),
    ],
)
def test_names_are_well_formed_unique_and_not_reserved(key, entries, path):
    assert errors(declaring(key, entries)) == [f"states.start.triggers.go.{key}{path}"]


@pytest.mark.parametrize(
    ("keys", "conforming", "others"),
    [
        ("", [None, "", 0, [], {}], []),
        ("type: string", ["", "4"], [None, 4, ["a"]]),
        ("type: integer", [4, 4.0, -1, 10**400], ["4", True, 4.5, None]),
        ("type: number", [4, 0.1], ["4", False, float("inf"), float("nan")]),
        ("type: boolean", [True, False], [0, "true", None]),
        ("type: object", [{}], [[], "{}", None]),
        ("type: array", [[]], [{}, "a", None]),
        ("type: date", ["2028-02-29"], ["2027-02-29", "20270101", "2027-1-1", "2027-01-01\n", 5]),
        (
            "type: date-time",
            ["2027-01-01t10:00:00z", "2027-01-01T10:00:00.123456789-03:30", "2016-12-31T23:59:60Z"],
            ["2027-01-01T10:00Z", "2027-01-01T10:00:00", "2027-01-01 10:00:00Z", "2027-01-01"],
        ),
        ("type: date-time", [], ["2027-01-01T24:00:00Z", "2027-01-01T10:00:00+24:00"]),
        ("type: file", ["in/b.txt", "/in/b.txt"], ["in/gone", "in", 5]),
        ("type: string, format: email", ["a.b+c@example.org"], ["a@b", "a b@c.d", "a@b.c\n"]),
        ("type: string, format: url", ["https://example.org/a?b"], ["example.org", "http://a b"]),
        ("type: string, format: phone", ["+1 (555) 010-0199"], ["12", "call me"]),
        ("type: string, pattern: 'b+'", ["abba"], ["a"]),
        ("type: string, pattern: '^(a+)+$'", ["aa"], ["a" * 5000 + "b", "a\n"]),
        ("type: string, minLength: 1, maxLength: 2", ["a", "éé"], ["", "abc"]),
        ("type: string, enum: [a, b]", ["b"], ["A", ""]),
        ("type: string, content: html", ["<not"], []),
        ("type: integer, minimum: 0, maximum: 2", [0, 2.0], [-1, 3]),
        ("type: array, minItems: 1, maxItems: 1", [[None]], [[], [1, 2]]),
        ("type: date, minimum: today", ["2027-01-15"], ["2027-01-14"]),
        (
            "type: date-time, maximum: now",
            ["2027-01-15T09:00:00+01:00"],
            ["2027-01-15T08:00:00.5Z"],
        ),
        ("type: file, accept: [.Csv]", ["in/a.CSV"], ["in/b.txt"]),
        ("type: file, maxSize: 2KB", ["in/a.CSV"], []),
        ("type: file, maxSize: 2047", ["in/b.txt"], ["in/a.CSV"]),
    ],
)
def test_values_conform_without_coercion(keys, conforming, others):
    entry = Parameter.model_validate(parse(f"{{name: a, {keys}}}"))
    passed = [value for value in conforming + others if entry.fault(value, NOW, FILES) is None]
    assert passed == conforming


@pytest.mark.parametrize("path", ["", "/", "//a", "a//b", "a/", "./a", "a/../b", "a\\b", "a\0"])
def test_a_file_is_named_by_a_plain_path(path):
    assert "must be of type file" in Parameter(name="a", type="file").fault(path, NOW)


def test_every_missing_or_mistyped_value_is_named():
    signature = [Parameter(name="a"), Parameter(name="b", type="integer"), Parameter(name="c")]
    assert signature_faults(signature, {"b": "4", "c": None, "d": 1}, NOW) == [
        "a is missing",
        'b must be of type integer, but is "4"',
    ]
