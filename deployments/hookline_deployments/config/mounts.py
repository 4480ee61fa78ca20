"""Mounts, as `hookline.yaml` declares them."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from hookline.core.texts import excerpt
from hookline.definitions.governance import paths
from hookline.definitions.reading.problems import Report, did_you_mean
from hookline.definitions.reading.strict import NonBlank, Strict
from hookline.services.secrets import MissingSecret, Secrets
from hookline_deployments.config.secret import Secret
from hookline_deployments.storage.locations import (
    LOCAL,
    Location,
    protocol_fault,
    root_of,
    roots_in,
)

_TAKEN_NAMES = (paths.SCRATCHPAD, *paths.READ_ONLY, *paths.CLOSED_FOLDERS)
_DEFINITIONS = ("workflows", "deployments", "hookline.yaml", "hookline.yml")


def _text_or_secret(value: Any, info: ValidationInfo) -> Secret | str:
    # Not a union, which would report one mistake once for each of its members.
    return value if isinstance(value, str) else Secret.model_validate(value, context=info.context)


_Name = Annotated[
    Secret | str, PlainValidator(_text_or_secret, json_schema_input_type=Secret | str)
]


class Credentials(Strict):
    """Passed to the protocol's fsspec class under these names."""

    anon: bool | None = None
    """S3, Azure: no credentials at all."""
    username: _Name | None = None
    """FTP, SFTP and the like."""
    password: Secret | None = None
    """FTP, SFTP and the like."""
    key: Secret | None = None
    """S3: the access key's id."""
    secret: Secret | None = None
    """S3: the secret access key."""
    # gcsfs takes a token for the name of a file. As a secret, only the operator can set it.
    token: Secret | None = None
    """S3: a session token. Google Cloud Storage: the credential."""
    account_key: Secret | None = None
    """Azure."""
    sas_token: Secret | None = None
    """Azure."""
    tenant_id: _Name | None = None
    """Azure, for a service principal."""
    client_id: _Name | None = None
    """Azure, for a service principal."""
    client_secret: Secret | None = None
    """Azure, for a service principal."""

    def read(self, secrets: Secrets, environment: str) -> dict[str, Any]:
        return {
            name: value.read(secrets, environment) if isinstance(value, Secret) else value
            for name, value in self
            if value is not None
        }


def _only_credentials(auth: Any) -> Any:
    """Any other option might lead to another host, or to a local file."""
    known = Credentials.model_fields
    if isinstance(auth, dict) and (others := [key for key in auth if key not in known]):
        raise ValueError(
            f"{excerpt(str(others[0]))!r} is not one of the credentials: {', '.join(known)}. "
            "The operator sets all else in fsspec's own configuration."
        )
    return auth


def _url(text: str) -> str:
    Location.parse(text)
    return text


def _path(text: str) -> str:
    if text.startswith("/") or "://" in text:
        raise ValueError("this is no folder of the environment. For storage elsewhere, use `url`.")
    if (folder := paths.normalise(paths.composed(text))) is None:
        raise ValueError("this leaves the environment. For a folder elsewhere, use `url`.")
    if not folder or paths.within(folder, *_DEFINITIONS):
        raise ValueError(
            "a mount may not expose workflows/, deployments/ or hookline.yaml. "
            "Move the files to a folder of their own."
        )
    return folder


class Mount(Strict):
    path: Annotated[NonBlank, AfterValidator(_path)] | None = None
    """A folder of the environment, which is read-only."""
    url: Annotated[str, AfterValidator(_url)] | None = None
    """An absolute path or a URL such as `s3://bucket/prefix`, within `HOOKLINE_MOUNT_ROOTS`."""
    access: Literal["read", "read_write"] = "read"
    """Whether a grant may make it writable."""
    auth: Annotated[Credentials, BeforeValidator(_only_credentials)] = Field(
        default_factory=Credentials
    )
    """Credentials, under the names that the protocol has for them."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path`, for a folder of the environment, or `url`")
        return self

    @property
    def location(self) -> Location | None:
        """None for a folder of the environment."""
        return Location.parse(self.url) if self.url else None


def check_mounts(mounts: Mapping[str, Mount], files: Collection[str], report: Report) -> None:
    for name, mount in mounts.items():
        at, location = ("mounts", name), mount.location
        if paths.within(name, *_TAKEN_NAMES):
            taken = name.partition("/")[0]
            report.error(at, f"{taken} has a use of its own in a workspace. Choose another name.")
        elif paths.is_deceptive(name):
            report.error(at, "remove the invisible character, or the space at an edge of the name")
        if mount.auth.model_fields_set and (not location or location.protocol == LOCAL):
            report.error((*at, "auth"), "only remote storage takes credentials. Remove them.")
        if location:
            continue
        if mount.access == "read_write":
            advice = "For storage that can be written, use `url`."
            report.error((*at, "access"), f"a folder of the environment is read-only. {advice}")
        if not any(file.startswith(f"{mount.path}/") for file in files):
            hint = did_you_mean(mount.path or "", sorted({f.rpartition("/")[0] for f in files}))
            missing = f"the environment has no folder {mount.path} with a file in it."
            report.error((*at, "path"), missing + hint)


def check_storage(
    mounts: Mapping[str, Mount], secrets: Secrets, environment: str, report: Report
) -> None:
    """What only the server can tell. No storage is contacted."""
    for name, mount in mounts.items():
        if not (location := mount.location):
            continue
        try:
            root_of(location, roots_in(secrets.variables))
            mount.auth.read(secrets, environment)
            fault, key = protocol_fault(location.protocol), "url"
        except ValueError as outside:
            fault, key = str(outside), "url"
        except MissingSecret as missing:
            fault, key = str(missing), "auth"
        if fault:
            report.error(("mounts", name, key), fault)
