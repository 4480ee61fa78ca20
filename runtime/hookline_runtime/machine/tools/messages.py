"""The tool that writes to a channel."""

from typing import Annotated

from pydantic import Field

from hookline.core.errors import Invalid
from hookline.core.letters import Memo
from hookline.definitions.governance import tool_names
from hookline_runtime.machine.tools.tool import Caller, Refusal, Text, Tool

MAX_PER_STEP = 100


class Send(Tool):
    """Send a plain text to a person, a room or another system, through one of the channels."""

    tool_name = tool_names.SEND

    channel: str
    text: Text
    to: Annotated[str, Field(max_length=254)] | None = None
    """A person's address or name. Leave it out for a room or a webhook."""
    subject: Annotated[str, Field(max_length=200)] = ""

    async def run(self, caller: Caller) -> str:
        context, session = caller.context, caller.context.session
        try:
            to = context.config.addressee(self.channel, self.to, self.text)
        except Invalid as mistake:
            raise Refusal(str(mistake)) from None
        if len(session.changes.letters) >= MAX_PER_STEP:
            raise Refusal(f"one step sends at most {MAX_PER_STEP} messages")
        subject = self.subject or context.workflow.title or session.workflow
        session.changes.letters.append(
            Memo(session.environment, session.snapshot.version, session.id, to, subject, self.text)
        )
        return "The message is queued, and will be sent."
