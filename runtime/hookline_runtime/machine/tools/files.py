"""The tools that work on one file of the workspace."""

from typing import Annotated

from pydantic import AliasChoices, Field

from hookline.core.actions import ActionFailed
from hookline.definitions.governance import paths
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool
from hookline_runtime.machine.tools.workspace import Workspace

LINE_LENGTH = 2000

_FilePath = Annotated[str, Field(validation_alias=AliasChoices("file_path", "path"))]


class ReadFile(Tool):
    """Read lines of a text file, each with its number."""

    tool_name = "read_file"

    file_path: _FilePath
    offset: Annotated[int, Field(ge=0)] = 0
    """How many lines to skip."""
    limit: Annotated[int, Field(gt=0)] = 100

    async def run(self, caller: Caller) -> str:
        text = await Workspace(caller).read_text(self.file_path)
        lines = text.splitlines(keepends=True)
        end = self.offset + self.limit
        if not caller.is_model:
            # A script that parses a file must not be handed a part of it unasked.
            return "".join(lines[self.offset : end if "limit" in self.model_fields_set else None])
        # Or a model could never get past the beginning of a file that is one line of JSON.
        lines = [part for line in lines for part in _wrapped(line)]
        if self.offset >= len(lines):
            return f"(The file has {len(lines)} lines.)"
        numbered = enumerate(lines[self.offset : end], self.offset + 1)
        rest = f"(Lines {end + 1} to {len(lines)} follow.)" if end < len(lines) else ""
        return "".join([*(f"{number:6}\t{line}" for number, line in numbered), rest])


def _wrapped(line: str) -> list[str]:
    *parts, last = (line[at : at + LINE_LENGTH] for at in range(0, len(line), LINE_LENGTH))
    return [*(f"{part}\n" for part in parts), last]


class WriteFile(Tool):
    """Create a text file, or replace one."""

    tool_name = "write_file"

    file_path: _FilePath
    content: str

    async def run(self, caller: Caller) -> str:
        await Workspace(caller).write(self.file_path, self.content.encode())
        return f"Wrote {self.file_path}."


class EditFile(Tool):
    """Replace exact text in a file. It must occur once, unless replace_all is set."""

    tool_name = "edit_file"

    file_path: _FilePath
    old_string: Annotated[str, Field(min_length=1)]
    new_string: str
    replace_all: bool = False

    async def run(self, caller: Caller) -> str:
        workspace = Workspace(caller)
        text = await workspace.read_text(self.file_path)
        count = text.count(self.old_string)
        if count == 0:
            raise Refusal(f"old_string does not occur in {self.file_path}")
        if count > 1 and not self.replace_all:
            raise Refusal(f"old_string occurs {count} times. Give more of it, or set replace_all.")
        if count * len(self.new_string) > paths.MAX_FILE_BYTES:
            raise Refusal("the result would be larger than a file may be")
        await workspace.write(
            self.file_path, text.replace(self.old_string, self.new_string).encode()
        )
        return f"Replaced {count} in {self.file_path}."


class CopyFile(Tool):
    """Copy one file."""

    tool_name = "copy_file"

    source: str
    destination: str
    overwrite: bool = False

    async def run(self, caller: Caller) -> str:
        workspace = Workspace(caller)
        content = await workspace.read(self.source)
        if paths.normalise(self.source) == paths.normalise(self.destination):
            raise Refusal("the source and the destination are the same file")
        await workspace.expect_room([self.destination], overwrite=self.overwrite)
        await workspace.write(self.destination, content)
        return f"Copied {self.source} to {self.destination}."


class MoveFile(CopyFile):
    """Move or rename one file."""

    tool_name = "move_file"

    async def run(self, caller: Caller) -> str:
        await super().run(caller)
        try:
            await Workspace(caller).remove(self.source)
        except ActionFailed as failure:
            raise Refusal(f"the file was copied, but its source remains: {failure}") from None
        return f"Moved {self.source} to {self.destination}."


class RemoveFile(Tool):
    """Remove one file."""

    tool_name = "remove_file"

    file_path: str

    async def run(self, caller: Caller) -> str:
        await Workspace(caller).remove(self.file_path)
        return f"Removed {self.file_path}."
