"""`MANIFEST.toml`"""

import re
import tomllib
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple, get_args

import tomlkit
from pydantic import BeforeValidator, Field

from hookline.definitions.reading.documents import Keys, read_text
from hookline.definitions.reading.problems import KeyPath, Position, Report, did_you_mean
from hookline.definitions.reading.strict import SLUG, NonBlank, Strict, load, rule
from hookline_deployments.packages import ranges

MANIFEST = "MANIFEST.toml"
MAX_BYTES = 64_000
NAME_ADVICE = (
    "is not a package name. Use 3 to 64 lower-case letters and digits, joined by single hyphens."
)
RANGE_ADVICE = "is not a range. Write one like ^1.2.0, ~1.2.0 or >=1.2.0, <3.0.0."

# The parser's memory grows with the square of a dotted key's length.
_MAX_DOTS = 500
_KEY = re.compile(r"""\s*(?:\[(?P<table>[^\[\]]+)\]|(?P<key>[\w"'-][\w"'. \t-]{0,200})=)""")
_WHERE = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")

Type = Literal["workflow-template", "agent-template", "competency", "skill"]
Relation = Literal["required", "optional", "peer"]


class Kind(NamedTuple):
    noun: str
    """Part of a package's id, so it can never be reworded."""
    folder: str
    entries: tuple[str, ...]
    """The payload has exactly one of these."""


KINDS: dict[Type, Kind] = {
    "workflow-template": Kind(
        "workflow", "workflows", ("workflow.json", "workflow.yaml", "workflow.yml", "workflow.mjs")
    ),
    "agent-template": Kind("agent", "agents", ("AGENT.md",)),
    "competency": Kind("competency", "competencies", ("COMPETENCY.md",)),
    "skill": Kind("skill", "skills", ("SKILL.md",)),
}


def is_name(text: str) -> bool:
    return 3 <= len(text) <= 64 and bool(SLUG.fullmatch(text))


def folder_of(type: Type, name: str) -> str:
    """Where an environment keeps such a package."""
    return f"{KINDS[type].folder}/{name}"


def supported(type: Any) -> Any:
    if type in ("tool", "integration"):
        raise ValueError(
            f"Hookline has no {type} packages. Tools come from `connections` in hookline.yaml, "
            "or from a plugin."
        )
    return type


Name = Annotated[str, rule(is_name, NAME_ADVICE)]
Version = Annotated[str, rule(ranges.is_version, "is not a version. Write one like 1.0.0.")]
Range = Annotated[str, rule(ranges.is_range, RANGE_ADVICE)]
Hash = Annotated[str, rule(re.compile("sha256:[0-9a-f]{64}").fullmatch, "is not a SHA-256 hash")]
PublicKey = Annotated[str, rule(re.compile("ed25519:[0-9a-f]{64}").fullmatch, "is not a key")]
_Url = Annotated[str, rule(re.compile(r"https?://\S+").fullmatch, "is not an http or https URL")]


class Need(Strict):
    """What one package asks of another."""

    name: Name
    range: Range | None = None
    type: Type | None = None
    relation: Relation = "required"

    def __str__(self) -> str:
        return f"{self.name}@{self.range}" if self.range else self.name


class Author(Strict):
    name: NonBlank | None = None
    email: str | None = None
    url: str | None = None


class Metadata(Strict):
    repository: _Url | None = None
    homepage: str | None = None
    keywords: Annotated[
        list[Annotated[str, Field(max_length=50)]],
        rule(lambda words: len(words) <= 20, "list at most 20 keywords"),
    ] = []
    categories: list[str] = []
    regions: list[str] = []


class About(Strict):
    type: Annotated[Type, BeforeValidator(supported)]
    name: Name
    version: Version
    description: Annotated[str, Field(max_length=500)] | None = None
    license: NonBlank | None = None
    min_platform_version: Version | None = None
    author: Author | None = None
    metadata: Metadata | None = None


class Standards(Strict):
    mcp_compatible: bool | None = None
    openapi_spec: str | None = None


class Signing(Strict):
    # Blank in a manifest that is still to be built.
    content_hash: str = ""
    publisher_key: str = ""


class Manifest(Strict):
    package: About
    dependencies: dict[str, Range] = {}
    optional: dict[str, Range] = Field({}, alias="optional-dependencies")
    peers: dict[str, Range] = Field({}, alias="peer-dependencies")
    standards: Standards | None = None
    signing: Signing = Signing()

    @property
    def declared(self) -> list[tuple[KeyPath, str, str, Relation]]:
        """Each dependency's place in the file, name, range and relation."""
        tables: list[tuple[str, dict[str, str], Relation]] = [
            ("dependencies", self.dependencies, "required"),
            ("optional-dependencies", self.optional, "optional"),
            ("peer-dependencies", self.peers, "peer"),
        ]
        return [
            ((table, name), name, range, relation)
            for table, entries, relation in tables
            for name, range in entries.items()
        ]

    def written(self, signing: Signing) -> bytes:
        """The same bytes however the file was laid out or saved."""
        whole = self.model_copy(update={"signing": signing})
        return tomlkit.dumps(whole.model_dump(by_alias=True, exclude_defaults=True)).encode()


def read_manifest(content: bytes, report: Report) -> Manifest | None:
    """Less its invalid values, or None if it does not say which package this is."""
    if len(content) > MAX_BYTES:
        report.error((), f"the file is larger than {MAX_BYTES // 1000} kB")
        return None
    if (text := read_text(content, report)) is None or (document := _parse(text, report)) is None:
        return None
    report.positions |= _positions(text)
    _drop_unknown(Manifest, document, (), report)
    return load(Manifest, document, report)


def _parse(text: str, report: Report) -> Keys | None:
    if any(line.count(".") > _MAX_DOTS for line in text.split("\n")):
        report.give_up(f"a line has more than {_MAX_DOTS} dots")
        return None
    try:
        return Keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        where = _WHERE.search(str(error))
        last = Position(text.count("\n") + 1)
        at = Position(int(where[1]), int(where[2])) if where and where[1] else last
        report.give_up(f"not valid TOML: {_WHERE.sub('', str(error))}", at)
    except (RecursionError, ValueError):
        report.give_up("not valid TOML: a value is nested too deeply, or a number is too long")
    return None


def _positions(text: str) -> dict[KeyPath, Position]:
    """The parser keeps none. A key within an inline table gets that table's."""
    found: dict[KeyPath, Position] = {}
    table: KeyPath = ()
    for number, line in enumerate(text.split("\n"), 1):
        if match := _KEY.match(line):
            with suppress(tomllib.TOMLDecodeError):
                path = _steps(tomllib.loads(f"{match['table'] or match['key']} = 0"))
                table = path if match["table"] else table
                at = Position(number, len(line) - len(line.lstrip()) + 1)
                found.setdefault(table if match["table"] else (*table, *path), at)
    return found


def _steps(nested: Any) -> KeyPath:
    path: list[str] = []
    while isinstance(nested, dict) and nested:
        key, nested = nested.popitem()
        path.append(key)
    return tuple(path)


def _drop_unknown(model: type[Strict], table: dict[str, Any], at: KeyPath, report: Report) -> None:
    """They only draw a warning, since other platforms write this file too."""
    known = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    for key, value in list(table.items()):
        if key not in known:
            del table[key]
            report.warning((*at, key), f"this is passed over.{did_you_mean(key, known)}")
        elif isinstance(value, dict):
            for inner in get_args(known[key]) or [known[key]]:
                if isinstance(inner, type) and issubclass(inner, Strict):
                    _drop_unknown(inner, value, (*at, key), report)
