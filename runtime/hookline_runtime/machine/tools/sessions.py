"""The tools that label this session, and that read it or the one whose completion started it."""

import re
from typing import Annotated

from pydantic import Field

from hookline.core.actions import Lookup
from hookline.core.events import AttributesSet
from hookline.core.texts import excerpt
from hookline.core.values import as_text, to_json
from hookline.definitions.governance import tool_names
from hookline_runtime.machine import transcript
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool

MAX_ATTRIBUTES = 50
MAX_VALUE = 500
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,63}")


class SetAttributes(Tool):
    """Label this session, so that people can search for it. Other labels stay as they are."""

    tool_name = tool_names.SET_ATTRIBUTES

    attributes: Annotated[dict[str, str | bool | int | float | None], Field(min_length=1)]
    """Names and their values, which are kept as text. null removes one."""

    async def run(self, caller: Caller) -> str:
        session = caller.context.session
        merged = session.attributes() | self.attributes
        held = {name: as_text(value) for name, value in merged.items() if value is not None}
        for name, value in held.items():
            if not _NAME.fullmatch(name):
                rule = "a letter, then up to 63 letters, digits, _, - and dots"
                raise Refusal(f"{excerpt(name)!r} is not an attribute's name. Use {rule}.")
            if len(value) > MAX_VALUE:
                raise Refusal(f"the value of {name} has more than {MAX_VALUE} characters")
        if len(held) > MAX_ATTRIBUTES:
            raise Refusal(f"a session holds at most {MAX_ATTRIBUTES} attributes")
        session.snapshot.attributes = session.record(AttributesSet(held))
        return f"Set {', '.join(self.attributes)}."


class ReadSubject(Tool):
    """Read a session's status, variables, attributes, messages and trail.

    By default it is the session whose completion started this one, or else this one.
    """

    tool_name = tool_names.READ_SUBJECT

    session: str = ""
    """The id of one of those two."""

    async def run(self, caller: Caller) -> str:
        own, effects = caller.context.session, caller.context.effects
        # Not from `triggers`, where any sender can write a session's id.
        subject, incarnation = own.snapshot.subject or (None, "")
        wanted = self.session or subject or own.id
        if wanted == own.id:
            return to_json(transcript.overview(own, await effects.read_log()))
        if wanted != subject:
            raise Refusal("only this session, and the one whose completion started it, can be read")
        return (await effects.perform(Lookup(wanted, incarnation))).text
