"""Workspace paths, and globs as picomatch reads them."""

import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.definitions.governance import paths
from tests.definitions.support import SEEDED


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("", [""], ["a"]),
        ("*", ["a", ".a"], ["", "a/b", ".", ".."]),
        ("**", ["a", "a/.b/c", "/a", "https://a/b"], ["", "a/../b"]),
        ("*.md", ["a.md", ".a.md"], ["A.MD", "b/a.md", "a.mdx", "a.md\n"]),
        ("**/*.md", ["a.md", "b/c/a.md"], ["a.txt"]),
        ("**.md", ["a.md", "b/a.md"], ["a.txt"]),
        ("docs/*", ["docs/a"], ["docs", "docs/", "docs/a/b", "docs//a", "docs/..", "/docs/a"]),
        ("docs/**", ["docs", "docs/a/b"], ["docs2/a", "docs/../a"]),
        ("docs/*/**", ["docs/a/b"], ["docs/a"]),
        ("a?c", ["abc"], ["a/c", "ac"]),
        ("[a-c]x", ["bx"], ["dx", "Bx"]),
        ("[^a]x", ["bx"], ["ax"]),
        ("{a,b/*}", ["a", "b/c"], ["b", "a,b"]),
        ("{1..3}", ["2"], ["4"]),
        ("@(a|b).md", ["a.md"], ["ab.md"]),
        ("(a|b).md", ["a.md"], ["ab.md"]),
        ("+(a|b)", ["ab"], ["", "c"]),
        ("!(a|b).md", ["c.md"], ["a.md"]),
        ("!*.md", ["a.txt"], ["a.md"]),
        ("!!a", ["a"], ["b"]),
        (r"a\*", ["a*"], ["ab"]),
        (
            "*@example.org",
            ["a@example.org"],
            ["a@example.org/", "a@exampleXorg", "a/b@example.org"],
        ),
        (
            "https://a.example/**",
            ["https://a.example/b"],
            ["https:/a.example/b", "https://a.example.net"],
        ),
    ],
)
def test_a_glob_matches_whole_values(pattern, matching, others):
    assert [value for value in matching + others if paths.matches(value, pattern)] == matching


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("/docs/*", "docs/a"), ("./docs//./a", "docs/a"), ("docs/", "docs"), ("/", ""), ("**", "")],
)
def test_a_path_glob_may_spell_its_slashes_in_any_way(pattern, path):
    assert paths.matches_path(path, pattern)
    assert not paths.matches_path(path, f"!{pattern}")


@SEEDED
@given(st.lists(st.sampled_from(["", ".", "..", "a", "b", "..."])).map("/".join))
def test_normalising_agrees_with_posix_and_never_climbs_out(path):
    expected = posixpath.normpath(path.lstrip("/"))
    climbs = expected.split("/")[0] == ".."
    assert paths.normalise(path) == (None if climbs else "" if expected == "." else expected)


SIGNS = st.text("ab1.*?[]{}()!@+|,^-\\$ ", min_size=1, max_size=6)


@SEEDED
@given(SIGNS, SIGNS, st.sampled_from(["x%sx", "{x%sx,y}", "@(x%sx|y)"]))
def test_escaped_text_matches_itself_and_nothing_else(text, other, template):
    pattern = template % paths.escape(text)
    assert paths.matches(f"x{text}x", pattern)
    assert paths.matches(f"x{other}x", pattern) == (other == text)


def test_escaped_text_makes_no_range_inside_braces():
    assert not paths.matches("2", f"{{{paths.escape('1..3')}}}")
