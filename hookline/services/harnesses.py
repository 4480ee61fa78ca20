"""Which coding agents an operator lets scripts run on the host, and with what."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hookline.core.errors import Invalid
from hookline.core.launches import OWN_LOOP
from hookline.core.texts import excerpt

ENABLED = "HOOKLINE_HARNESSES"
VARIABLES = "HOOKLINE_HARNESS_VARIABLES"
DIRECTORY = "HOOKLINE_HARNESS_DIR"
COMMAND = "HOOKLINE_HARNESS_COMMAND_"
PROMPT = "{prompt}"
LONGEST_ARGUMENT = 100_000
"""In bytes. Linux takes 128 KiB."""

_KNOWN = {
    "codex": "codex exec --skip-git-repo-check --color never {prompt}",
    "claude": "claude -p --output-format text {prompt}",
    "cursor": "agent -p --force --output-format text {prompt}",
}
_FOR_STDIN = {"codex": ["-"]}


@dataclass(frozen=True, slots=True)
class Harnesses:
    commands: Mapping[str, list[str]]
    """Of those that are enabled."""
    variables: Mapping[str, str]
    """All that a command is given."""
    directory: Path

    def check(self, name: str | None) -> None:
        if name not in (None, OWN_LOOP, *self.commands):
            enabled = f"It has {', '.join(self.commands)}." if self.commands else "It has none."
            raise Invalid(
                f"the harness {excerpt(str(name))!r} is not enabled. An operator lists those that "
                f"may run in {ENABLED}, and defines others by {COMMAND}<NAME>. {enabled}"
            )

    def program(self, name: str) -> str:
        self.check(name)
        if not (found := shutil.which(wanted := self.commands[name][0])):
            raise Invalid(f"the harness {name} needs the program {wanted!r}, which is not found")
        return os.path.abspath(found)  # noqa: PTH100 - a program may act by its link's name

    def command(self, name: str, prompt: str) -> tuple[list[str], str]:
        """The words to run, and what goes to standard input. No shell reads either."""
        program, words = self.program(name), self.commands[name][1:]
        if PROMPT in words and len(prompt.encode()) <= LONGEST_ARGUMENT:
            return [program, *(prompt if word == PROMPT else word for word in words)], ""
        instead = _FOR_STDIN.get(name, [])
        rest = (each for word in words for each in (instead if word == PROMPT else [word]))
        return [program, *rest], prompt


def known_harnesses(variables: Mapping[str, str]) -> dict[str, str]:
    own = (name for name in variables if name.startswith(COMMAND))
    return _KNOWN | {n.removeprefix(COMMAND).lower().replace("_", "-"): variables[n] for n in own}


def read_harnesses(variables: Mapping[str, str]) -> Harnesses:
    known, commands = known_harnesses(variables), {}
    for name in _listed(variables.get(ENABLED, "")):
        if name not in known or name == OWN_LOOP:
            raise Invalid(
                f"there is no harness {excerpt(name)!r}. Use one of {', '.join(known)}, "
                f"or give its command in {COMMAND}<NAME>."
            )
        commands[name] = _words(name, known[name])
    directory = Path(variables.get(DIRECTORY, ".")).absolute()
    if commands and not directory.is_dir():
        raise Invalid(f"{DIRECTORY}: {directory} is not a folder")
    listed = _listed(variables.get(VARIABLES, ""))
    return Harnesses(commands, {n: variables[n] for n in listed if n in variables}, directory)


def _listed(text: str) -> list[str]:
    return re.findall(r"[^,\s]+", text)


def _words(name: str, command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Invalid(f"the command of the harness {name} cannot be read: {error}") from None
    # Inside a word, such as the one after `sh -c`, a prompt would be read as code.
    if not words or PROMPT in words[0] or any(PROMPT in w and w != PROMPT for w in words):
        rule = f"is a program and its arguments, of which {PROMPT} can only be a whole one"
        raise Invalid(f"the command of the harness {name} {rule}")
    return words
