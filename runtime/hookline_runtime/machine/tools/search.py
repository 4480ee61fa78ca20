"""The tools that look through the workspace."""

from collections import Counter
from itertools import islice
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hookline.definitions import paths
from hookline.definitions.governance import denial
from hookline_runtime.machine.tools.tool import Caller, Tool
from hookline_runtime.machine.tools.workspace import Workspace

MAX_WILDCARDS = 4


def _tame(pattern: str) -> str:
    # Globs become backtracking expressions, and this one is not the author's.
    if pattern.replace("**", "*").count("*") > MAX_WILDCARDS or "(" in pattern:
        raise ValueError(f"use at most {MAX_WILDCARDS} wildcards, and no parentheses")
    return paths.check_glob(pattern)


_Glob = Annotated[str, Field(max_length=200), AfterValidator(_tame)]


class _Search(Tool):
    path: str = "/"

    async def found(self, caller: Caller) -> dict[str, str]:
        """Each file's path from `path`, by its path from the root.

        A search from above must not show what a search of the file itself would be denied.
        """
        scope, arguments = caller.scope, self.model_dump()
        folder = paths.normalise(self.path) or ""
        return {
            file: file.removeprefix(folder).removeprefix("/") or file.rpartition("/")[2]
            for file in await Workspace(caller).under(self.path)
            if not denial(scope, self.tool_name, arguments | {"path": file})
        }


class List(_Search):
    """List a folder. Folders end in a slash."""

    tool_name = "ls"

    async def run(self, caller: Caller) -> str:
        entries = set()
        for file, relative in (await self.found(caller)).items():
            name, slash, _ = relative.partition("/")
            entries.add(f"/{file.removesuffix(relative)}{name}{slash}")
        return "\n".join(sorted(entries))


class Glob(_Search):
    """Find files by a pattern such as **/*.md, which is taken from `path`."""

    tool_name = "glob"

    pattern: _Glob

    async def run(self, caller: Caller) -> str:
        found = (await self.found(caller)).items()
        return "\n".join(
            f"/{file}" for file, relative in found if paths.matches_path(relative, self.pattern)
        )


class Grep(_Search):
    """Find lines that hold some literal text."""

    tool_name = "grep"

    pattern: Annotated[str, Field(min_length=1)]
    glob: _Glob = "**"
    """Search only the files whose name or path matches this."""
    max_count: Annotated[int, Field(gt=0, le=100_000)] = 1000
    output_mode: Literal["content", "files_with_matches", "count"] = "content"

    async def run(self, caller: Caller) -> str:
        workspace = Workspace(caller)
        hits: list[tuple[str, int, str]] = []
        for file, relative in (await self.found(caller)).items():
            if any(
                paths.matches_path(name, self.glob) for name in (relative, file.rpartition("/")[2])
            ):
                lines = enumerate(
                    (await workspace.read(file)).decode(errors="replace").splitlines(), 1
                )
                matching = (
                    (f"/{file}", number, line) for number, line in lines if self.pattern in line
                )
                hits += islice(matching, self.max_count - len(hits))
        if self.output_mode == "content":
            return "\n".join(f"{file}:{number}:{line}" for file, number, line in hits)
        counts = Counter(file for file, _, _ in hits)
        return "\n".join(
            counts
            if self.output_mode == "files_with_matches"
            else (f"{f}:{n}" for f, n in counts.items())
        )
