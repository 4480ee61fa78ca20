"""Publishing, and what is published."""

import base64
from typing import Any

from hookline.core.errors import Forbidden, Invalid
from hookline.core.values import excerpt
from hookline.definitions import paths
from hookline_deployments import directories
from hookline_deployments.senders.base import Sender
from hookline_gateway.api import views
from hookline_gateway.api.access import (
    Current,
    TheGateway,
    Who,
    api_router,
    needs,
)
from hookline_gateway.intake import find_deployment

router = api_router("environments")


class Folder(views.Body):
    files: dict[str, str]
    """Each file's content in base64, by its path."""
    vars: dict[str, str] = {}


class Deployment(views.View):
    name: str
    url: str | None
    """Null for a source that takes no requests."""
    source: dict[str, Any]
    """Its keys as written. Secrets appear by name only."""


@router.post("/versions", status_code=201)
@needs("author")
async def publish(env: str, body: Folder, gateway: TheGateway, who: Who) -> views.Published:
    """Makes the folder the environment's current version, or changes nothing."""
    if not (who.is_server or gateway.catalog.latest(env)):
        raise Forbidden("only the server's own key can create an environment")
    files = {_checked(path): _decoded(path, content) for path, content in body.files.items()}
    directories.check_sizes({path: len(content) for path, content in files.items()})
    version = await gateway.catalog.publish_checked(env, files, body.vars, who)
    return views.Published(
        environment=env, version=version.id, warnings=[*map(str, version.problems)]
    )


@router.get("/deployments/{name}")
@needs("viewer")
async def get_deployment(name: str, gateway: TheGateway, version: Current) -> Deployment:
    source = find_deployment(version, name).source
    url = f"{gateway.public_url}/hooks/{version.environment}/{name}"
    return Deployment(
        name=name,
        url=url if isinstance(source, Sender) else None,
        source=source.model_dump(exclude={"id"}),
    )


def _checked(path: str) -> str:
    is_plain = paths.normalise(path) == path and 0 < len(path.encode()) <= paths.MAX_PATH
    if not is_plain or not all(map(directories.is_published, path.split("/"))):
        raise Invalid(f"{excerpt(path)!r} is not the path of a file that can be published")
    return path


def _decoded(path: str, content: str) -> bytes:
    try:
        return base64.b64decode(content, validate=True)
    except ValueError:
        raise Invalid(f"the content of {path} is not base64") from None
