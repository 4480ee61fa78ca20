"""One family's tokens: putting them in place of personal values, and the values back."""

import asyncio
import re
from collections.abc import Callable, Container, Iterable
from itertools import starmap
from typing import Any
from urllib.parse import quote

from hookline.core.errors import Unavailable
from hookline.core.values import to_json
from hookline.services.pii.policy import Policy
from hookline.services.pii.rewriting import Path, rewrite
from hookline.services.pii.scanning import Scan
from hookline.services.pii.tokens import KEY, TOKEN, Cipher, Personal, numbered
from hookline.store.sessions.tokens import Numbered, Tokens

Swap = Callable[[Personal, bool], str | None]
"""What takes a token's place, given whether that is percent-encoded."""


class Vault:
    def __init__(self, policy: Policy, cipher: Cipher, stored: Tokens, root: str) -> None:
        self._policy = policy
        self._cipher = cipher
        self._stored = stored
        self._root = root
        self._values: dict[str, Personal] = {}
        self._tokens: dict[Personal, str] = {}

    async def learn(self, values: Iterable[Personal]) -> None:
        """Each is stored before its token is used, so a step that is run again gets the same."""
        if new := [(self._cipher.seal(v), v.word) for v in values if v not in self._tokens]:
            self._take(await self._stored.add(self._root, new))

    async def mask(self, value: Any, keep: Container[str] = ()) -> Any:
        """Values whose word is in `keep` stay. Sealed tokens become this family's own."""
        await self._catch_up()
        sealed = ((word, text) for word, _, text in TOKEN.findall(to_json(value)) if text)
        if opened := list(filter(None, starmap(self._cipher.open, sealed))):
            await self.learn(opened)
            value = self._swapped(value, lambda personal, _: self._tokens.get(personal))
        scan = await asyncio.to_thread(Scan, self._policy, value, list(self._tokens))
        await self.learn(scan.found)
        return await asyncio.to_thread(scan.replaced, self._tokens, keep)

    async def restore(self, value: Any, words: Container[str] | None) -> Any:
        """With None, all of them."""

        def real(personal: Personal, in_url: bool) -> str | None:
            if words is not None and personal.word not in words:
                return None
            return quote(personal.value, safe="@") if in_url else personal.value

        return await self._swap(value, real)

    async def seal(self, value: Any) -> Any:
        return await self._swap(value, lambda p, _: f"[PII_{p.word}:{self._cipher.seal(p)}]")

    async def _catch_up(self) -> None:
        """Another session of the family may have added some."""
        self._take(await self._stored.of(self._root))

    async def _swap(self, value: Any, to: Swap) -> Any:
        await self._catch_up()
        return self._swapped(value, to)

    def _swapped(self, value: Any, to: Swap) -> Any:
        def one(token: re.Match[str], path: Path) -> str:
            word, number, sealed = token.groups()
            plain = numbered(word, int(number)) if number else ""
            personal = self._cipher.open(word, sealed) if sealed else self._values.get(plain)
            in_url = path[:1] == ("url",) or token[0].startswith("%")
            new = personal and to(personal, in_url)
            return new if new and new != plain else token[0]

        return rewrite(value, lambda text, path: TOKEN.sub(lambda found: one(found, path), text))

    def _take(self, stored: Numbered) -> None:
        for sealed, (word, number) in stored.items():
            if (token := numbered(word, number)) not in self._values:
                if (personal := self._cipher.open(word, sealed)) is None:
                    # The session waits, since the right key would mend this.
                    raise Unavailable(f"{KEY} is not the key that this session began under")
                self._values[token], self._tokens[personal] = personal, token
