"""The files that come with a firing."""

from typing import Any

from hookline.core.deliveries import Firing
from hookline.core.sessions import Session
from hookline.core.values import renamed
from hookline.definitions.governance import paths


def attach_files(session: Session, firing: Firing) -> dict[str, Any]:
    """Returns the firing's variables, which name each file where it has landed."""
    for path, content in firing.workspace.items():
        session.write_file(path, content)
    landed = {}
    for path, content in firing.files.items():
        landed[path] = paths.free_attachment(path, session.snapshot.files)
        session.write_file(landed[path], content)
    return renamed(firing.variables, landed) if landed else firing.variables
