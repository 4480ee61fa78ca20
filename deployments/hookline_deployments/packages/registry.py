"""A registry is plain files: `<name>/index.json`, and each version's archive beside it."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from hookline.core.errors import Conflict, Invalid, NotFound, TooLarge, Unavailable
from hookline.definitions.reading.strict import Strict
from hookline_deployments.packages import contents, disk, ranges
from hookline_deployments.packages.package import (
    Package,
    Release,
    file_name,
    open_archive,
    read_archive,
)

if TYPE_CHECKING:
    import httpx2

INDEX = "index.json"

_MAX_INDEX_BYTES = 5_000_000
_MAX_NAMES = 1000
_SILENCE_SECONDS = 30
_DOWNLOAD_SECONDS = 300


class Index(Strict):
    versions: list[Release]


class Registry:
    label: str

    def releases(self, name: str) -> list[Release]:
        if (content := self.read(f"{name}/{INDEX}", _MAX_INDEX_BYTES)) is None:
            return []
        return disk.read_record(Index, content, f"{self.label}/{name}/{INDEX}").versions

    def fetch(self, name: str, release: Release) -> Package:
        path, label = f"{name}/{file_name(name, release.version)}", f"{name} {release.version}"
        if (content := self.read(path, contents.MAX_BYTES)) is None:
            raise NotFound(f"{self.label} has no {path}")
        if contents.hash_of(content) != release.archive_hash:
            raise Invalid(f"{label} is refused: its archive does not match the published hash")
        package = open_archive(content, label)
        if (package.name, package.release) != (name, release):
            raise Invalid(f"{label} is refused: its archive is not what the index describes")
        return package

    def read(self, path: str, limit: int) -> bytes | None:
        if (content := self._start_of(path, limit + 1)) and len(content) > limit:
            raise TooLarge(f"{self.label}/{path} is larger than {limit // 1_000_000} MB")
        return content

    def _start_of(self, path: str, size: int) -> bytes | None:
        raise NotImplementedError


class FolderRegistry(Registry):
    def __init__(self, root: Path) -> None:
        self.root, self.label = root, str(root)

    def publish(self, package: Package) -> bool:
        """False if it was there already."""
        name, release = package.name, package.release
        folder = self.root / name
        folder.mkdir(parents=True, exist_ok=True)
        # A file rather than the folder, since NFS locks only what is open for writing.
        with disk.exclusively(folder / ".lock"):
            earlier = self.releases(name)
            if earlier and earlier[0].type != release.type:
                raise Conflict(f"{name} is published as {earlier[0].type}. Use another name.")
            same = [each for each in earlier if not ranges.compare(each.version, release.version)]
            file = folder / file_name(name, (same[0] if same else release).version)
            if same or file.exists():
                # By its files, since another zlib may compress them differently.
                there = self.fetch(name, same[0]) if same else read_archive(file)
                if there.files != package.files:
                    raise Conflict(
                        f"{there.label} is already published with other contents or another "
                        "signature, and a published version never changes. Raise the version."
                    )
            if same:
                return False
            # The index last, so that a reader finds all that it lists.
            disk.write_whole(file, package.archive)
            versions = sorted([*earlier, release], key=lambda each: ranges.preference(each.version))
            disk.write_whole(folder / INDEX, disk.record_bytes(Index(versions=versions)))
        return True

    def _start_of(self, path: str, size: int) -> bytes | None:
        if not self.root.is_dir():
            raise NotFound(f"the registry {self.root} is not a folder")
        try:
            with (self.root / path).open("rb") as stream:
                return stream.read(size)
        except FileNotFoundError:
            return None


class SiteRegistry(Registry):
    def __init__(self, url: str, resources: ExitStack) -> None:
        self._url, self._resources = url.rstrip("/"), resources
        scheme, _, rest = self._url.partition("://")
        self.label = f"{scheme}://{rest.rpartition('@')[2]}"  # With no password.

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        # Unencoded, so that the limit counts the bytes that are kept.
        headers = {"accept-encoding": "identity"}
        client = httpx2.Client(headers=headers, timeout=_SILENCE_SECONDS, follow_redirects=True)
        return self._resources.enter_context(client)

    def _start_of(self, path: str, size: int) -> bytes | None:
        import httpx2

        content, deadline = bytearray(), time.monotonic() + _DOWNLOAD_SECONDS
        try:
            with self._client.stream("GET", f"{self._url}/{quote(path)}") as response:
                if response.status_code in (404, 410):
                    return None
                if response.status_code != 200:
                    raise Unavailable(f"{self.label}/{path} answered {response.status_code}")
                for chunk in response.iter_raw():
                    content += chunk
                    if len(content) >= size:
                        break
                    if time.monotonic() > deadline:
                        raise Unavailable(f"{self.label}/{path} took over {_DOWNLOAD_SECONDS} s")
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"cannot read the registry {self.label}: {error}") from None
        return bytes(content)


def is_site(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def folder_at(address: str) -> FolderRegistry:
    if address.startswith("file:///"):
        return FolderRegistry(Path(unquote(address.removeprefix("file://"))))
    if "://" in address:
        scheme = address.partition("://")[0]
        raise Invalid(f"a registry is a folder or an http or https site, not {scheme}://")
    return FolderRegistry(Path(address))


class Catalog(ExitStack):
    """Several registries. The first that has a name is its only source, so that a later one
    cannot take the name over by publishing a higher version."""

    def __init__(self, addresses: Iterable[str]) -> None:
        super().__init__()
        self._registries = [
            SiteRegistry(a, self) if is_site(a) else folder_at(a) for a in addresses
        ]
        self._found: dict[str, tuple[Registry | None, list[Release]]] = {}

    def __str__(self) -> str:
        return " or ".join(registry.label for registry in self._registries)

    def releases(self, name: str) -> list[Release]:
        return self._look_up(name)[1]

    def fetch(self, name: str, release: Release) -> Package:
        if (registry := self._look_up(name)[0]) is None:
            raise NotFound(f"there is no package {name} in {self}")
        return registry.fetch(name, release)

    def _look_up(self, name: str) -> tuple[Registry | None, list[Release]]:
        if name not in self._found:
            if len(self._found) >= _MAX_NAMES:
                raise TooLarge(f"the dependencies lead to more than {_MAX_NAMES:,} packages")
            asked = ((registry, registry.releases(name)) for registry in self._registries)
            self._found[name] = next((each for each in asked if each[1]), (None, []))
        return self._found[name]
