"""`hookline pull`"""

import base64
from typing import Annotated

import typer

from hookline.core.errors import Conflict
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_json
from hookline_cli.terminal.previews import print_section

KNOWN_VERSIONS = 20


def pull(
    directory: options.Folder = options.HERE,
    force: Annotated[bool, typer.Option("--force", help="Overwrite changes made here.")] = False,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Write an environment's draft into a folder: the current version, with pending changes.

    A file is replaced or removed only if it is as a recent version has it, so none of your
    work is lost.
    """
    from hookline_deployments.versions import directories
    from hookline_deployments.versions.previews import Difference

    client = Client(environment, directory)
    items = client.get("draft", "files", exact=True)["items"]
    draft = {directories.check_path(i["path"]): base64.b64decode(i["content"]) for i in items}
    here = directories.read_directory(directory) if directory.exists() else {}

    differing = {path: content for path, content in here.items() if draft.get(path) != content}
    unpublished = _never_published(client, differing)
    if (at_risk := sorted(unpublished & draft.keys())) and not force:
        raise Conflict(
            f"nothing was written: {', '.join(at_risk)} differs here from the draft and from "
            "what was published. Commit or move it, and pass --force."
        )
    result = draft | {path: here[path] for path in unpublished - draft.keys()}
    directories.check_nesting(result)
    changes = Difference.between(here, result)
    paths = *changes.added, *changes.changed, *changes.removed
    directories.write_into(directory, {path: draft.get(path) for path in paths})

    if as_json:
        print_json(changes.model_dump())
        return
    print_section("Files", (f"{how:7}  {path}" for how, names in changes for path in names))
    print(f"{directory} holds the draft of {client.environment}.")


def _never_published(client: Client, files: dict[str, bytes]) -> set[str]:
    left = {path: base64.b64encode(content).decode() for path, content in files.items()}
    for listed in client.items("versions", limit=KNOWN_VERSIONS):
        if left:
            published = client.get("versions", listed["id"])["files"]
            left = {
                path: content for path, content in left.items() if published.get(path) != content
            }
    return set(left)
