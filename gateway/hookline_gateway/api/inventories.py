"""What a draft holds, as an editor offers it."""

from typing import Literal

from hookline.definitions.reading.documents import Keys, read_document
from hookline.definitions.reading.problems import Report
from hookline_deployments.versions.directories import TEMPLATES
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.deployments import RouteOutline

_KINDS: dict[str, Literal["machine", "pipeline", "script"]] = {
    "workflow.yaml": "machine",
    "workflow.yml": "machine",
    "workflow.json": "pipeline",
    "workflow.mjs": "script",
}


class DraftSkill(views.View):
    name: str
    description: str


class DraftWorkflow(views.View):
    name: str
    file: str
    kind: Literal["machine", "pipeline", "script"]
    title: str | None = None
    disabled: bool = False
    triggers: dict[str, dict[str, object]] = {}
    """By trigger, the JSON Schema of the `variables` that it requires."""


class DraftDeployment(views.View):
    name: str
    file: str
    type: str
    routes: list[RouteOutline]


class DraftMount(views.View):
    name: str
    writable: bool


class Template(views.View):
    name: str
    description: str | None
    title: str
    folder: str


class Inventory(views.View):
    workflows: list[DraftWorkflow]
    deployments: list[DraftDeployment]
    """Those with a file that could be read."""
    skills: list[DraftSkill]
    mounts: list[DraftMount]
    models: list[str]
    templates: list[Template]
    """Those in `.archmax-templates/`."""

    @classmethod
    def of(cls, version: Version) -> "Inventory":
        files, config = version.stored.files, version.config
        return cls(
            workflows=[
                _workflow(version, slug, file)
                for slug in version.folder.subfolders("workflows")
                if (file := _definition(version, f"workflows/{slug}"))
            ],
            deployments=[
                DraftDeployment(
                    name=name, file=file, type=each.source.type, routes=RouteOutline.all_of(each)
                )
                for name, each in version.deployments.items()
                for file in (f"deployments/{name}.yaml", f"deployments/{name}.yml")
                if file in files
            ],
            skills=[
                DraftSkill(name=n, description=s.description) for n, s in version.skills.items()
            ],
            mounts=[
                DraftMount(name=name, writable=mount.access == "read_write")
                for name, mount in config.mounts.items()
            ],
            models=list(config.models),
            templates=[
                _template(name, files[file])
                for name in version.folder.subfolders(TEMPLATES)
                if (file := _definition(version, f"{TEMPLATES}/{name}"))
            ],
        )


def _definition(version: Version, folder: str) -> str | None:
    paths = (f"{folder}/{name}" for name in _KINDS)
    return next((path for path in paths if path in version.stored.files), None)


def _workflow(version: Version, slug: str, file: str) -> DraftWorkflow:
    listed = DraftWorkflow(name=slug, file=file, kind=_KINDS[file.rpartition("/")[2]])
    if bundle := version.bundles.get(slug):
        listed.title, listed.disabled = bundle.title, bundle.workflow.disabled
        listed.triggers = bundle.workflow.input_schemas
    return listed


def _template(name: str, definition: bytes) -> Template:
    document = read_document(definition, Report(name)) or Keys()
    title, description = document.get("title"), document.get("instructions")
    return Template(
        name=name,
        folder=f"{TEMPLATES}/{name}",
        title=title if isinstance(title, str) else name,
        description=description if isinstance(description, str) else None,
    )
