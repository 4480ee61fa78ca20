"""The manual's pages, taken apart into fenced blocks, inline code and shell commands."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]),
]
SHELLS = ("sh", "bash")

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str

    @property
    def path(self):
        """Of the file that it shows, if its first line names one."""
        named = re.match(r"(?:#|//) ([\w./-]*\.\w+)\n", self.text)
        return named and named[1]


def blocks(page):
    return [
        Block(language, re.sub(f"(?m)^{indent}", "", text))
        for indent, language, text in _FENCE.findall(page)
    ]


def inline_code(page):
    spans = re.findall(r"(`+)(.+?)\1", _FENCE.sub("", page), re.DOTALL)
    return [" ".join(text.split()) for _, text in spans]


def shell_lines(script):
    """A line goes on after a backslash, and within quotes."""
    line = ""
    for part in script.replace("\\\n", "").splitlines(keepends=True):
        line += part
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            continue
        if words:
            yield line.strip()
        line = ""
    assert not line, f"a quote is left open: {line}"


def simple_commands(line):
    """The words of each, from the program on, without redirections."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        if word in ("<", ">", ">>", "<<"):
            next(lexer, None)
        elif word and not word.strip(lexer.punctuation_chars):
            yield words
            words = []
        elif words or not re.match(r"\w+=|(do|then|time)$", word):
            words.append(word)
    yield words
