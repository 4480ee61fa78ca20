"""The two forms of a token.

`[PII_EMAIL_001]` means something only within one family of sessions. To outlast that, in a memory
or a completion, it is sealed: `[PII_EMAIL:…]` holds its own value, encrypted.
"""

import base64
import hashlib
import re
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

KEY = "HOOKLINE_PII_KEY"
TOKEN = re.compile(r"(?:\[|%5B)PII_([A-Z0-9_]+?)(?:_(\d{3,9})|:([A-Za-z0-9_-]{20,}))(?:\]|%5D)")
"""Its groups are the word, and the number or the sealed value."""


class Personal(NamedTuple):
    word: str
    value: str


def numbered(word: str, number: int) -> str:
    return f"[PII_{word}_{number:03}]"


class Cipher:
    """Deterministic, so that one value always has one token."""

    def __init__(self, secret: str, environment: str) -> None:
        self._aes = AESSIV(hashlib.sha512(secret.encode()).digest())
        self._environment = environment.encode()

    def seal(self, personal: Personal) -> str:
        bound = [self._environment, personal.word.encode()]
        sealed = self._aes.encrypt(personal.value.encode(), bound)
        return base64.urlsafe_b64encode(sealed).decode().rstrip("=")

    def open(self, word: str, sealed: str) -> Personal | None:
        try:
            data = base64.urlsafe_b64decode(sealed + "==")
            return Personal(
                word, self._aes.decrypt(data, [self._environment, word.encode()]).decode()
            )
        except (InvalidTag, ValueError):
            return None
