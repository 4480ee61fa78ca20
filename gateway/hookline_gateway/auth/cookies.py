"""Cookies that no script can read and, over https, no other host can set."""

from starlette.requests import Request
from starlette.responses import Response


class Cookie:
    def __init__(self, name: str, public_url: str) -> None:
        self._is_secure = public_url.lower().startswith("https:")
        self._name = f"__Host-{name}" if self._is_secure else name

    def read(self, request: Request) -> str | None:
        return request.cookies.get(self._name)

    def set(self, response: Response, value: str, seconds: int) -> None:
        # Not `strict`: people arrive from their mail, and come back from the provider.
        response.set_cookie(
            self._name, value, seconds, secure=self._is_secure, httponly=True, samesite="lax"
        )

    def clear(self, response: Response) -> None:
        self.set(response, "", 0)
