"""One serving process: a gateway, a runtime, or both."""

import asyncio
import gc
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import Any, Literal

import structlog
from starlette.applications import Starlette

import hookline_migrations
from hookline.core.errors import Invalid, Unavailable
from hookline.process.settings import read_settings
from hookline.process.tasks import in_background
from hookline.services import oidc
from hookline.services.pii.policy import POLICY, read_policy
from hookline.services.secrets import Secrets
from hookline.store.hints.relay import relay
from hookline.store.intake.stream import DirectStream, Stream
from hookline.store.kafka.announcer import announce
from hookline.store.kafka.consumer import Consumer
from hookline.store.kafka.producer import Producer
from hookline.store.kafka.settings import read_kafka_settings, read_source_settings
from hookline.store.kafka.stream import KafkaStream
from hookline.store.store import Store, StoreSettings
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline.telemetry.traces import configure_traces
from hookline_cli.serving.http import Http, allow_many_sockets, listen
from hookline_cli.serving.probes import probe_routes
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.drafts.drafts import Drafts
from hookline_deployments.drafts.shelves import FolderShelf
from hookline_deployments.versions.environments import Environments
from hookline_gateway.app import create_app
from hookline_gateway.auth.oidc import Provider
from hookline_gateway.gateway import Gateway, GatewaySettings
from hookline_gateway.outbox.courier import Courier
from hookline_gateway.sources.scheduler import Scheduler
from hookline_gateway.sources.topics import read_topics
from hookline_runtime.cases.evaluator import serve_evaluations
from hookline_runtime.machine.tools.built_in import own_tools
from hookline_runtime.performing.outside import Outside
from hookline_runtime.privacy.shield import read_privacy
from hookline_runtime.runtime import CLAIM_BESIDE_HOOKS, Runtime

NodeRole = Literal["gateway", "runtime", "both"]

# Without it, tokens would go to the systems that expect values, and values to the models.
_POLICY_IS_MISSING = (
    f"sessions here ran under a PII policy, and {POLICY} is not set. "
    "Name the policy, or a file with `enabled: false` to go on without one."
)

log = structlog.get_logger()


class Node:
    def __init__(
        self,
        role: NodeRole,
        variables: Mapping[str, str],
        data: Path,
        host: str,
        port: int,
        *,
        terminal_only: bool = False,
        folder: FolderShelf | None = None,
    ) -> None:
        # A gateway needs no key for the policy, since it restores no token.
        self.privacy = read_privacy(variables) if role != "gateway" else None
        policy = self.privacy.policy if self.privacy else read_policy(variables)
        configure_logs(read_settings(LogSettings, variables))
        configure_traces("hookline" if role == "both" else f"hookline-{role}", variables)
        self._is_gateway, self._is_runtime = role != "runtime", role != "gateway"
        self._may_lack_policy = self._is_runtime and POLICY not in variables
        self._terminal_only = terminal_only
        self._settings = read_settings(GatewaySettings, variables)
        has_oidc = self._is_gateway and oidc.has_oidc(variables)
        sign_in = read_settings(oidc.OidcSettings, variables, oidc.PREFIX) if has_oidc else None
        self._kafka = kafka = read_kafka_settings(variables)
        self._sources = read_source_settings(variables)
        self._store = store = Store(read_settings(StoreSettings, variables), data)
        self.environments = Environments(store.versions, Secrets(variables))
        toolbox = Toolbox(self.environments.secrets)

        stream: Stream = DirectStream(store.admission)
        self._producer: Producer | None = None
        self._consumer: Consumer | None = None
        if kafka.brokers:
            kafka.client_options()  # A certificate that cannot be read stops the start.
            self._producer = Producer(kafka)
            self._consumer = Consumer(kafka, store) if self._is_runtime else None
            stream = KafkaStream(self._producer, kafka.firings_topic, store)
            store.leases.announces = True

        allow_many_sockets()
        self._listener = listen(host, port)
        self.url = (
            f"http://{f'[{host}]' if ':' in host else host}:{self._listener.getsockname()[1]}"
        )
        public_url = (self._settings.public_url or self.url).rstrip("/")
        key, provider = self._settings.api_key, Provider(sign_in, public_url) if sign_in else None
        drafts = Drafts(self.environments, store, folder)
        self.gateway = Gateway(
            store, self.environments, drafts, stream, public_url, key, toolbox, own_tools, provider,
            policy,
        )  # fmt: skip
        # A runtime's own address serves no files.
        is_known = self._is_gateway or self._settings.public_url
        self._outside = Outside(
            store, toolbox, self.environments.secrets, public_url if is_known else None
        )
        self._has_database = False

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self._listener.close()
            await self.gateway.toolbox.close()
            await self._store.close()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Serves during the block. `stopped` tells it when SIGINT or SIGTERM has come."""
        probes = probe_routes(self._store.database, self.why_not_ready)
        app = create_app(self.gateway, probes) if self._is_gateway else Starlette(routes=probes)
        drain = self._settings.drain if self._is_gateway else 0
        http = Http(app, self._store.signals, drain, self._settings.trusted_proxies)
        async with in_background(
            self._work(), *([self._producer.serve()] if self._producer else [])
        ):
            self._serving = asyncio.create_task(http.serve([self._listener]))
            # What start-up built lives for good, and need not be traced again.
            gc.freeze()
            try:
                yield
            finally:
                http.stop()
                await self._serving

    async def ready(self) -> None:
        """Returns once it is ready, or stopping."""
        while self.why_not_ready() and not self._store.signals.stopping:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def stopped(self) -> None:
        await asyncio.shield(self._serving)

    def why_not_ready(self) -> str | None:
        """An outage after the start is no reason: it strikes all replicas, which then say so."""
        if self._store.signals.stopping:
            return "the server is stopping"
        if not self._has_database:
            return "the database has not been reached yet"
        if self._producer and not self._producer.has_connected:
            return "Kafka has not been reached yet"
        if self._consumer and not self._consumer.has_joined:
            return "the consumer group has not been joined yet"
        return None

    async def _work(self) -> None:
        await self._reach_database()
        store, services = self._store, list[Coroutine[Any, Any, None]]()
        services += (
            store.keep_lookout(),
            store.signals.published.answer(self.environments.refresh),
            store.signals.admission_set.answer(store.admission_states.refresh),
        )
        if self._is_gateway:
            services += (
                Courier(self.gateway, terminal_only=self._terminal_only).serve(),
                Scheduler(self.gateway).serve(),
                read_topics(self.gateway, self._sources),
                store.refusals.serve(),
                store.decisions.serve(),
            )
        if self._is_runtime:
            runtime = Runtime(store, self.environments, self._outside, self.privacy)
            if self._is_gateway:
                runtime.claims_at_once = CLAIM_BESIDE_HOOKS
            services += runtime.serve(), store.lanes.serve(), store.retention.serve()
            services.append(serve_evaluations(store, self.environments.secrets))
        if store.address and self._is_gateway != self._is_runtime:
            services.append(relay(store.address, store.signals, is_gateway=self._is_gateway))
        if self._producer and self._consumer:
            topic = self._kafka.sessions_topic
            services += (
                self._consumer.serve(),
                announce(store, self._producer, self._consumer, topic),
            )
        async with in_background(*services):
            await asyncio.Future()

    async def _reach_database(self) -> None:
        for attempt in count():
            try:
                await self._store.database.inspect(hookline_migrations.check)
                await self.environments.refresh()
                await self._store.admission_states.refresh()
                if self._may_lack_policy and await self._store.tokens.exist():
                    raise Invalid(_POLICY_IS_MISSING)
            except Unavailable as outage:
                if attempt % 30 == 0:
                    log.warning("waiting for the database", cause=str(outage))
                await asyncio.sleep(1)
            else:
                self._has_database = True
                return
