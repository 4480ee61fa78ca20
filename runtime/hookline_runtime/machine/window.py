"""Keeps a request within a model's window. What does not fit goes to files that it can read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from hookline.core.events import Heard, Said, ToolAnswered, ToolCall
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.governance import paths
from hookline_runtime.effects import ModelMessage, ModelRequest
from hookline_runtime.machine import transcript
from hookline_runtime.machine.context import Context

BYTES_PER_TOKEN = 3
"""Fewer than prose has, and about what JSON and code have."""
MAX_RESULT = 60_000
PREVIEW = 1500
KEPT_FILES = 100
LEAST_ROOM = 2000


def size_of(value: object) -> int:
    return len(msgspec.json.encode(value))


async def room_for(context: Context, model: str) -> int:
    """In bytes."""
    room = await context.effects.window(model) * BYTES_PER_TOKEN
    return min(room, context.progress.rooms.get(model, room))


def narrow(context: Context, request: ModelRequest) -> bool:
    """After a provider has refused `request` as too long. False when it cannot get shorter."""
    size, rooms = size_of(request), context.progress.rooms
    fixed = size - size_of(request.messages)
    room = fixed + (min(size, rooms.get(request.model, size)) - fixed) // 2
    rooms[request.model] = room
    return room - fixed >= LEAST_ROOM


async def fitted_result(context: Context, call: ToolCall, text: str) -> str:
    if len(text) <= LEAST_ROOM:
        return text
    room = await room_for(context, context.workflow.model_of(context.state))
    if len(text) <= (limit := max(min(room // 4, MAX_RESULT), LEAST_ROOM)):
        return text
    if call.name == "read_file":
        return f"{excerpt(text, limit)}\n[Cut off at {limit:,} characters. Ask for fewer lines.]"
    # A piece of it may hold a field's value without the field's name.
    await context.effects.learn(text)
    path = _offload(context, f"{paths.LARGE_RESULTS}/{call.id}", text)
    return (
        f"The result has {len(text):,} characters, and is in the file {path}. "
        f"Use read_file or grep on it. It begins:\n\n{excerpt(text, PREVIEW)}"
    )


async def compacted(context: Context, request: ModelRequest) -> ModelRequest:
    """For the session's own conversation, whose oldest part is moved out for good."""
    progress, messages = context.progress, request.messages
    room = await _room_for_messages(context, request)
    start = progress.offloaded
    if (cut := _cut(messages, start, room)) > start:
        _offload(context, f"{paths.HISTORY}/{start + 1:06}.md", _as_file(messages[start:cut]))
        progress.offloaded = cut
    if size_of(messages[cut:]) > room:
        _offload(context, f"{paths.HISTORY}/{cut + 1:06}.md", _as_file(messages[cut:]))
    return _from(request, cut, room, f"It is in the folder {paths.HISTORY}/.")


async def shortened(context: Context, request: ModelRequest, start: int = 0) -> ModelRequest:
    """`compacted` for a call that may change nothing."""
    room = await _room_for_messages(context, request)
    return _from(request, _cut(request.messages, start, room), room, "")


def newest_history(work: dict[str, Any], room: int) -> dict[str, Any]:
    """What a rubric is given, less the oldest of its history."""
    if size_of(work) <= room:
        return work
    limit = max(room // 8, PREVIEW)
    asked = work["userRequest"] and excerpt(work["userRequest"], limit)
    kept: list[dict[str, Any]] = []
    room -= size_of(asked) + 200
    for message in reversed(work["history"]):
        message = message | {"text": excerpt(message["text"], limit)}
        if (room := room - size_of(message)) < 0:
            kept.append({"role": "runtime", "text": "Earlier messages are left out, for length."})
            break
        kept.append(message)
    return work | {"userRequest": asked, "history": kept[::-1]}


async def _room_for_messages(context: Context, request: ModelRequest) -> int:
    fixed = size_of(replace(request, messages=()))
    return max(await room_for(context, request.model) - fixed, LEAST_ROOM)


def _cut(messages: Sequence[ModelMessage], start: int, room: int) -> int:
    """Where the part to send begins. A cut frees half the room, so that caches last a while."""
    if (size := size_of(messages[start:])) <= room * 0.9:
        return start
    cut = start
    for index in range(start, len(messages)):
        # A result cannot be sent without its call.
        if not isinstance(messages[index], ToolAnswered):
            cut = index
            if size <= room // 2:
                break
        size -= size_of(messages[index])
    return cut


def _from(request: ModelRequest, cut: int, room: int, where: str) -> ModelRequest:
    kept = list(request.messages[cut:])
    if size_of(kept) > room:
        each = room // (2 * len(kept))
        kept = [msgspec.structs.replace(m, text=_clipped(m.text, each, where)) for m in kept]
    if cut:
        heard = [message for message in request.messages[:cut] if isinstance(message, Heard)]
        asked = [Heard(excerpt(message.text, room // 20)) for message in heard[-1:]]
        left_out = f"The earlier conversation is left out here, for length. {where}".strip()
        kept = [*asked, *transcript.note("offloaded", "context", left_out), *kept]
    return replace(request, messages=kept)


def _clipped(text: str, size: int, where: str) -> str:
    if len(encoded := text.encode()) <= size:
        return text
    return f"{encoded[:size].decode(errors='ignore')}\n[The rest is cut off. {where}".strip() + "]"


def _as_file(messages: Sequence[ModelMessage]) -> str:
    parts = []
    for message in messages:
        if isinstance(message, Said):
            calls = (f"{call.name}({to_json(call.args)})" for call in message.calls)
            parts.append("\n".join(filter(None, ["## assistant", message.text, *calls])))
        else:
            speaker = "user" if isinstance(message, Heard) else f"result of {message.name}"
            parts.append(f"## {speaker}\n{message.text}")
    return "\n\n".join(parts)


def _offload(context: Context, path: str, text: str) -> str:
    session, folder = context.session, path.partition("/")[0]
    session.write_file(path, text.encode())
    for oldest in [f for f in session.snapshot.files if paths.within(f, folder)][:-KEPT_FILES]:
        session.remove_file(oldest)
    return path
