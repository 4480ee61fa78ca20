"""Approvers' links. Only their hashes are kept, so a copy of the database approves nothing."""

import secrets
from typing import NamedTuple

from sqlalchemy import bindparam, select

from hookline.core import clock
from hookline.core.decisions import Decision
from hookline.core.errors import NotFound
from hookline.core.ids import token_hash
from hookline.core.letters import Notice
from hookline.store.hints.signals import Signals
from hookline.store.outbox.letters import letter_row
from hookline.store.sessions.decisions import read_decision
from hookline.store.sql.database import Database
from hookline.store.tables import decision_links, decisions, outbox

_IS_IT = decision_links.c.token_hash == bindparam("hash")
_FIND = (
    select(decisions, decision_links.c.created_at.label("issued_at"))
    .add_columns(*decision_links.c["approver", "channel", "renewed_at"])
    .join(decision_links, decision_links.c.decision == decisions.c.id)
    .where(_IS_IT)
)
# Once, or whoever found an old link could flood its owner.
_RENEW = decision_links.update().where(_IS_IT, decision_links.c.renewed_at.is_(None))


class Link(NamedTuple):
    token: str
    decision: Decision
    approver: str | None
    channel: str | None
    expires_at: int
    is_renewed: bool

    @property
    def needs_sign_in(self) -> bool:
        """A room's link says nothing of who holds it."""
        return self.decision.policy.sign_in or bool(self.decision.approvers and not self.approver)


class Links:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals

    async def issue(self, notice: Notice) -> str:
        """Returns the link's token."""
        token = secrets.token_urlsafe(32)
        link = {"decision": notice.decision, "approver": notice.approver, "channel": notice.channel}
        async with self._database.transaction() as connection:
            await connection.execute(
                decision_links.insert(),
                link | {"token_hash": token_hash(token), "created_at": clock.now()},
            )
        return token

    async def revoke(self, token: str) -> None:
        async with self._database.transaction() as connection:
            await connection.execute(
                decision_links.delete().where(_IS_IT), {"hash": token_hash(token)}
            )

    async def find(self, token: str) -> Link:
        if not (rows := await self._database.fetch(_FIND, hash=token_hash(token))):
            raise NotFound("this link is not known")
        [row] = rows
        decision = read_decision(row)
        expires_at = row.issued_at + decision.policy.link_lifetime
        return Link(token, decision, row.approver, row.channel, expires_at, bool(row.renewed_at))

    async def renew(self, link: Link) -> None:
        """Orders a new link to be sent where this one went."""
        now, notice = clock.now(), Notice(link.decision.id, link.approver, link.channel)
        async with self._database.transaction() as connection:
            marked = await connection.execute(
                _RENEW, {"hash": token_hash(link.token), "renewed_at": now}
            )
            if marked.rowcount:
                letter = letter_row(link.decision.session, notice, now, now)
                await connection.execute(outbox.insert(), letter)
        self._signals.outbox_due.ring()
