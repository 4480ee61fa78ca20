"""`/files/{token}`: a file that a session has shared. The link is the only credential."""

from starlette.requests import Request
from starlette.responses import Response

from hookline_gateway.gateway import Gateway
from hookline_gateway.web.downloads import as_download


async def download(gateway: Gateway, request: Request) -> Response:
    return as_download(*await gateway.store.shares.fetch(request.path_params["token"]))
