"""The tools that bring a file in from a URL, and that put one behind a URL."""

import re
from contextlib import suppress
from urllib.parse import unquote

from hookline.core import clock
from hookline.core.actions import Download, Share
from hookline.core.values import to_json
from hookline.definitions.governance import paths, tool_names
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool
from hookline_runtime.machine.tools.work import judge_each
from hookline_runtime.machine.tools.workspace import Workspace

LONGEST_SHARE = 7 * clock.DAY


class DownloadFile(Tool):
    """Fetch a URL into a file."""

    tool_name = tool_names.DOWNLOAD

    url: str
    destination: str = ""
    """By default a free name in scratchpad/attachments/."""
    connection: str | None = None
    overwrite: bool = False

    async def run(self, caller: Caller) -> str:
        context, workspace = caller.context, Workspace(caller)
        if not (path := self.destination):
            path = paths.free_attachment(_name_in(self.url), context.session.snapshot.files)
            await judge_each(caller, self, [(f"the destination {path}", {"destination": path})])
        await workspace.expect_room([path], overwrite=self.overwrite)
        download = Download(self.url, paths.MAX_FILE_BYTES, self.connection)
        content = (await context.effects.perform(download)).content
        await workspace.write(path, content)
        return to_json({"path": paths.normalise(path), "size": len(content)})


def _name_in(url: str) -> str:
    path = re.sub(r"^\w+://[^/]*", "", re.split(r"[?#]", url)[0])
    name = unquote(path.rstrip("/").rpartition("/")[2])
    return re.sub(r"[^\w. -]", "_", name)[-100:].strip(". ") or "download"


class CreatePresignedUrl(Tool):
    """Make a link from which anyone who holds it can fetch a file, as that is now."""

    tool_name = tool_names.PRESIGN

    file_path: str
    expires_in: str | int = "1h"
    """A duration such as 30m or 2d, or a number of seconds. At most 7d."""

    async def run(self, caller: Caller) -> str:
        lifetime = self._lifetime()
        content = await Workspace(caller).read(self.file_path)
        name = (paths.normalise(self.file_path) or "").rpartition("/")[2]
        return (await caller.context.effects.perform(Share(name, content, lifetime))).text

    def _lifetime(self) -> int:
        written = str(self.expires_in).strip()
        with suppress(ValueError):
            lifetime = clock.parse_duration(f"{written}s" if written.isdigit() else written)
            if lifetime <= LONGEST_SHARE:
                return lifetime
        raise Refusal("`expires_in` must be a duration like 30m or 2d, above zero and at most 7d")
