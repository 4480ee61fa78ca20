"""Making, listing and revoking an environment's API keys."""

from typing import Annotated

from pydantic import Field

from hookline.core import clock
from hookline.core.access import Role
from hookline.core.errors import Invalid
from hookline.definitions.reading.strict import rule
from hookline.services.owners import is_owner
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Paging, TheGateway, Who

router = api_router("access")

_OWNER_ADVICE = (
    "cannot own a key. Give a mail address in ASCII, or a name other than admin "
    "of up to 100 letters, digits, dots, _ and -"
)


class KeyRequest(views.Body):
    owner: Annotated[str, rule(is_owner, _OWNER_ADVICE)]
    """A person's mail address or a service's name. The key starts sessions and votes as this."""
    role: Role
    label: Annotated[str, Field(max_length=200)] | None = None
    expires_at: views.Moment | None = None
    """Default: never."""


class Key(views.View):
    id: str
    owner: str
    role: Role
    label: str | None
    created_at: views.Instant
    expires_at: views.Instant | None
    last_used_at: views.Instant | None
    """To within a minute."""
    revoked_at: views.Instant | None


class NewKey(Key):
    key: str
    """Shown here and never again."""


@router.post("/keys", status_code=201)
@needs("admin")
async def create_key(body: KeyRequest, gateway: TheGateway, version: Current, who: Who) -> NewKey:
    """Makes an API key, which only this answer shows."""
    expires_at = clock.to_instant(body.expires_at) if body.expires_at else None
    if expires_at is not None and not 0 < expires_at - clock.now() <= clock.LONGEST:
        raise Invalid("`expires_at` must lie within the next 100 years")
    key, token = await gateway.store.keys.create(
        version.environment,
        who,
        owner=body.owner.lower(),
        role=body.role,
        label=body.label,
        expires_at=expires_at,
    )
    return NewKey(**key._asdict(), key=token)


@router.get("/keys")
@needs("admin")
async def list_keys(
    gateway: TheGateway, version: Current, window: Paging, owner: str | None = None
) -> views.Page[Key]:
    """API keys, newest first, with those that are revoked or have expired."""
    keys, cursor = await gateway.store.keys.page(
        window, environment=version.environment, owner=owner and owner.lower()
    )
    return views.Page(items=[Key.model_validate(key) for key in keys], next=cursor)


@router.post("/keys/{id}/revoke")
@needs("admin")
async def revoke_key(id: str, gateway: TheGateway, version: Current, who: Who) -> Key:
    """Revokes a key on every replica. Its open streams and waits end within two seconds."""
    return Key.model_validate(await gateway.store.keys.revoke(version.environment, id, who))
