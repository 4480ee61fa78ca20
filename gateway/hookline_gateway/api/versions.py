"""Publishing, and what is published."""

import base64

from hookline.core.access import Principal
from hookline.core.errors import Forbidden, Invalid
from hookline_deployments.versions import directories
from hookline_deployments.versions.previews import Changes, Preview
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Paging, TheGateway, Who
from hookline_gateway.gateway import Gateway

router = api_router("environments")


class PublishRequest(views.Body):
    files: dict[str, str]
    """Each file's content in base64, by its path."""
    vars: dict[str, str] = {}
    """Overrides of the defaults in hookline.yaml."""


class PublishResult(views.View):
    environment: str
    version: str
    warnings: list[str] = []


class VersionSummary(views.View):
    id: str
    current: bool
    created_at: views.Instant
    """When it was first published."""
    published_at: views.Instant
    """The last time that it was made current."""
    published_by: str


class WholeVersion(VersionSummary):
    files: dict[str, str]
    """Each file's content in base64, by its path."""
    vars: dict[str, str]
    changes: Changes
    """What restoring it would change in the current version."""


@router.post("/versions", status_code=201)
@needs("author")
async def publish(env: str, body: PublishRequest, gateway: TheGateway, who: Who) -> PublishResult:
    """Makes the folder the environment's current version, or changes nothing.

    The server's own key creates the environment if need be. A 422 lists the `problems`.
    """
    _check_may_publish(env, gateway, who)
    return published(await gateway.environments.publish_checked(env, _files(body), body.vars, who))


@router.post("/versions/preview")
@needs("author")
async def preview_version(env: str, body: PublishRequest, gateway: TheGateway, who: Who) -> Preview:
    """What publishing the folder would change, and whether it would be refused. Stores nothing.

    Only a body that is no folder, as with a bad path or too many files, gets an error.
    """
    _check_may_publish(env, gateway, who)
    return await gateway.environments.preview(env, _files(body), body.vars)


@router.get("/versions")
@needs("viewer")
async def list_versions(
    gateway: TheGateway, version: Current, window: Paging
) -> views.Page[VersionSummary]:
    """Each version once, the last published first."""
    found, cursor = await gateway.store.versions.page(version.environment, window)
    return views.Page(items=[VersionSummary.model_validate(each) for each in found], next=cursor)


@router.get("/versions/{id}")
@needs("author")
async def get_version(env: str, id: str, gateway: TheGateway) -> WholeVersion:
    """A version, with its files and what restoring it would change."""
    versions = gateway.store.versions
    publication = await versions.publication(env, id)
    stored = await versions.get(id)
    current = stored if publication.current else await versions.get_current(env)
    return WholeVersion(
        **publication._asdict(),
        files={
            path: base64.b64encode(stored.files[path]).decode() for path in sorted(stored.files)
        },
        vars=dict(stored.vars),
        changes=Changes.between(current, stored),
    )


@router.post("/versions/{id}/restore")
@needs("author")
async def restore_version(env: str, id: str, gateway: TheGateway, who: Who) -> PublishResult:
    """Makes an earlier version current again, if it passes the checks of a publish today."""
    return published(await gateway.environments.restore(env, id, who))


def _check_may_publish(environment: str, gateway: Gateway, who: Principal) -> None:
    if not (who.is_server or gateway.environments.latest(environment)):
        raise Forbidden("only the server's own key can create an environment")


def published(version: Version) -> PublishResult:
    warnings = [*map(str, version.problems)]
    return PublishResult(environment=version.environment, version=version.id, warnings=warnings)


def _files(folder: PublishRequest) -> dict[str, bytes]:
    files = {
        directories.check_path(path): decoded(path, content)
        for path, content in folder.files.items()
    }
    directories.check_sizes({path: len(content) for path, content in files.items()})
    return files


def decoded(path: str, content: str) -> bytes:
    try:
        return base64.b64decode(content, validate=True)
    except ValueError:
        raise Invalid(f"the content of {path} is not base64") from None
