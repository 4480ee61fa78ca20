"""`packages.lock`. It names no registry, so an environment can move between mirrors."""

import codecs
from pathlib import Path
from typing import Annotated, Literal

from hookline.definitions.reading.strict import Strict, rule
from hookline_deployments.packages import contents, disk
from hookline_deployments.packages.manifest import Hash, Name, PublicKey, Range, folder_of
from hookline_deployments.packages.package import Package, Release

LOCK = "packages.lock"

SafePath = Annotated[str, rule(lambda path: not contents.path_fault(path), "is not a plain path")]


class Locked(Release):
    id: str
    content_hash: Hash
    publisher_key: PublicKey | None = None
    requested: Range | None = None
    """The range in the last `install NAME@range`, which later cascades keep to."""
    files: dict[SafePath, Hash]

    @property
    def release(self) -> Release:
        return Release(**{name: getattr(self, name) for name in Release.model_fields})

    def paths(self, name: str) -> dict[str, str]:
        """Each file's fingerprint, by its path in the environment."""
        return {f"{folder_of(self.type, name)}/{path}": self.files[path] for path in self.files}


class Lock(Strict):
    format: Literal[1]
    packages: dict[Name, Locked]


def fingerprint(content: bytes) -> str:
    """A checkout on Windows changes line ends, and that is no edit."""
    return contents.hash_of(content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))


def entry_for(package: Package, requested: str | None) -> Locked:
    payload = contents.payload_of(package.files)
    return Locked(
        **dict(package.release),
        id=package.findings.id,
        content_hash=package.manifest.signing.content_hash,
        publisher_key=package.publisher,
        requested=requested,
        files={path: fingerprint(payload[path]) for path in sorted(payload)},
    )


def read_lock(directory: Path) -> dict[str, Locked]:
    file = directory / LOCK
    return disk.read_record(Lock, file.read_bytes(), str(file)).packages if file.exists() else {}


def lock_bytes(packages: dict[str, Locked]) -> bytes:
    return disk.record_bytes(Lock(format=1, packages=dict(sorted(packages.items()))))
