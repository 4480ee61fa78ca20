"""The store as its users see it: one object, with a part for each kind of record."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, SecretStr

from hookline.core import clock
from hookline.store.access.audit import Audit
from hookline.store.access.keys import Keys
from hookline.store.access.sign_ins import SignIns
from hookline.store.activity import Activity
from hookline.store.deliveries.log import Deliveries
from hookline.store.deliveries.refusals import Refusals
from hookline.store.deliveries.schedules import Schedules
from hookline.store.environments.admission_states import AdmissionStates
from hookline.store.environments.draft_files import DraftFiles
from hookline.store.environments.evaluations import Evaluations
from hookline.store.environments.memories import Memory
from hookline.store.environments.versions import Versions
from hookline.store.hints.lookout import keep_lookout
from hookline.store.hints.signals import Signals
from hookline.store.intake.admission import Admission
from hookline.store.intake.lanes import Lanes
from hookline.store.intake.set_aside import SetAside
from hookline.store.outbox.announcements import Announcements
from hookline.store.outbox.letters import Outbox
from hookline.store.outbox.replies import Replies
from hookline.store.retention import Retention, parse_retention
from hookline.store.sessions.budgets import Budgets
from hookline.store.sessions.decisions import Decisions
from hookline.store.sessions.leases import Leases
from hookline.store.sessions.links import Links
from hookline.store.sessions.sessions import Sessions
from hookline.store.sessions.shares import Shares
from hookline.store.sessions.stories import Stories
from hookline.store.sessions.tokens import Tokens
from hookline.store.sql import dialects
from hookline.store.sql.database import Database


class StoreSettings(BaseModel):
    """Each is set by the variable HOOKLINE_<NAME>."""

    database_url: SecretStr | None = None
    lease: Annotated[int, BeforeValidator(clock.parse_duration)] = 15 * clock.SECOND
    retention: Annotated[int | None, BeforeValidator(parse_retention)] = 30 * clock.DAY


class Store:
    def __init__(
        self, settings: StoreSettings, data: Path, statement_seconds: float | None = 30
    ) -> None:
        """A statement that takes longer than `statement_seconds` counts as an outage."""
        self.lease = settings.lease
        self.address = settings.database_url.get_secret_value() if settings.database_url else None
        self.database = database = Database(
            *dialects.postgres_engines(self.address, settings.lease, statement_seconds)
            if self.address
            else dialects.sqlite_engines(data / "hookline.db")
        )
        self.signals = signals = Signals()
        self.admission = Admission(database, signals)
        self.admission_states = AdmissionStates(database, signals)
        self.leases = Leases(database, signals)
        self.sessions = Sessions(database, signals)
        self.stories = Stories(database)
        self.decisions = Decisions(database, signals)
        self.links = Links(database, signals)
        self.deliveries = Deliveries(database)
        self.refusals = Refusals(database)
        self.retention = Retention(database, settings.retention, is_sqlite=not self.address)
        self.budgets = Budgets(database)
        self.lanes = Lanes(database, signals)
        self.schedules = Schedules(database)
        self.outbox = Outbox(database)
        self.replies = Replies(database)
        self.announcements = Announcements(database)
        self.set_aside = SetAside(database)
        self.shares = Shares(database)
        self.tokens = Tokens(database)
        self.versions = Versions(database)
        self.draft_files = DraftFiles(database)
        self.activity = Activity(database)
        self.evaluations = Evaluations(database, signals, settings.lease)
        self.keys = Keys(database)
        self.sign_ins = SignIns(database)
        self.audit = Audit(database)

    def memory_of(self, environment: str, agent: str) -> Memory:
        return Memory(self.database, environment, agent)

    async def keep_lookout(self) -> None:
        """Whatever serves from this store needs this beside it."""
        await keep_lookout(self.database, self.signals)

    async def close(self) -> None:
        await self.admission.close()
        await self.database.close()
