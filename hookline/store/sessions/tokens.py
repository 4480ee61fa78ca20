"""The tokens that stand for personal values. A family of sessions has one set, which only grows."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import bindparam, select

from hookline.store.sessions import inboxes
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.database import Database
from hookline.store.tables import pii_tokens

_OF_FAMILY = select(pii_tokens.c.sealed, pii_tokens.c.word, pii_tokens.c.number).where(
    pii_tokens.c.session == bindparam("root")
)

Numbered = dict[str, tuple[str, int]]
"""By encrypted value, its token's word and number."""


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def exist(self) -> bool:
        return bool(await self._database.fetch(select(pii_tokens.c.number).limit(1)))

    async def of(self, root: str) -> Numbered:
        rows = await self._database.fetch(_OF_FAMILY, root=root)
        return {sealed: (word, number) for sealed, word, number in rows}

    async def copy(self, root: str, to: str) -> None:
        """Into a family that has none yet, so that each token means there what it meant here."""
        by_number = sorted((await self.of(root)).items(), key=lambda item: item[1][1])
        await self.add(to, [(sealed, word) for sealed, (word, _) in by_number])

    async def add(self, root: str, wanted: Iterable[tuple[str, str]]) -> Numbered:
        """Numbers the encrypted values, each with its word, that are new. Returns the whole set."""
        async with self._database.transaction() as connection:
            # Siblings may meet one value at the same moment.
            await inboxes.lock(connection, [root])
            rows = await connection.execute(_OF_FAMILY, {"root": root})
            known = {sealed: (word, number) for sealed, word, number in rows}
            counts, added = Counter(word for word, _ in known.values()), []
            for sealed, word in wanted:
                if sealed not in known:
                    counts[word] += 1
                    known[sealed] = word, counts[word]
                    added.append(
                        {"session": root, "word": word, "number": counts[word], "sealed": sealed}
                    )
            await insert_rows(connection, pii_tokens, added)
        return known
