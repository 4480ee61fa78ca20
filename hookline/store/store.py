"""The store as its users see it: one object, with a part for each kind of record."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, SecretStr

from hookline.core import clock
from hookline.store import dialects
from hookline.store.admission import Admission
from hookline.store.database import Database
from hookline.store.decisions import Decisions
from hookline.store.deliveries import Deliveries
from hookline.store.leases import Leases
from hookline.store.outbox import Outbox
from hookline.store.sessions import Sessions
from hookline.store.signals import Signals
from hookline.store.versions import Versions


class StoreSettings(BaseModel):
    """Each is set by the variable HOOKLINE_<NAME>."""

    database_url: SecretStr | None = None
    lease: Annotated[int, BeforeValidator(clock.parse_duration)] = 15 * clock.SECOND


class Store:
    def __init__(self, settings: StoreSettings, data: Path) -> None:
        self.lease = settings.lease
        self.database = database = Database(
            *dialects.postgres_engines(settings.database_url.get_secret_value(), settings.lease)
            if settings.database_url
            else dialects.sqlite_engines(data / "hookline.db")
        )
        self.signals = signals = Signals()
        self.admission = Admission(database, signals)
        self.leases = Leases(database, signals)
        self.sessions = Sessions(database, signals)
        self.decisions = Decisions(database, signals)
        self.deliveries = Deliveries(database)
        self.outbox = Outbox(database)
        self.versions = Versions(database)

    async def close(self) -> None:
        await self.admission.close()
        await self.database.close()
