"""Whether one entry of an allow or forbid list matches a call."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote

from hookline.core.errors import Unreadable
from hookline.core.texts import excerpt
from hookline.core.values import as_text, parse_json
from hookline.definitions.governance import paths, tool_names
from hookline.definitions.governance.grants import CallRule
from hookline.definitions.governance.tool_names import FILE_TOOLS, PATH_ARGUMENTS, TAKES_URL, Access
from hookline.definitions.references import (
    Unresolved,
    descend,
    sole_reference,
    substitute,
    without_references,
)

_URL = re.compile(r"(?:(https?)://(?:[^/?#]*@)?([^/?#]*))?([^?#]*)(\?[^#]*)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class GuardedCall:
    tool: str
    args: Mapping[str, Any]

    def path_arguments(self) -> Iterator[tuple[str, Access]]:
        for name, access in PATH_ARGUMENTS.get(self.tool, {}).items():
            for path in self.paths_in(name):
                yield path, access

    def guarded_paths(self) -> list[str]:
        """What a `paths` guard is tested on."""
        names = PATH_ARGUMENTS.get(self.tool, ["file_path"])
        return [path for name in names for path in self.paths_in(name)]

    def paths_in(self, name: str) -> list[str]:
        lists = (value if isinstance(value, list) else [value] for value in self.values(name))
        return [as_text(item) for items in lists for item in items if item is not None]

    def values(self, name: str) -> list[Any]:
        """A dotted name can be both a key and a way into a nested argument."""
        found = [self.args.get(name)]
        if "." in name:
            with suppress(Unresolved):
                found.append(descend(self.args, name.split(".")))
        present = [value for value in found if value is not None]
        # `ls`, `glob` and `grep` work on the root when they are given no path.
        return present or (
            ["/"] if name == "path" and name in FILE_TOOLS.get(self.tool, ()) else []
        )

    def is_open(self, path: str, access: Access) -> bool:
        folders = (paths.SCRATCHPAD, *(paths.OFFLOAD_FOLDERS if access == "read" else ()))
        return self.tool in FILE_TOOLS and paths.within(paths.normalise(path) or "", *folders)


@dataclass(frozen=True, slots=True)
class Guard:
    """Its methods raise `Unresolved` for a reference that leads nowhere."""

    entry: CallRule
    variables: Mapping[str, Any]
    contract: int

    def admits(self, call: GuardedCall) -> bool:
        entry = self.entry
        if not entry.guarded:
            return True
        declared = list(call.path_arguments())
        closed = [path for path, access in declared if not call.is_open(path, access)]
        if declared and not closed:
            return True
        if entry.args is not None:
            return all(self._admits_argument(call, *guard) for guard in entry.args.items())
        tested = closed or call.guarded_paths()
        return bool(tested) and all(self._path_matches(path, entry.globs) for path in tested)

    def denies(self, call: GuardedCall) -> bool:
        entry = self.entry
        if not entry.guarded:
            return True
        if entry.args is None:
            return any(self._path_matches(path, entry.globs) for path in call.guarded_paths())
        return all(self._denies_argument(call, *guard) for guard in entry.args.items())

    def _admits_argument(self, call: GuardedCall, name: str, globs: list[str]) -> bool:
        name = tool_names.canonical(call.tool, name)
        if access := PATH_ARGUMENTS.get(call.tool, {}).get(name):
            found = call.paths_in(name)
            verdicts = [call.is_open(p, access) or self._path_matches(p, globs) for p in found]
        else:
            matches = (
                self._url_matches if call.tool in TAKES_URL and name == "url" else self._matches
            )
            verdicts = [matches(as_text(value), globs) for value in call.values(name)]
        return bool(verdicts) and all(verdicts)

    def _url_matches(self, url: str, globs: list[str]) -> bool:
        """`/orders/1?/notes` asks for `/orders/1`, and so is no match for `/orders/*/notes`."""
        address = url.partition("?")[0]
        return any(
            self._matches(url, [glob])
            and (sole_reference(glob) or self._matches(address, [glob, glob.partition("?")[0]]))
            for glob in globs
        )

    def _denies_argument(self, call: GuardedCall, name: str, globs: list[str]) -> bool:
        name = tool_names.canonical(call.tool, name)
        if name in PATH_ARGUMENTS.get(call.tool, ()):
            return any(self._path_matches(path, globs) for path in call.paths_in(name))
        texts = [as_text(value) for value in call.values(name)]
        if call.tool in TAKES_URL and name == "url":
            texts += [spelling for text in texts for spelling in _as_a_server_reads(text)]
        elif call.tool in TAKES_URL and name == "method":
            texts += [text.lower() for text in texts]
        elif call.tool in TAKES_URL and name.startswith(("body.", "form.")):
            texts += map(as_text, _fields_sent(call, name.partition(".")[2]))
        normalised = list(filter(None, map(paths.normalise, texts)))
        patterns = (substitute(glob, self.variables, paths.escape) for glob in globs)
        return any(self._matches(text, globs) for text in texts) or (
            bool(normalised)
            and any(paths.matches_path(path, glob) for glob in patterns for path in normalised)
        )

    def _matches(self, value: str, globs: list[str]) -> bool:
        return any(
            paths.matches(value, substitute(glob, self.variables, paths.escape))
            if paths.has_magic(without_references(glob))
            else value == substitute(glob, self.variables)
            for glob in globs
        )

    def _path_matches(self, written: str, globs: list[str]) -> bool:
        path = paths.normalise(written)
        return path is not None and any(self._path_matches_glob(path, glob) for glob in globs)

    def _path_matches_glob(self, path: str, glob: str) -> bool:
        hollow = []

        def segment(text: str) -> str:
            if not paths.tidy(text.strip()):
                hollow.append(text)
            return paths.escape(text)

        pattern = substitute(glob, self.variables, segment)
        if hollow and self.contract == 3:
            raise Unresolved(f"{excerpt(hollow[0])!r} cannot be part of a path")
        # Tidying `users/${{id}}/**` around an empty id would open every user's folder.
        return (paths.matches if hollow else paths.matches_path)(path, pattern)


def _fields_sent(call: GuardedCall, name: str) -> list[Any]:
    """A field of a request, whichever way the call has given its body."""
    bodies = [call.args.get("body"), call.args.get("form")]
    if isinstance(text := bodies[0], str):
        bodies += ({key: value} for key, value in parse_qsl(text))
        with suppress(Unreadable):
            bodies.append(parse_json(text))
    found = (
        v for body in bodies if isinstance(body, dict) for v in GuardedCall("", body).values(name)
    )
    return [item for value in found for item in (value if isinstance(value, list) else [value])]


def _as_a_server_reads(url: str) -> list[str]:
    """Without escapes, a user, a default port or a fragment; with its query, and without."""
    match = _URL.match(url.strip())
    assert match
    scheme, host = (match[1] or "").lower(), (match[2] or "").lower()
    host = host.removesuffix(":443" if scheme == "https" else ":80").removesuffix(".")
    address = (f"{scheme}://{host}" if scheme else "") + unquote(match[3])
    return [address, address + unquote(match[4] or "")]
