"""Reading the audit."""

from typing import Any

from msgspec.structs import asdict

from hookline.core import clock
from hookline.core.access import Action, Via
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Paging, TheGateway

router = api_router("access")


class AuditEntry(views.View):
    id: str
    at: views.Instant
    actor: str
    via: Via
    key_id: str | None
    """The stored key that was used. Null for the server's own."""
    action: Action
    subject: str
    """The version, decision, delivery, session, schedule or key."""
    details: dict[str, Any]


@router.get("/audit")
@needs("admin")
async def list_audit(
    gateway: TheGateway,
    version: Current,
    window: Paging,
    actor: str | None = None,
    via: Via | None = None,
    key_id: str | None = None,
    action: Action | None = None,
    subject: str | None = None,
    since: views.Moment | None = None,
    until: views.Moment | None = None,
) -> views.Page[AuditEntry]:
    """Who did what, newest first."""
    entries, cursor = await gateway.store.audit.page(
        window,
        clock.to_instant(since) if since else None,
        clock.to_instant(until) if until else None,
        environment=version.environment,
        actor=actor and actor.lower(),
        via=via,
        key_id=key_id,
        action=action,
        subject=subject,
    )
    items = [
        AuditEntry.model_validate(asdict(entry) | asdict(entry.actor) | {"actor": entry.actor.name})
        for entry in entries
    ]
    return views.Page(items=items, next=cursor)
