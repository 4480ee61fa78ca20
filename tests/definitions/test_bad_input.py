"""Files as editors, other systems and accidents leave them."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.errors import Invalid, TooLarge
from hookline_deployments.versions.directories import MAX_BYTES, read_directory
from tests.definitions.samples import EVERYTHING
from tests.definitions.support import SEEDED, WORKFLOW, encode, errors, parse, read

SOUND = "instructions: Be brief.\nstates: {start: {triggers: {manual: }}}\n"


def levels(first, template, count=30):
    rest = (f"  a{n + 1}: &a{n + 1} " + template.replace("*", f"*a{n}") for n in range(count))
    return "\n".join([f"metadata:\n  a0: &a0 {first}", *rest])


REFUSED = {
    "alias bomb": (levels("[x]", "[*, *, *]"), "once aliases are expanded"),
    "merge bomb": (levels("{}", "{<<: [*, *, *]}"), "once aliases are expanded"),
    "text bomb": (levels("x" * 100_000, "[*, *, *]", 7), "once aliases are expanded"),
    "cycle": ("metadata: &a {a: *a}", "an alias holds itself"),
    "merge cycle": ("metadata: &a {<<: *a}", "an alias holds itself"),
    "deep lists": ("metadata: " + "[" * 150 + "]" * 150, "more than 100 levels"),
    "deep mappings": ("".join(f"{' ' * n}a:\n" for n in range(150)), "more than 100 levels"),
    "large": ("# " + "x" * 1_000_000, "larger than 1 MB"),
    "many values": ("metadata:\n" + "-\n" * 400_000, "more than 20,000 values"),
    "repeated key": ("states: {}", ":3:1: error: states: this key is already on line 2"),
    "repeated beside a merge": ("metadata: {<<: {}, a: 1, a: 2}", "metadata.a: this key"),
    "tab": ("metadata:\n\ta: 1", ":4:1: error: not valid YAML"),
    "no-break space": ("title:\xa0A\ndisabled: true", ":3:7: error: this is a no-break space"),
    "Markdown fence": ("```", "Remove the Markdown fence"),
    "nan": ("title: .nan", ":3:8: error: title: this is not a value that JSON can hold"),
    "infinite": ("metadata: {a: [1e999]}", "metadata.a.0: this is not a value"),
    "long number": ("title: " + "9" * 5000, "title: this is not a value"),
    "long hex": ("title: 0x" + "f" * 5000, "title: this is not a value"),
    "false tag": ("title: !!int many", "title: this is not a value"),
    "python tag": ("title: !!python/name:os.getcwd", "title: tags are not supported"),
    "bare template": ("title: {{ x }}", ":3:8: error: title: a key must be text. Put quotes"),
    "bare star": ("title: */5 * * * *", "Put quotes around text that starts with *"),
    "bare cron": ("cron: */5 9,17 * * *  # Often.", 'Write cron: "*/5 9,17 * * *"'),
    "cron of stars": ("metadata: {cron: * * * * *, a: b}", 'Write cron: "* * * * *"'),
    "cron by name": ("cron: @daily", 'Write cron: "@daily"'),
    "colon in text": ("title: a: b", ":3:9: error: not valid YAML"),
    "two documents": ("---\ntitle: a", ":3:1: error: a file holds one document"),
    "escape out of range": ('title: "\\UFFFFFFFF"', ":3:9: error: not valid YAML"),
    "control character": ("title: a\x07", ":3:9: error: YAML does not allow the character U+0007"),
    "raw NUL": ("title: a\0", ":3:9: error: YAML does not allow the character U+0000"),
}


@pytest.mark.timeout(20)
@pytest.mark.parametrize(("text", "words"), REFUSED.values(), ids=REFUSED)
def test_unreadable_yaml_is_one_error_that_names_the_cause(text, words):
    [problem] = read({WORKFLOW: (SOUND + text).encode()}).problems
    assert problem.severity == "error"
    assert words in str(problem)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"%YAML 1.1\n---\n{SOUND}".encode(), "Remove the %YAML line"),
        (f"%YAML 1.7\n---\n{SOUND}".encode(), "Remove the %YAML line"),
        (f"{SOUND}title: Café".encode("latin-1"), ":3:11: error: not UTF-8 text"),
        (b"- a", "expected a mapping"),
        (b"", "states: this key is required"),
        (b"---\n# Nothing yet.\n", "states: this key is required"),
    ],
)
def test_a_file_that_is_no_yaml_mapping_is_one_error(content, words):
    [problem] = read({WORKFLOW: content}).problems
    assert words in str(problem)


def test_a_repeated_key_or_an_unreadable_value_hides_no_other_mistake():
    text = SOUND + "title: .inf\ndisabled: 1\ninstructions: Again."
    assert errors({WORKFLOW: text}) == ["disabled", "instructions", "title"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("on", "on"),
        ("no", "no"),
        ("12:30", "12:30"),
        ("2027-01-05", "2027-01-05"),
        ("2026-13-45", "2026-13-45"),
        ("=", "="),
        ("017", 17),
        ("1e3", 1000),
        ('"a\\0b"', "a\ufffdb"),
        ('"a\\ud800b"', "a\ufffdb"),
        ('"\\ud83d\\udce6"', "📦"),
        ("{1: a, null: b}", {"1": "a", "null": "b"}),
        ("[&a 1, &a 2, *a]", [1, 2, 2]),
        ("{<<: [{a: 1}, {a: 2, b: 2, c: 2}], c: 3}", {"a": 1, "b": 2, "c": 3}),
    ],
)
def test_values_are_read_as_yaml_1_2(written, value):
    version = read({WORKFLOW: f"{SOUND}metadata:\n  value: {written}"})
    assert version.bundles["main"].workflow.metadata == {"value": value}


DOCUMENTS = {path: parse(text) for path, text in EVERYTHING.items() if path.endswith(".yaml")}
WORDS = ["", " ", "*", "a/b", "${{", "${{a}}", "\0", "type", "code", "human", "today", "var", "2"]
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 0.5, 2**70, *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=3,
)


def slots(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def assert_soundly_reported(files):
    version = read(files)
    if any(version.folder.report(path).muted for path in version.stored.files):
        assert any(problem.severity != "warning" for problem in version.problems)
    for problem in version.problems:
        lines = version.stored.files.get(problem.file, b"").splitlines()
        assert problem.message and 1 <= problem.position.line <= len(lines) + 1


@settings(SEEDED, max_examples=40)
@given(st.sampled_from(sorted(DOCUMENTS)), st.data())
def test_no_change_of_structure_gives_a_traceback(path, data):
    document = copy.deepcopy(DOCUMENTS[path])
    for _ in range(data.draw(st.integers(1, 5))):
        places = list(slots(document))
        node, key = places[data.draw(st.integers(0, len(places) - 1))]
        other, other_key = places[data.draw(st.integers(0, len(places) - 1))]
        change = data.draw(st.sampled_from(["replace", "copy", "rename"]))
        if change == "rename" and isinstance(node, dict):
            node[data.draw(st.sampled_from([str(other_key), key[:-1]]))] = node.pop(key)
        else:
            node[key] = copy.deepcopy(other[other_key]) if change == "copy" else data.draw(VALUES)
    assert_soundly_reported(EVERYTHING | {path: document})


SIGNS = [bytes([sign]) for sign in b"\t\n \"'\\&*!|>%@[]{}:,?#-\xff\0"] + [b"<<: ", b"---\n", b""]


@settings(SEEDED, max_examples=60)
@given(st.sampled_from(sorted(DOCUMENTS)), st.data())
def test_no_slip_of_the_keyboard_gives_a_traceback(path, data):
    content = bytearray(encode(EVERYTHING[path]))
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 3))] = data.draw(st.sampled_from(SIGNS))
    assert_soundly_reported({path: bytes(content)})


def test_dotfiles_tooling_and_the_data_folder_are_not_published(tmp_path):
    for name in (".env", ".git/a", "node_modules/a", "data/a", ".archmax-templates/a", "b/a"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "c").symlink_to("b")
    assert list(read_directory(tmp_path, tmp_path / "data")) == [
        ".archmax-templates/a",
        "b/a",
        "c/a",
    ]


@pytest.mark.parametrize(
    ("target", "words"), [("..", "outside"), (".", "holds it"), (".env", "never published")]
)
def test_a_link_that_loops_or_leads_to_what_is_not_published_is_refused(tmp_path, target, words):
    (tmp_path / ".env").touch()
    (tmp_path / "link").symlink_to(target)
    with pytest.raises(Invalid, match=words):
        read_directory(tmp_path)


def test_a_folder_that_is_too_large_is_refused_with_its_largest_file(tmp_path):
    with (tmp_path / "film.bin").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(TooLarge, match=r"film\.bin"):
        read_directory(tmp_path)
