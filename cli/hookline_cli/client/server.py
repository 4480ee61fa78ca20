"""The server that client commands talk to."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import quote, urlsplit

from hookline.core.errors import HooklineError, Invalid, Unauthorized, Unavailable, Unreadable
from hookline_cli.local.data import API_KEY_FILE, DATA, URL_FILE, saved_line
from hookline_cli.local.variables import ProcessVariables

if TYPE_CHECKING:
    import httpx2

PORT = 8400
LOCAL = "local"
"""As HOOKLINE_URL: the runs that are kept in the current folder."""


class Refused(HooklineError):
    """The server's own explanation."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Answer(dict[str, Any]):
    """An object in a server's JSON. If it lacks a field, that is the server's doing."""

    def __missing__(self, name: str) -> NoReturn:
        raise Unreadable(
            f"the server's answer has no {name!r}. "
            "Check that HOOKLINE_URL names a Hookline, of this command's release."
        )


class Client:
    def __init__(self, environment: str | None, directory: Path = Path()) -> None:
        self.variables = variables = ProcessVariables(directory)
        self.environment = variables.environment(environment)
        url = variables.get("HOOKLINE_URL") or saved_line(directory / DATA / URL_FILE)
        self.url = (url or f"http://127.0.0.1:{PORT}").rstrip("/")
        self._key = variables.get("HOOKLINE_API_KEY") or saved_line(directory / DATA / API_KEY_FILE)
        self.is_known = bool(self._key or "HOOKLINE_URL" in variables)
        """Whether anything says that there is a server."""
        self.was_repeat = False
        """Whether the last request was one that the server had had before."""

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

        self._check_url()
        if not all(part.strip(".") for part in (self.environment, *path)):
            raise Invalid("an id or a name is empty")
        tail = "/".join(
            quote(part, safe="", errors="replace") for part in (self.environment, *path)
        )
        try:
            response = self._send(method, f"{self.url}/{root}/{tail}", path, **options)
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError) as error:
            raise Invalid(f"this cannot be sent over HTTP: {error}") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            advice = "Start one with `hookline up`, or set HOOKLINE_URL."
            raise Unavailable(f"no server answers at {self.url} ({error}). {advice}") from None
        except httpx2.HTTPError as error:
            doubt = "" if method == "GET" else " It may have acted all the same."
            raise Unavailable(f"{self.url} gave no proper answer ({error}).{doubt}") from None
        self.was_repeat = "idempotent-replayed" in response.headers
        if self.was_repeat:
            print(
                "The server has had this delivery id before, and started nothing new.",
                file=sys.stderr,
            )
        return response.content if raw and response.is_success else self._read(response)

    def _check_url(self) -> None:
        if self.url == LOCAL:
            raise Invalid(f"this command needs a server, and HOOKLINE_URL is {LOCAL}")
        with suppress(ValueError):
            url = urlsplit(self.url)  # Its `port` refuses a number that the socket would wrap.
            if url.scheme in ("http", "https") and url.hostname and url.port != 0:
                return
        raise Invalid(f"HOOKLINE_URL: write it like http://127.0.0.1:{PORT}, not {self.url!r}")

    def _read(self, response: "httpx2.Response") -> Any:
        status = response.status_code
        answer = _Answer() if status == 204 else None
        with suppress(ValueError):
            answer = response.json(object_hook=_Answer)
        if isinstance(answer, dict) and response.is_success:
            return answer
        if isinstance(answer, dict) and "detail" in answer:
            raise Refused(f"{answer['detail']} (HTTP {status})", status)
        raise Refused(
            f"{self.url} answered {status}, and not as Hookline does. Check HOOKLINE_URL.", status
        )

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
        self._check_url()
        if not self._key:
            raise Unauthorized(
                "no API key. Set HOOKLINE_API_KEY, or run this in the folder of `up` or `run`."
            )
        if not (self._key.isascii() and self._key.isprintable() and self._key == self._key.strip()):
            raise Invalid("the API key has a character that no key has. Check HOOKLINE_API_KEY.")
        headers = {"authorization": f"Bearer {self._key}"} | (headers or {})
        try:
            return self.request(method, "api/v1", path, headers=headers, **options)
        except Refused as refusal:
            if refusal.status == 401:
                raise Unauthorized(f"{refusal}. Check HOOKLINE_API_KEY.") from None
            raise


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
