"""Whether a command on sessions goes to a server, or to the runs that are kept here."""

from contextlib import closing
from pathlib import Path

from hookline_cli.client.server import LOCAL, Client
from hookline_cli.runs import folder
from hookline_cli.runs.folder import Setup

_DETACHED = Setup(is_detached=True)


def connect(
    environment: str | None, session: str = "", setup: Setup = _DETACHED, directory: Path = Path()
) -> closing[Client]:
    """To the runs that are kept here if `session` is among them, or if no server is known."""
    server = Client(environment, directory)
    is_here = server.url == LOCAL or (not server.is_known and folder.DATABASE.exists())
    return connect_here(setup) if is_here or folder.root_of(session) else closing(server)


def connect_here(setup: Setup) -> closing[Client]:
    from hookline_cli.runs.client import LocalClient

    return closing(LocalClient(setup))
