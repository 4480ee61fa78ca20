"""The tools that pack and unpack. Each file is judged as if the call had named it."""

import asyncio
import posixpath
from functools import partial
from typing import Annotated

from pydantic import Field

from hookline.core.actions import ActionFailed
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.governance import tool_names
from hookline.definitions.governance.paths import is_deceptive, normalise
from hookline_runtime.machine.tools.packing import MAX_BYTES, MAX_MEMBERS, pack
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool
from hookline_runtime.machine.tools.unpacking import unpack
from hookline_runtime.machine.tools.work import computed, judge_each
from hookline_runtime.machine.tools.workspace import Workspace

NAMED_FILES = 50


class PackFiles(Tool):
    """Pack files and folders into an archive."""

    tool_name = tool_names.PACK

    paths: Annotated[list[str], Field(min_length=1, max_length=MAX_MEMBERS)]
    destination: str
    """It is a zip, unless this ends in .tar.gz, .tgz or .tar."""
    overwrite: bool = False

    async def run(self, caller: Caller) -> str:
        workspace, destination = Workspace(caller), normalise(self.destination) or ""
        await workspace.expect_room([destination], overwrite=self.overwrite)
        files = await self._files(workspace, destination)
        # A refusal names the folder, since the file's name may be hidden from the caller too.
        variants = [(f"a file in {named}", {"paths": [file]}) for file, named in files.items()]
        await judge_each(caller, self, variants)
        if odd := next(filter(is_deceptive, files), None):
            raise Refusal(f"{excerpt(odd)!r} could be unpacked as another path. Rename it.")
        base = posixpath.commonpath([posixpath.dirname(normalise(p) or "") for p in self.paths])
        members, size = {}, 0
        for file in sorted(files):
            members[file.removeprefix(base).removeprefix("/")] = content = await workspace.read(
                file
            )
            if (size := size + len(content)) > MAX_BYTES:
                raise Refusal(
                    f"these files have more than {MAX_BYTES // 1_000_000} MB. Pack fewer."
                )
        archive = await computed(partial(pack, members, destination))
        await workspace.write(destination, archive)
        return to_json({"path": destination, "size": len(archive), "count": len(members)})

    async def _files(self, workspace: Workspace, destination: str) -> dict[str, str]:
        """Each file, and the path in the call that brought it in."""
        files: dict[str, str] = {}
        for named in self.paths:
            found, left_out = await workspace.under(named)
            if left_out:
                raise Refusal(next(iter(left_out.values())))
            if not (own := [each for each in found if each[-1] != "/" and each != destination]):
                raise Refusal(f"there is no file to pack at {excerpt(named)}")
            files |= dict.fromkeys(own, named)
            if len(files) > MAX_MEMBERS:
                raise Refusal(f"an archive holds at most {MAX_MEMBERS} files. Pack fewer.")
        return files


class UnpackFile(Tool):
    """Unpack a zip, tar or tar.gz archive into a folder."""

    tool_name = tool_names.UNPACK

    file_path: str
    destination: str
    overwrite: bool = False

    async def run(self, caller: Caller) -> str:
        workspace, folder = Workspace(caller), normalise(self.destination) or ""
        members = await computed(partial(unpack, await workspace.read(self.file_path)))
        files = {posixpath.join(folder, name): members[name] for name in sorted(members)}
        await judge_each(
            caller, self, [(excerpt(path, 200), {"destination": path}) for path in files]
        )
        await workspace.expect_room(files, overwrite=self.overwrite)
        for done, (path, content) in enumerate(files.items()):
            try:
                await workspace.write(path, content)
            except ActionFailed as failure:
                raise Refusal(
                    f"only {done} of {len(files)} files were written: {failure}"
                ) from None
            await asyncio.sleep(0)  # Hashing them all at once would hold up other sessions.
        return to_json({"count": len(files), "files": list(files)[:NAMED_FILES]})
