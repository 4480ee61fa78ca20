"""Telling a person where things stand, with a model call that can do nothing else."""

from contextlib import suppress

from hookline.core.events import Said
from hookline_runtime.effects import ModelFailed
from hookline_runtime.machine import prompt, window
from hookline_runtime.machine.context import Context

# For a workflow that has no model, or whose model is down.
STILL_WAITING = "This is waiting for a person's decision, and will go on once that is made."


async def speak(context: Context) -> None:
    session, owed = context.session, context.progress.owes
    said = Said(STILL_WAITING if owed == "reply" else "")
    with suppress(ModelFailed):
        request = prompt.reply_request(context, await context.effects.read_log())
        request = await window.shortened(context, request, context.progress.offloaded)
        answer = await context.effects.ask_model(request)
        text = answer.text if answer.ending == "finished" else ""
        said = Said(text or said.text, usage=answer.usage)
    if said.text or said.usage:
        session.record(said)
    context.progress.owes = None
    if session.snapshot.park:
        session.park(session.snapshot.park)
