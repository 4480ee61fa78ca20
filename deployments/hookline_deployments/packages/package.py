"""A built package, and the ways to get one: from a folder, or from an archive that holds up."""

from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hookline.core.errors import HooklineError, Invalid
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Problem
from hookline.definitions.reading.strict import Strict
from hookline_deployments.packages import archive, contents, signing
from hookline_deployments.packages.contents import SIGNATURE, Files
from hookline_deployments.packages.lint import Findings, lint
from hookline_deployments.packages.manifest import (
    MANIFEST,
    Hash,
    Manifest,
    Need,
    Signing,
    Type,
    Version,
)


class Release(Strict):
    """What a registry's index and a lock both say of one version."""

    version: Version
    type: Type
    archive_hash: Hash
    needs: list[Need] = []


@dataclass(frozen=True)
class Package:
    archive: bytes
    files: Files
    manifest: Manifest
    findings: Findings

    @property
    def name(self) -> str:
        return self.manifest.package.name

    @property
    def label(self) -> str:
        return f"{self.name} {self.manifest.package.version}"

    @property
    def publisher(self) -> str | None:
        return self.manifest.signing.publisher_key or None

    @property
    def release(self) -> Release:
        return Release(
            version=self.manifest.package.version,
            type=self.manifest.package.type,
            archive_hash=contents.hash_of(self.archive),
            needs=[need for _, need in sorted(self.findings.needs.items())],
        )


def file_name(name: str, version: str) -> str:
    return f"{name}-{version}{archive.SUFFIX}"


def build(directory: Path, key: Ed25519PrivateKey | None = None) -> tuple[Package, list[Problem]]:
    """With the warnings that it drew."""
    source = contents.read_source(directory)
    manifest, findings = _checked(source, "nothing was built:")
    return seal(source.files, manifest, key), findings.problems


def seal(files: Files, manifest: Manifest, key: Ed25519PrivateKey | None) -> Package:
    """Replaces any earlier hash and signature."""
    seals = Signing(
        content_hash=contents.hash_of_files(contents.payload_of(files)),
        publisher_key=signing.public_of(key) if key else "",
    )
    sealed = {**files, MANIFEST: manifest.written(seals)}
    sealed.pop(SIGNATURE, None)
    if key:
        sealed[SIGNATURE] = signing.signature_of(sealed, key)
    # Read back, so that nothing is handed out that an install would refuse.
    return open_archive(archive.pack(sealed), manifest.package.name)


def read_archive(file: Path) -> Package:
    with file.open("rb") as stream:
        return open_archive(stream.read(contents.MAX_BYTES + 1), str(file))


def open_archive(content: bytes, label: str) -> Package:
    try:
        contents.check_size(0, len(content))
        files = archive.unpack(content)
        manifest, findings = _checked(Folder(files), "it has errors:")
        signing.check_signature(files, manifest.signing.publisher_key)
        if manifest.signing.content_hash != contents.hash_of_files(contents.payload_of(files)):
            raise Invalid("its payload does not match the content_hash in its manifest")
    except HooklineError as error:
        raise type(error)(f"{label} is refused: {error}") from None
    return Package(content, files, manifest, findings)


def _checked(source: Folder, heading: str) -> tuple[Manifest, Findings]:
    findings = lint(source)
    if findings.manifest is None or findings.errors:
        raise Invalid("\n".join([heading, *map(str, findings.problems)]))
    return findings.manifest, findings
