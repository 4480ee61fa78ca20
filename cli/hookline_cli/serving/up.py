"""`up`: one process that is both gateway and runtime, serving a folder as `default`."""

import asyncio
import shlex
import sys
from collections import ChainMap
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import watchfiles

from hookline.core.errors import Conflict, HooklineError
from hookline.process.tasks import in_background
from hookline.services.pii.policy import POLICY
from hookline.services.pii.tokens import KEY as PII_KEY
from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline_cli.local.data import API_KEY_FILE, PII_KEY_FILE, announced, kept_key, prepare_data
from hookline_cli.local.store import local_user, open_store
from hookline_cli.local.variables import ProcessVariables
from hookline_cli.serving.node import Node
from hookline_deployments.drafts.shelves import FolderShelf
from hookline_deployments.senders.base import Sender
from hookline_deployments.versions.directories import is_published, read_directory
from hookline_deployments.versions.environments import Environments
from hookline_gateway.console import sign_in_link

READY_SECONDS = 15

_SETTLE_FIRST = "Start as before, without --watch or a new --var, and publish or discard them."


@dataclass
class Server:
    directory: Path
    data: Path
    port: int
    variables: ProcessVariables
    values: dict[str, str] = field(default_factory=dict)
    terminal_only: bool = False
    is_watching: bool = False

    async def serve(self) -> None:
        async with self.running() as node:
            watching = [self._watch(node.environments)] if self.is_watching else []
            async with in_background(*watching):
                print("\n".join(self._greeting(node)), flush=True)
                await node.stopped()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Node]:
        files = read_directory(self.directory, skip=self.data)
        prepare_data(self.data)
        defaults = {}
        if "HOOKLINE_API_KEY" not in self.variables:
            defaults["HOOKLINE_API_KEY"] = kept_key(self.data / API_KEY_FILE)
        if POLICY in self.variables and PII_KEY not in self.variables:
            defaults[PII_KEY] = kept_key(self.data / PII_KEY_FILE)
        variables = ChainMap(self.variables, defaults)  # type: ignore[arg-type]
        folder = FolderShelf(
            self.directory, self.data, variables, self.variables.reload, self.is_watching
        )
        node = Node(
            "both", variables, self.data, "127.0.0.1", self.port,
            terminal_only=self.terminal_only, folder=folder,
        )  # fmt: skip
        async with node.opened():
            async with open_store(variables, self.data, migrate=True) as store:
                current = await store.versions.get_current(DEFAULT_ENVIRONMENT)
                # A restart must neither publish a half-made edit, nor fail on one.
                if current and (saves := folder.pending_saves(current, files)):
                    waiting = f"changes from the console wait to be published: {', '.join(saves)}"
                    if self.is_watching or current.vars != self.values:
                        raise Conflict(f"{waiting}. {_SETTLE_FIRST}")
                    print(f"Still serving {current.id}, since {waiting}.", file=sys.stderr)
                    await node.environments.refresh()
                else:
                    await self._publish(node.environments, files)
            async with node.serving():
                # Without Kafka this takes no time. If Kafka is down, the log has said so by then.
                with suppress(TimeoutError):
                    async with asyncio.timeout(READY_SECONDS):
                        await node.ready()
                with announced(self.data, node.url):
                    yield node

    def _greeting(self, node: Node) -> Iterator[str]:
        version = node.environments.current(DEFAULT_ENVIRONMENT)
        yield f"Hookline is ready at {node.url}, with version {version.id}."
        for name, deployment in version.deployments.items():
            if isinstance(deployment.source, Sender):
                yield f"  POST {node.gateway.public_url}/hooks/{DEFAULT_ENVIRONMENT}/{name}"
        if "HOOKLINE_API_KEY" not in self.variables:
            yield f"The API key is in {shlex.quote(str(self.data / API_KEY_FILE))}."
        if node.privacy:
            yield "A PII policy is in force."
        yield f"The console, signed in for a day: {sign_in_link(node.gateway, node.url)}"

    async def _watch(self, environments: Environments) -> None:
        """Publishes each valid change, until it is cancelled."""
        root, data = self.directory.resolve(), self.data.resolve()

        def matters(_: object, name: str) -> bool:
            parts = Path(name).relative_to(root).parts
            return parts == (".env",) or (
                all(map(is_published, parts)) and not Path(name).is_relative_to(data)
            )

        # The watcher's first quiet second yields too, for a change made before it had started.
        started = False
        async for changes in watchfiles.awatch(
            root, watch_filter=matters, rust_timeout=1000, yield_on_timeout=True
        ):
            if changes or not started:
                await self._republish(environments)
            started = True

    async def _republish(self, environments: Environments) -> None:
        serving = environments.current(DEFAULT_ENVIRONMENT)
        try:
            self.variables.reload()
            if (files := read_directory(self.directory, skip=self.data)) != serving.stored.files:
                print(f"Published {await self._publish(environments, files)}.", flush=True)
        except HooklineError as error:
            print(f"{error}\nStill serving {serving.id}.", file=sys.stderr, flush=True)

    async def _publish(self, environments: Environments, files: dict[str, bytes]) -> str:
        version = await environments.publish_checked(
            DEFAULT_ENVIRONMENT, files, self.values, local_user()
        )
        for problem in version.problems:
            print(problem, file=sys.stderr)
        return version.id
