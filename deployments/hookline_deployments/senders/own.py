"""Senders for a team's own systems."""

import base64
import hmac
import re
from typing import Annotated, Literal

from hookline.core.deliveries import Request
from hookline.definitions.reading.strict import rule
from hookline_deployments.senders.base import (
    Headers,
    Sender,
    SigningSender,
    bearer_token,
    header,
    require_match,
)


class Hmac(SigningSender):
    """An HMAC of the body in a header, with or without a prefix such as `sha256=`."""

    sender: Literal["hmac"]
    header: Annotated[
        str, rule(re.compile(r"[A-Za-z0-9_-]+").fullmatch, "is not a header's name")
    ] = "X-Signature"
    """The header that holds the signature."""
    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    """The HMAC's hash."""
    encoding: Literal["hex", "base64"] = "hex"
    """How the signature is written."""

    @property
    def credentials(self) -> tuple[str, ...]:
        return (self.header.lower(),)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        given = header(request, self.header.lower()).removeprefix(f"{self.algorithm}=")
        given = given.lower() if self.encoding == "hex" else given
        require_match([given], (self._signature(request, secret) for secret in secrets))

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {self.header.lower(): self._signature(request, secret)}

    def _signature(self, request: Request, secret: str) -> str:
        digest = hmac.digest(secret.encode(), request.body, self.algorithm)
        return digest.hex() if self.encoding == "hex" else base64.b64encode(digest).decode()


class Token(SigningSender):
    """The secret itself, as a bearer token."""

    sender: Literal["token"]

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        require_match([bearer_token(request)], secrets)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {"authorization": f"Bearer {secret}"}


class Unsigned(Sender):
    """No check at all: whoever can reach the URL can start workflows."""

    sender: Literal["none"]
