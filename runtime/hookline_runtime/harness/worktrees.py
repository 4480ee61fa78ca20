"""An agent's private checkout. It goes when it is as it was made, and nothing is ever merged."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hookline_runtime.harness.commands import run_command


class GitFailed(Exception):
    pass


class Worktrees:
    def __init__(self, directory: Path, variables: Mapping[str, str]) -> None:
        self._directory = directory
        # With one of git's own, such as GIT_DIR, it would look past the worktree.
        self._variables = {k: v for k, v in variables.items() if k not in _REDIRECTING}
        # Git can stumble over a worktree that is being added or removed.
        self._changing = asyncio.Lock()

    async def open(self, name: str) -> Path:
        """Where the agent is to work. An earlier attempt's changes are still there."""
        tree, base = _paths(name)
        inner = await self._git(self._directory, "rev-parse", "--show-prefix")
        if not base.exists():
            commit = await self._git(self._directory, "rev-parse", "--verify", "HEAD")
            shutil.rmtree(tree.parent, ignore_errors=True)
            tree.parent.mkdir(mode=0o700)
            async with self._changing:
                add = ("worktree", "add", "--force", "--force", "--detach", str(tree), commit)
                await self._git(self._directory, *add)
            base.write_text(commit)
        return tree / inner if (tree / inner).is_dir() else tree

    async def close(self, name: str) -> Path | None:
        """The worktree, if it is kept."""
        tree, base = _paths(name)
        if not base.exists():
            return None
        try:
            changes = await self._git(tree, "status", "--porcelain", "--untracked-files=normal")
            if changes or await self._git(tree, "rev-parse", "HEAD") != base.read_text():
                return tree
            async with self._changing:
                await self._git(self._directory, "worktree", "remove", "--force", str(tree))
        except GitFailed:
            return tree if tree.exists() else None
        shutil.rmtree(tree.parent, ignore_errors=True)
        return None

    async def _git(self, directory: Path, *arguments: str) -> str:
        if not (git := shutil.which("git")):
            raise GitFailed("git is not installed")
        command = [git, "-C", str(directory), *arguments]
        ran = await run_command(command, self._directory, self._variables)
        if ran.status:
            raise GitFailed(ran.errors.decode(errors="replace").strip())
        return os.fsdecode(ran.output).rstrip("\n")


_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def _paths(name: str) -> tuple[Path, Path]:
    """The checkout, and the file that says which commit it was made at, once it is whole."""
    folder = Path(tempfile.gettempdir(), name)
    return folder / name, folder / "base"
