"""Each environment's current version: publishing one, and keeping those in use in memory."""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping

from hookline.core.access import Actor
from hookline.core.errors import Invalid, NotFound, Unavailable
from hookline.definitions.reading.problems import NotPublishable
from hookline.definitions.reading.strict import SLUG, SLUG_ADVICE
from hookline.services.secrets import Secrets
from hookline.store.environments.versions import StoredVersion, Versions
from hookline_deployments.checks.secrets import check_secrets
from hookline_deployments.versions.previews import Preview, preview
from hookline_deployments.versions.version import Version, read_version, version_of

KEPT_VERSIONS = 32


class NothingLoaded(Unavailable):
    """Never a 404, on which a sender would drop its event."""


class Environments:
    def __init__(self, versions: Versions, secrets: Secrets) -> None:
        self._versions = versions
        self.secrets = secrets
        self._current: dict[str, Version] = {}
        self._recent: OrderedDict[str, Version] = OrderedDict()
        self._loading = asyncio.Lock()
        self._switching = asyncio.Lock()

    def current(self, environment: str) -> Version:
        if not self._current:
            raise NothingLoaded(
                "no environment is loaded yet. If none is published, run `hookline publish`."
            )
        if environment not in self._current:
            raise NotFound(f"there is no environment {environment!r}")
        return self._current[environment]

    def latest(self, environment: str) -> Version | None:
        return self._current.get(environment)

    def served(self) -> list[Version]:
        return list(self._current.values())

    async def pinned(self, id: str) -> Version:
        if id not in self._recent:
            async with self._loading:
                if id not in self._recent:
                    stored = await self._versions.get(id)
                    self._keep(await asyncio.to_thread(read_version, stored))
        self._recent.move_to_end(id)
        return self._recent[id]

    async def prepare(
        self, environment: str, files: Mapping[str, bytes], values: Mapping[str, str]
    ) -> Version:
        if not SLUG.fullmatch(environment) or len(environment) > 100:
            raise Invalid(f"the environment's name {SLUG_ADVICE}")
        return await asyncio.to_thread(read_version, version_of(environment, files, values))

    async def publish(self, version: Version, by: Actor, replacing: str | None = None) -> None:
        """Makes `version` current, or raises and changes nothing."""
        if not version.is_publishable:
            raise NotPublishable(version.problems)
        async with self._switching:
            plans = {name: schedule.plan for name, schedule in version.schedules.items()}
            await self._versions.publish(version.stored, plans, by, replacing)
            self._current[version.environment] = self._keep(version)

    async def publish_checked(
        self,
        environment: str,
        files: Mapping[str, bytes],
        values: Mapping[str, str],
        by: Actor,
        replacing: str | None = None,
    ) -> Version:
        """Publishes files whose secrets this process can all read.

        With `replacing`, only while that version is the current one.
        """
        version, _ = await self._checked(environment, files, values)
        await self.publish(version, by, replacing)
        return version

    async def preview(
        self, environment: str, files: Mapping[str, bytes], values: Mapping[str, str]
    ) -> Preview:
        """What `publish_checked` would find and change. This stores nothing."""
        version, current = await self._checked(environment, files, values)
        unfinished = await self._versions.unfinished(environment, other_than=version.id)
        return preview(version, current, unfinished)

    async def restore(self, environment: str, id: str, by: Actor) -> Version:
        """Publishes an earlier version's files and values again."""
        publication = await self._versions.publication(environment, id)
        # Not `pinned`: the checks add to a version's problems, and sessions share that copy.
        stored = await self._versions.get(publication.id)
        return await self.publish_checked(environment, stored.files, stored.vars, by)

    def adopt(self, version: Version) -> None:
        """Serves it without storing it, for a store that no other process reads."""
        self._current[version.environment] = self._keep(version)

    async def refresh(self) -> None:
        """Picks up what other processes have published."""
        async with self._switching:
            for environment, id in (await self._versions.current()).items():
                if environment not in self._current or self._current[environment].id != id:
                    self._current[environment] = await self.pinned(id)

    async def _checked(
        self, environment: str, files: Mapping[str, bytes], values: Mapping[str, str]
    ) -> tuple[Version, StoredVersion | None]:
        """With the one that it would replace."""
        version = await self.prepare(environment, files, values)
        check_secrets(version, self.secrets)
        # From the database, since a command has loaded nothing and a replica may lag.
        if current := await self._versions.get_current(environment):
            for name in (current.vars.keys() - values.keys()) & version.config.vars.keys():
                lost = f"the current version was given --var {name}, and this has the default"
                version.config_report.warning(("vars", name), lost)
        return version, current

    def _keep(self, version: Version) -> Version:
        self._recent[version.id] = version
        if len(self._recent) > KEPT_VERSIONS:
            self._recent.popitem(last=False)
        return version
