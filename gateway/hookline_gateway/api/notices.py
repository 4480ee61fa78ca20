"""What was ordered to be sent to people and other systems, and sending it again."""

from hookline.store.outbox.letters import OutboxStatus
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Paging, TheGateway, Who

router = api_router("notices")


@router.get("/notices")
@needs("viewer")
async def list_notices(
    gateway: TheGateway,
    version: Current,
    window: Paging,
    status: OutboxStatus | None = None,
    session: str | None = None,
) -> views.Page[views.Notice]:
    """Approvers' links, messages to channels and replies to chats, the latest first."""
    letters, cursor = await gateway.store.outbox.page(
        version.environment, window, status=status, session=session
    )
    return views.Page(items=[*map(views.Notice.of, letters)], next=cursor)


@router.post("/notices/{id}/resend")
@needs("operator")
async def resend_notice(id: str, gateway: TheGateway, version: Current, who: Who) -> views.Notice:
    """Sends it again, by the channel as it is now published. An approver gets a new link."""
    letter = await gateway.store.outbox.resend(version.environment, id, who)
    gateway.store.signals.outbox_due.ring()
    return views.Notice.of(letter)
