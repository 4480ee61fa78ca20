"""The files in a session's workspace, and those that a decision shows."""

from typing import Any

from fastapi import Response

from hookline.core.errors import NotFound
from hookline.core.values import excerpt
from hookline_gateway.api import views
from hookline_gateway.api.access import TheGateway, Who, api_router, find_session, needs
from hookline_gateway.api.decisions import find_decision
from hookline_gateway.shares import as_download

router = api_router("sessions")

_BYTES: dict[int | str, Any] = {200: {"content": {"application/octet-stream": {}}}}


class WorkspaceFile(views.View):
    path: str
    size: int


@router.get("/sessions/{id}/files")
@needs("viewer")
async def list_files(id: str, gateway: TheGateway, who: Who) -> views.Page[WorkspaceFile]:
    """On one page, without skills and mounts."""
    files = (await find_session(gateway, who, id)).session.snapshot.files
    items = [WorkspaceFile(path=path, size=files[path].size) for path in sorted(files)]
    return views.Page(items=items, next=None)


@router.get("/sessions/{id}/file", response_class=Response, responses=_BYTES)
@needs("viewer")
async def download_file(id: str, path: str, gateway: TheGateway, who: Who) -> Response:
    session = (await find_session(gateway, who, id)).session
    if not (file := session.snapshot.files.get(path)):
        raise NotFound(f"the session has no file {excerpt(path)!r}")
    content = await gateway.store.sessions.content(session.id, file.digest)
    return as_download(path.rpartition("/")[2], content)


@router.get("/decisions/{id}/evidence", response_class=Response, responses=_BYTES)
@needs("viewer", "caller")
async def download_evidence(id: str, path: str, gateway: TheGateway, who: Who) -> Response:
    """As it was when the decision opened."""
    decision = await find_decision(gateway, who, id)
    digests = (file.digest for file in decision.question.evidence if file.path == path)
    if not (digest := next(digests, None)):
        raise NotFound(f"there was no file {excerpt(path)!r} when the decision opened")
    content = await gateway.store.sessions.content(decision.session, digest)
    return as_download(path.rpartition("/")[2], content)
