"""An environment's draft: its files and problems, saving, discarding and publishing."""

import base64
from typing import Annotated, Literal, Self

from fastapi import Query
from pydantic import Field, model_validator

from hookline.definitions.reading.problems import Problem
from hookline_deployments.drafts import edits
from hookline_deployments.versions.directories import MAX_FILES
from hookline_deployments.versions.previews import Difference
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.inventories import Inventory
from hookline_gateway.api.parameters import Slicing, TheGateway, Who
from hookline_gateway.api.versions import PublishResult, decoded, published

router = api_router("draft")


class DraftProblem(views.View):
    file: str
    line: int
    column: int
    keys: list[str | int]
    """The way to the value within the file."""
    severity: Literal["error", "warning"]
    blocks: bool
    """Whether publishing refuses it. So it does a warning that a connection is missing."""
    message: str

    @classmethod
    def of(cls, problem: Problem) -> "DraftProblem":
        return cls(
            file=problem.file,
            **problem.position._asdict(),
            keys=list(problem.path),
            severity="error" if problem.severity == "error" else "warning",
            blocks=problem.severity != "warning",
            message=problem.message,
        )


class Draft(views.View):
    id: str
    """The version that publishing it would make."""
    current: str
    """The current version's id."""
    kept_in: Literal["folder", "database"]
    read_only: bool
    files: dict[str, str]
    """Each file's SHA-256, by its path."""
    changes: Difference
    """Its paths against the current version's."""
    outdated: list[str]
    """Changed files of which another change has been published since."""
    problems: list[DraftProblem]
    inventory: Inventory


class DraftFile(views.View):
    path: str
    digest: str
    text: str | None
    """With plain line ends and no byte order mark. Null if it is not text."""
    content: str | None
    """In base64, if it is not text or `exact` was asked for."""


class Edit(views.Body):
    path: str
    base: str | None
    """The file's digest when it was read, or null for a new file."""
    text: str | None = None
    """Saved with the encoding and the line ends that the file has."""
    content: str | None = None
    """Exact bytes, in base64."""
    remove: bool = False

    @model_validator(mode="after")
    def _one_of_three(self) -> Self:
        if (self.text is not None) + (self.content is not None) + self.remove != 1:
            raise ValueError("give one of `text`, `content` and `remove`")
        return self

    def as_edit(self) -> edits.Edit:
        content = self.text if self.content is None else decoded(self.path, self.content)
        return edits.Edit(self.path, self.base, content)


class SaveRequest(views.Body):
    edits: Annotated[list[Edit], Field(max_length=MAX_FILES)]


class SaveResult(views.View):
    files: dict[str, str | None]
    """The new digest of each edited file, or null for one that is gone."""


class DiscardRequest(views.Body):
    draft: str
    """The `id` of the draft whose changes were seen."""
    paths: list[str] | None = None
    """Default: all."""


class PublishDraftRequest(views.Body):
    draft: str
    """The `id` of the draft whose changes were seen."""
    overwrite: bool = False
    """Whether the draft's outdated files replace what was published meanwhile."""


@router.get("/draft")
@needs("author")
async def get_draft(env: str, gateway: TheGateway) -> Draft:
    """The draft's files, changes and problems."""
    draft, shelf = await gateway.drafts.get(env), gateway.drafts.shelf(env)
    files = draft.version.stored.files
    return Draft(
        id=draft.version.id,
        current=draft.current.id,
        kept_in=shelf.kind,
        read_only=shelf.is_read_only,
        files=draft.version.digests,
        changes=Difference.between(draft.current.files, files),
        outdated=draft.outdated,
        problems=[DraftProblem.of(problem) for problem in draft.problems],
        inventory=Inventory.of(draft.version),
    )


@router.get("/draft/files")
@needs("author")
async def list_draft_files(
    env: str,
    part: Slicing,
    gateway: TheGateway,
    path: Annotated[list[str] | None, Query(description="Default: all.")] = None,
    exact: bool = False,
) -> views.Page[DraftFile]:
    """The contents of each `path` given, or of all. A path that the draft lacks is left out."""
    files = await gateway.drafts.files(env)
    paths = part.of(sorted(files.keys() if path is None else files.keys() & path))
    return views.Page(items=[_file(p, files[p], exact) for p in paths.items], next=paths.next)


@router.post("/draft/files")
@needs("author")
async def save_draft_files(env: str, body: SaveRequest, gateway: TheGateway) -> SaveResult:
    """Saves all of the edits or none.

    409 over a newer change, and 422 for a definition that cannot be parsed, both with `paths`. Also
    422 for a bad path, and 413 past an environment's size.
    """
    files = await gateway.drafts.save(env, [edit.as_edit() for edit in body.edits])
    return SaveResult(files={edit.path: edits.digest(files.get(edit.path)) for edit in body.edits})


@router.post("/draft/discard")
@needs("author")
async def discard_draft(env: str, body: DiscardRequest, gateway: TheGateway, who: Who) -> Draft:
    """Puts the current version's files back. 409 if the draft has changed since it was seen."""
    await gateway.drafts.discard(env, body.draft, body.paths, who)
    return await get_draft(env, gateway)


@router.post("/draft/publish", status_code=201)
@needs("author")
async def publish_draft(
    env: str, body: PublishDraftRequest, gateway: TheGateway, who: Who
) -> PublishResult:
    """Publishes the draft, with the `--var` values of the current version.

    409 if it has changed since it was seen, or has `outdated` files and `overwrite` is false.
    """
    return published(await gateway.drafts.publish(env, body.draft, who, overwrite=body.overwrite))


def _file(path: str, content: bytes, exact: bool) -> DraftFile:
    text = None if exact else edits.as_text(content)
    return DraftFile(
        path=path,
        digest=edits.digest(content),
        text=text,
        content=base64.b64encode(content).decode() if text is None else None,
    )
