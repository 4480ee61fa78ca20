"""A connection in use: its credentials, and the token that it holds."""

import asyncio
import time
from collections.abc import Mapping

import httpx2

from hookline.core.actions import ActionFailed, OutcomeUnknown
from hookline.services.http.client import Home
from hookline.services.http.redaction import Redactor
from hookline.services.http.transport import Network, explain
from hookline.services.secrets import MissingSecret, Secrets
from hookline_deployments.config.connections import AnyConnection, Auth, McpConnection
from hookline_deployments.connections import tokens
from hookline_deployments.connections.background import Background


class LiveConnection:
    def __init__(
        self,
        environment: str,
        name: str,
        connection: AnyConnection,
        secrets: Secrets,
        network: Network,
        background: Background,
    ) -> None:
        self.name = name
        self.connection = connection
        self.url = connection.url if isinstance(connection, McpConnection) else connection.base_url
        self.seconds = connection.timeout / 1000
        self.network = network
        self.background = background
        self._environment = environment
        self._secrets = secrets
        self._token: tuple[str, asyncio.Task[tokens.Token]] | None = None
        """The secret that it is made from, and its fetch."""

    async def home(self, redactor: Redactor) -> Home:
        """Where calls go, and with what. Takes no longer than a call may. Raises ActionFailed."""
        auth = self.connection.auth
        credentials = await self._credentials(auth, redactor) if auth else {}
        return Home(httpx2.URL(self.url), self.connection.headers | credentials)

    def drop_token(self, sent: Mapping[str, str]) -> None:
        """After a 401. Calls that were under way with an older token leave the new one alone."""
        if (token := self._held()) and sent.get("Authorization") == f"Bearer {token.value}":
            self._token = None

    async def _credentials(self, auth: Auth, redactor: Redactor) -> dict[str, str]:
        try:
            secret = redactor.add(auth.read_secret(self._secrets, self._environment))
        except MissingSecret as missing:
            raise ActionFailed(f"the connection {self.name} cannot be used: {missing}") from None
        if auth.header:
            # Of `Token abc`, a server may echo the last word alone.
            redactor.add(secret.rpartition(" ")[2])
            return {auth.header.name: secret}
        if auth.basic:
            encoded = tokens.basic(auth.basic.username, secret)
            return {"Authorization": f"Basic {redactor.add(encoded)}"}
        if not auth.bearer:
            secret = redactor.add(await self._current_token(auth, secret, redactor))
        return {"Authorization": f"Bearer {secret}"}

    def _held(self) -> tokens.Token | None:
        fetch = self._token[1] if self._token else None
        succeeded = fetch and fetch.done() and not fetch.cancelled() and not fetch.exception()
        return fetch.result() if fetch and succeeded else None

    async def _current_token(self, auth: Auth, secret: str, redactor: Redactor) -> str:
        fresh = (token := self._held()) and time.time() < token.renew_at
        if not self._token or self._token[0] != secret or (self._token[1].done() and not fresh):
            self._token = secret, self.background.start(self._fetch(auth, secret, redactor))
        # Everyone waits for one fetch, and no caller's cancellation ends it for the rest.
        return (await asyncio.shield(self._token[1])).value

    async def _fetch(self, auth: Auth, secret: str, redactor: Redactor) -> tokens.Token:
        deadline = asyncio.get_running_loop().time() + self.seconds
        try:
            if app := auth.github_app:
                return await tokens.from_github(
                    self.network, app, secret, self.url, redactor, deadline
                )
            assert auth.oauth2
            async with asyncio.timeout_at(deadline):
                return await tokens.from_oauth2(self.network, auth.oauth2, secret, redactor)
        except Exception as error:
            cause = str(error) if isinstance(error, OutcomeUnknown) else explain(error)
            raise ActionFailed(f"the connection {self.name} got no token: {cause}") from None
