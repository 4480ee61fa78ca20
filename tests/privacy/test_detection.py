"""What a policy finds in a text, and what it leaves alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.errors import Invalid
from hookline.services.pii.policy import read_policy
from hookline.services.pii.rewriting import rewrite
from hookline.services.pii.scanning import Scan

POLICY = {
    "detectors": ["email", "phone", "card", "iban", "ssn", "nl.bsn", "es.dni"],
    "phone_regions": ["US", "GB"],
    "patterns": {"policy_number": r"POL-\d{6}", "plate": r"plate (\w+)"},
    "fields": {"full_name": ["driver.name", "owner"], "address": "home"},
}


def policy_in(folder, content):
    (folder / "pii.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_policy({"HOOKLINE_PII_POLICY": str(folder / "pii.yaml")})


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    policy = policy_in(tmp_path_factory.mktemp("policy"), json.dumps(POLICY))

    def mask(value):
        scan = Scan(policy, value, [])
        return scan.replaced({each: f"<{each.word}>" for each in scan.found}, keep=())

    return mask


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to o'neil+a@mail.example.co.uk.", "Write to <EMAIL>."),
        ("'zoë@exämple.de' /u?to=a%40example.com", "'<EMAIL>' /u?to=<EMAIL>"),
        ("(415) 555-2671, 020 7946 0958 or +49 30 901820", "<PHONE>, <PHONE> or <PHONE>"),
        ("4111 1111 1111 1111 12/29 and 378282246310005", "<CARD> 12/29 and <CARD>"),
        ("DE89 3704 0044 0532 0130 00 is gb82west12345698765432", "<IBAN> is <IBAN>"),
        (
            "SSN:536-90-4399, BSN 1112.22.333, DNI 54362315K",
            "SSN:<SSN>, BSN <NL_BSN>, DNI <ES_DNI>",
        ),
        ("POL-123456, plate AB12", "<POLICY_NUMBER>, plate <PLATE>"),
        (
            'Sent {"owner": "Ann Lee"}. Ms Lee, ANN LEE',
            'Sent {"owner": "<NAME>"}. Ms <NAME>, <NAME>',
        ),
        ('{"a": "x\\nann\\u0040example.com"}', '{"a": "x\\n<EMAIL>"}'),
        (
            'Read: {"driver": {"name": "Zo\\u00eb Lee", "age": 7}, "name": "Sedan"} Ms LEE',
            'Read: {"driver": {"name": "<NAME>", "age": 7}, "name": "Sedan"} Ms <NAME>',
        ),
        (
            '[{"home": [7, "Elm Row"]}, {"a": "x\\n4111111111111111 and… (cut)\nPOL-123456',
            '[{"home": ["<ADDRESS>", "<ADDRESS>"]}, {"a": "x\\n<CARD> and… (cut)\n<POLICY_NUMBER>',
        ),
        ('{"a": "ann@example.com", "a": 1}', '{"a": "<EMAIL>", "a": 1}'),
        ('{"home": 41.5, "at": 41.55552671}', '{"home": "<ADDRESS>", "at": 41.55552671}'),
        (
            '{"home": [250, 481516]} 250 481516',
            '{"home": ["<ADDRESS>", "<ADDRESS>"]} 250 <ADDRESS>',
        ),
        (
            'x\\nann@example.com\\nLee", "owner": "Ann Lee"}',
            'x\\n<EMAIL>\\n<NAME>", "owner": "<NAME>"}',
        ),
        ('"card": 4111 1111 1111 1111', '"card": <CARD>'),
        ('{"owner": "ann lee"} Ms Lee, in the lee', '{"owner": "<NAME>"} Ms <NAME>, in the lee'),
    ],
)
def test_personal_values_are_found(masked, text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112, GB82 WEST 1234 5698 7654 33, 666-12-3456",
        "On 2026-12-26 07:23 at 1798269780000, 1,240.50 EUR +12.5% v1.2.3 @team a@b",
        "ses_ab93f45ccfca2edc863546ac9fa7a530 [PII_POLICY_NUMBER_001]",
        '{ "name": "kept as it was written" }',
    ],
)
def test_other_text_stays_as_it_is(masked, text):
    assert masked(text) == text


def test_a_named_field_is_hidden_whole_and_wherever_its_value_turns_up(masked):
    body = {"Driver": {"name": "Will Lee"}, "name": "Sedan", "home": {"no": 7, "road": "Elm Row"}}

    assert masked(["Will will be at 7 elm row; Leeds.", body, {"a@example.com": 7}]) == [
        "<NAME> will be at 7 <ADDRESS>; Leeds.",
        {
            "Driver": {"name": "<NAME>"},
            "name": "Sedan",
            "home": dict.fromkeys(body["home"], "<ADDRESS>"),
        },
        {"<EMAIL>": 7},
    ]


VALUES = ["ann@example.com", "+14155552671", "4111-1111-1111-1111", "NL91ABNA0417164300"]
GAPS = [", ", ".\n", " (", '" "', "\t", ": ", " and ", "、", " — "]


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(VALUES), st.sampled_from(GAPS))), st.integers(0, 3))
def test_no_value_survives_its_neighbours_or_any_depth_of_json(masked, parts, depth):
    text = "".join(value + gap for value, gap in parts)
    for _ in range(depth):
        text = "The body: " + json.dumps({"body": text})

    assert [value for value in VALUES if value in masked(text)] == []


SCRAPS = [
    *'{}[]",:\\ \n',
    "\\n",
    "\\u00e9",
    "\\ud800",
    "key",
    "12",
    "1.5",
    "null",
    "[PII_EMAIL_001]",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join))
def test_broken_json_stays_as_it_is_and_no_token_in_it_is_missed(text):
    swapped = rewrite(text, lambda part, _: part.replace("[PII_EMAIL_001]", "x"))

    assert (rewrite(text, lambda part, _: part), "PII" in swapped) == (text, False)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "give `detectors`"),
        ("detectors: [emial]", "pii.yaml:1:13: error: detectors.0: .* 'email'?"),
        ("detectors: [xx.id]", "no number xx.id"),
        ("detectors: [phone]\nphone_regions: [UK]", "'UK'"),
        ("patterns: {a: '('}", "patterns.a: not a regular expression"),
        ("detectors: [email]\ntrusted_destinations: {crm: [iban]}", "crm.0: the policy finds no"),
        ("detectors: [email]\ntrusted: {}", "unknown key"),
        ("detectors: [email", "not valid YAML"),
        (b"detectors: [\xe9]", "not UTF-8"),
    ],
)
def test_a_faulty_policy_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(Invalid, match=words):
        policy_in(tmp_path, content)
