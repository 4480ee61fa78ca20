"""Servers echo credentials, in errors above all. This takes them out of what they answer."""

import html
import json
import re
from base64 import b64encode
from functools import lru_cache
from typing import Any

from hookline.core.texts import clean_text

MARK = "[secret]"
SHORTEST = 4
"""Anything shorter is a filler, such as the password `x`, and would be found everywhere."""
REMEMBERED = 32


class Redactor:
    """For one call. `recent` is shared by an environment's calls, since an echo can come later."""

    def __init__(self, recent: dict[str, None]) -> None:
        self._recent = recent
        # The longest first, since one may hold another.
        self._secrets = sorted(recent, key=len, reverse=True)

    def add(self, secret: str) -> str:
        if len(secret) >= SHORTEST:
            self._secrets = sorted({*self._secrets, secret}, key=len, reverse=True)
            self._recent.pop(secret, None)
            self._recent[secret] = None
            if len(self._recent) > REMEMBERED:
                del self._recent[next(iter(self._recent))]
        return secret

    def text(self, text: str) -> str:
        return clean_text(self._replace(text))

    def content(self, content: bytes) -> bytes:
        if not self._secrets:
            return content
        text = self._replace(content.decode(errors="surrogateescape"))
        return text.encode(errors="surrogateescape")

    def value(self, value: Any) -> Any:
        """Parsed JSON, so that no escape hides a secret and no replacement breaks the syntax."""
        if not self._secrets or value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return self._replace(value)
        if isinstance(value, dict):
            return {self._replace(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return MARK if str(value) in self._secrets else value

    def _replace(self, text: str) -> str:
        for secret in self._secrets:
            if len(text) >= len(secret):
                for pattern in _patterns(secret):
                    text = pattern.sub(MARK, text)
        return text


@lru_cache(maxsize=512)
def _patterns(secret: str) -> list[re.Pattern[str]]:
    encoded = b64encode(secret.encode(errors="replace")).decode().rstrip("=")
    return [re.compile("".join(map(_spellings, form))) for form in (encoded, secret)]


def _spellings(character: str) -> str:
    """As it is, or as a URL, JSON or HTML writes it."""
    if character.isascii() and character.isalnum():
        return character
    code, utf8 = ord(character), character.encode(errors="replace")
    escapes = [
        "".join(f"%{byte:02x}" for byte in utf8),
        *(f"\\u{code:04x}", json.dumps(character)[1:-1], f"\\{character}"),
        *(f"&#{code};", f"&#x{code:x};", html.escape(character)),
        *(character, utf8.decode("latin-1"), "+" if character == " " else character),
    ]
    return f"(?i:{'|'.join(map(re.escape, dict.fromkeys(escapes)))})"
