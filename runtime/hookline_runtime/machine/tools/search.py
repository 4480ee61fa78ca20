"""The tools that look through the workspace."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby, islice, takewhile
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from hookline.core.actions import ActionFailed
from hookline.core.lines import Hit, hits_in
from hookline.core.texts import excerpt
from hookline.definitions.governance import paths
from hookline.definitions.governance.judge import denial
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool
from hookline_runtime.machine.tools.work import computed
from hookline_runtime.machine.tools.workspace import Workspace

MAX_WILDCARDS = 4
MANY_FILES = 200
MANY_BYTES = 100_000


def _tame(pattern: str) -> str:
    # Globs become backtracking expressions, and this one is not the author's.
    if pattern.replace("**", "*").count("*") > MAX_WILDCARDS or "(" in pattern:
        raise ValueError(f"use at most {MAX_WILDCARDS} wildcards, and no parentheses")
    return paths.check_glob(pattern)


_Glob = Annotated[str, Field(max_length=200), AfterValidator(_tame)]


class _Found(NamedTuple):
    paths: dict[str, str]
    """Each path from the call's `path`, by its path from the root."""
    left_out: dict[str, str]


class _Search(Tool):
    path: str = "/"

    async def found(
        self, caller: Caller, wanted: Callable[[str], bool], start: str, depth: int | None
    ) -> _Found:
        """Looks only in `start`, a folder below `path`, so that no mount is listed in vain."""
        workspace, scope, arguments = Workspace(caller), caller.scope, self.model_dump()
        folder = paths.normalise(self.path) or ""
        listing = await workspace.under(f"{folder}/{start}", depth)
        if not listing.paths and not await workspace.kind(folder):
            raise Refusal(f"there is no file or folder {excerpt(self.path)}")

        # A search from above must not show what a search of the file itself would be denied.
        def shows(path: str) -> bool:
            return not denial(scope, self.tool_name, arguments | {"path": path})

        def chosen() -> dict[str, str]:
            pairs = ((path, _relative(path, folder)) for path in listing.paths)
            return {path: relative for path, relative in pairs if wanted(relative) and shows(path)}

        left_out = {mount: why for mount, why in listing.left_out.items() if shows(mount)}
        return _Found(await computed(chosen, is_long=len(listing.paths) > MANY_FILES), left_out)


class List(_Search):
    """List a folder. Folders end in a slash."""

    tool_name = "ls"

    async def run(self, caller: Caller) -> str:
        entries = set()
        for path, relative in (await self.found(caller, bool, "", depth=1)).paths.items():
            name, slash, _ = relative.partition("/")
            entries.add(f"/{path.removesuffix(relative)}{name}{slash}")
        return "\n".join(sorted(entries))


class Glob(_Search):
    """Find files by a pattern such as **/*.md, which is taken from `path`."""

    tool_name = "glob"

    pattern: _Glob

    async def run(self, caller: Caller) -> str:
        start, rest = _split(self.pattern)
        depth = None if "**" in rest or rest.startswith("!") else rest.count("/") + 1
        found = await self.found(caller, self._matches, start, depth)
        return _answer(caller, (f"/{file}" for file in found.paths), found.left_out)

    def _matches(self, relative: str) -> bool:
        return not relative.endswith("/") and paths.matches_path(relative, self.pattern)


class Grep(_Search):
    """Find lines that hold some literal text."""

    tool_name = "grep"

    pattern: Annotated[str, Field(min_length=1)]
    glob: _Glob = "**"
    """Search only the files whose name or path matches this."""
    max_count: Annotated[int, Field(gt=0, le=100_000)] = 1000
    output_mode: Literal["content", "files_with_matches", "count"] = "content"

    async def run(self, caller: Caller) -> str:
        files, left_out = await self.found(caller, self._matches, _split(self.glob)[0], None)
        workspace, hits = Workspace(caller), list[Hit]()
        searched = workspace.mount_of(paths.normalise(self.path) or "")
        for mount, group in groupby(files, workspace.mount_of):
            if (room := self.max_count - len(hits)) == 0:
                break
            try:
                hits += await self._hits(workspace, mount, list(group), room)
            except ActionFailed as failure:
                if not mount or mount == searched:
                    raise
                left_out[mount] = str(failure)
        return _answer(caller, self._lines(hits), left_out)

    def _matches(self, relative: str) -> bool:
        names = (relative, relative.rpartition("/")[2])
        return all(names) and any(paths.matches_path(name, self.glob) for name in names)

    async def _hits(
        self, workspace: Workspace, mount: str | None, files: list[str], room: int
    ) -> list[Hit]:
        if mount:
            return await workspace.search(mount, files, self.pattern, room)
        hits: list[Hit] = []
        for file in takewhile(lambda _: len(hits) < room, files):
            content = await workspace.read(file)
            more = islice(hits_in(file, content, self.pattern), room - len(hits))
            await computed(partial(hits.extend, more), is_long=len(content) > MANY_BYTES)
        return hits

    def _lines(self, hits: list[Hit]) -> Iterable[str]:
        if self.output_mode == "content":
            return (f"/{file}:{number}:{line}" for file, number, line in hits)
        counts = Counter(f"/{file}" for file, _, _ in hits)
        if self.output_mode == "count":
            return (f"{file}:{count}" for file, count in counts.items())
        return counts


def _relative(path: str, folder: str) -> str:
    return path.removeprefix(folder).removeprefix("/") or path.rpartition("/")[2]


def _split(pattern: str) -> tuple[str, str]:
    """The folders that a glob begins with, and the rest of it."""
    segments = paths.tidy(pattern).split("/")
    plain = list(takewhile(lambda each: each != ".." and not paths.has_magic(each), segments[:-1]))
    return "/".join(plain), "/".join(segments[len(plain) :])


def _answer(caller: Caller, lines: Iterable[str], left_out: dict[str, str]) -> str:
    # A script would take a part of the answer for all of it, and a note for a path.
    if left_out and not caller.is_model:
        raise Refusal(next(iter(left_out.values())))
    return "\n".join([*lines, *(f"(Left out: {why})" for why in left_out.values())])
