"""What a session has sent to its chat thread, and what could not be sent."""

from typing import Annotated

from fastapi import Query

from hookline.store.outbox.letters import OutboxStatus
from hookline_gateway.api import views
from hookline_gateway.api.access import (
    TheGateway,
    Who,
    api_router,
    find_session,
    needs,
)

router = api_router("sessions")


class ChatReply(views.View):
    deployment: str
    thread: str
    text: str
    status: OutboxStatus
    attempts: int
    error: str | None
    """Why the last attempt failed."""
    created_at: views.Instant


@router.get("/sessions/{id}/replies")
@needs("viewer", "caller")
async def list_replies(
    id: str,
    gateway: TheGateway,
    who: Who,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[int, Query(ge=0, le=2**53)] = 0,
) -> views.Page[ChatReply]:
    """Oldest first, with an item for each part of a long reply."""
    id = (await find_session(gateway, who, id)).session.id
    stored = await gateway.store.replies.after(id, cursor - 1, limit + 1)
    items = [
        ChatReply(
            deployment=each.reply.deployment,
            thread=each.reply.thread["id"],
            text=each.reply.text,
            status=each.status,
            attempts=each.attempts,
            error=each.error,
            created_at=each.created_at,
        )
        for each in stored[:limit]
        if each.reply.text
    ]
    return views.Page(items=items, next=str(stored[limit].position) if stored[limit:] else None)
