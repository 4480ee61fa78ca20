"""The server that client commands talk to."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from hookline.core.errors import HooklineError, Invalid, Unauthorized, Unavailable
from hookline_cli.local import DATA, Variables, saved_key
from hookline_cli.options import HERE, PORT
from hookline_cli.runs import folder

if TYPE_CHECKING:
    import httpx2

LOCAL = "local"
"""As HOOKLINE_URL: the runs that are kept in the current folder."""


class Refused(HooklineError):
    """The server's own explanation."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, environment: str, directory: Path = HERE) -> None:
        self.variables = Variables(directory)
        self.environment = environment
        self.url = self.variables.get("HOOKLINE_URL", f"http://127.0.0.1:{PORT}").rstrip("/")
        self._key = self.variables.get("HOOKLINE_API_KEY") or saved_key(directory / DATA)
        self.was_repeat = False
        """Whether the last request was one that the server had had before."""

    @property
    def has_no_server(self) -> bool:
        return self.url == LOCAL or not (self._key or "HOOKLINE_URL" in self.variables)

    def close(self) -> None:
        """It keeps no connection."""

    def is_abandoned(self, id: str) -> bool:
        """Whether nothing will carry the session on. A server always will."""
        return False

    def get(self, *path: str, **query: Any) -> Any:
        return self._api("GET", path, params=_given(query))

    def download(self, *path: str, **query: Any) -> bytes:
        return bytes(self._api("GET", path, params=_given(query), raw=True))

    def post(self, *path: str, **body: Any) -> Any:
        return self._api("POST", path, json=_given(body))

    def post_whole(self, *path: str, body: dict[str, Any]) -> Any:
        """Where null is a value."""
        return self._api("POST", path, json=body)

    def put(self, *path: str, **body: Any) -> Any:
        return self._api("PUT", path, json=body)

    def delete(self, *path: str) -> Any:
        return self._api("DELETE", path)

    def post_once(self, key: str, *path: str, **body: Any) -> Any:
        """With an `Idempotency-Key`."""
        return self._api("POST", path, {"idempotency-key": key}, json=body)

    def items(self, *path: str, limit: int | None = None, **query: Any) -> Iterator[Any]:
        cursor, left = None, limit or float("inf")
        while left:
            page = self.get(*path, limit=min(left, 1000), cursor=cursor, **query)
            yield from page["items"]
            left -= len(page["items"])
            if not (cursor := page["next"]):
                return

    def request(
        self, method: str, root: str, path: tuple[str, ...], *, raw: bool = False, **options: Any
    ) -> Any:
        import httpx2  # Slow to import, and `--help` has no need of it.

        if not all(part.strip(".") for part in (self.environment, *path)):
            raise Invalid("an id or a name is empty")
        tail = "/".join(
            quote(part, safe="", errors="replace") for part in (self.environment, *path)
        )
        try:
            response = self._send(method, f"{self.url}/{root}/{tail}", path, **options)
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError) as error:
            raise Invalid(f"this cannot be sent over HTTP: {error}") from None
        except httpx2.HTTPError as error:
            advice = "Start one with `hookline up`, or set HOOKLINE_URL."
            raise Unavailable(f"no server answers at {self.url} ({error}). {advice}") from None
        self.was_repeat = "idempotent-replayed" in response.headers
        if self.was_repeat:
            print(
                "The server has had this delivery id before, and started nothing new.",
                file=sys.stderr,
            )
        if raw and response.is_success:
            return response.content
        status = response.status_code
        try:
            answer = response.json() if response.content else {}
            if response.is_success:
                return answer
            raise Refused(f"{answer['detail']} (HTTP {status})", status)
        except (ValueError, LookupError, TypeError):
            raise Refused(
                f"{self.url} answered {status}, and not as Hookline does", status
            ) from None

    def _send(
        self, method: str, url: str, path: tuple[str, ...], **options: Any
    ) -> "httpx2.Response":
        import httpx2

        return httpx2.request(method, url, timeout=330, **options)

    def _api(
        self,
        method: str,
        path: tuple[str, ...],
        headers: dict[str, str] | None = None,
        **options: Any,
    ) -> Any:
        if not self._key:
            raise Unauthorized(
                "no API key. Set HOOKLINE_API_KEY, or run this in the folder of `up` or `run`."
            )
        headers = {"authorization": f"Bearer {self._key}"} | (headers or {})
        return self.request(method, "api/v1", path, headers=headers, **options)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def connect(
    environment: str, session: str = "", note: folder.Note | None = None
) -> closing[Client]:
    """To the runs that are kept here if `session` is among them, or if no server is known."""
    client, root = Client(environment), folder.root_of(session)
    if root or (client.has_no_server and (client.url == LOCAL or folder.DATABASE.exists())):
        from hookline_cli.runs.client import LocalClient

        client = LocalClient(note or folder.Note(is_detached=True))
    return closing(client)
