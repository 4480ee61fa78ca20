"""The files in a session's workspace, and those that a decision shows."""

from fastapi import Response

from hookline.core.errors import NotFound
from hookline.core.texts import excerpt
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, needs
from hookline_gateway.api.decisions import find_decision
from hookline_gateway.api.document import DOWNLOAD
from hookline_gateway.api.parameters import Slicing, TheGateway, Who
from hookline_gateway.web.downloads import as_download

router = api_router("sessions")


class WorkspaceFile(views.View):
    path: str
    size: int


@router.get("/sessions/{id}/files")
@needs("viewer")
async def list_files(
    id: str, part: Slicing, gateway: TheGateway, who: Who
) -> views.Page[WorkspaceFile]:
    """The files in a session's workspace, without skills and mounts."""
    files = (await find_session(gateway, who, id)).session.snapshot.files
    items = [WorkspaceFile(path=path, size=files[path].size) for path in sorted(files)]
    return part.of(items)


@router.get("/sessions/{id}/files/{path:path}", **DOWNLOAD)
@needs("viewer")
async def download_file(id: str, path: str, gateway: TheGateway, who: Who) -> Response:
    """The bytes of a file in a session's workspace."""
    session = (await find_session(gateway, who, id)).session
    if not (file := session.snapshot.files.get(path)):
        raise NotFound(f"the session has no file {excerpt(path)!r}")
    content = await gateway.store.sessions.content(session.id, file.digest)
    return as_download(path, content)


@router.get("/decisions/{id}/evidence/{path:path}", **DOWNLOAD)
@needs("viewer", "caller")
async def download_evidence(id: str, path: str, gateway: TheGateway, who: Who) -> Response:
    """A file's bytes as they were when the decision opened, also after it has closed."""
    decision = await find_decision(gateway, who, id)
    digests = (file.digest for file in decision.question.evidence if file.path == path)
    if not (digest := next(digests, None)):
        raise NotFound(f"there was no file {excerpt(path)!r} when the decision opened")
    content = await gateway.store.sessions.content(decision.session, digest)
    return as_download(path, content)
