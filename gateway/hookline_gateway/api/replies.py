"""What a session has sent to its chat thread, and what could not be sent."""

from hookline.store.outbox.letters import OutboxStatus
from hookline.store.outbox.replies import Place
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, needs
from hookline_gateway.api.parameters import MAX_LIMIT, Limit, Position, TheGateway, Who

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
    limit: Limit = MAX_LIMIT,
    cursor: Position = 0,
) -> views.Page[ChatReply]:
    """What a session has posted to its chat, oldest first. A long reply has several parts."""
    record = await find_session(gateway, who, id)
    place = Place(record.created_at, cursor - 1)
    stored = await gateway.store.replies.after(record.session.id, place, limit + 1)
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
    next = str(stored[limit].place.position) if stored[limit:] else None
    return views.Page(items=items, next=next)
