"""A schedule, and the instants that it plans."""

from collections.abc import Iterator
from itertools import count
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, model_validator

from hookline.core import clock
from hookline.core.deliveries import Request
from hookline.definitions.reading.problems import did_you_mean
from hookline.definitions.reading.strict import Duration, rule
from hookline_deployments.sources.base import Arrival, Source, as_request, filled_in, from_request

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


def _cron(text: str) -> str:
    cron = _MACROS.get(text.strip().lower(), " ".join(text.split()))
    if len(cron.split()) != 5:
        raise ValueError(
            "write five fields (minute, hour, day of month, month, day of week), or one of "
            f"{', '.join(_MACROS)}. For seconds, use `every`."
        )
    try:
        next(CronSim(cron, clock.to_datetime(0)))
    except CronSimError as error:
        raise ValueError(f"{cron!r} can never fire: {str(error).lower()}") from None
    except StopIteration:
        raise ValueError(f"{cron!r} can never fire: no date fits it") from None
    return cron


def _timezone(name: str) -> str:
    # Not whatever `ZoneInfo` finds: `localtime` would differ from one replica to the next.
    if name not in (known := available_timezones() - {"localtime"}):
        city = name.rpartition("/")[2].lower()
        alike = sorted(each for each in known if each.lower().rpartition("/")[2][:3] == city[:3])
        advice = did_you_mean(name, alike) or " Write one like Europe/Berlin."
        raise ValueError(f"there is no time zone {name!r}.{advice}")
    return name


class Schedule(Source):
    """Give `cron` or `every`."""

    names = ("scheduled_at",)

    type: Literal["schedule"]
    cron: Annotated[str, AfterValidator(_cron)] | None = None
    """Five fields, or one like `@daily`. Sunday is 0 or 7."""
    every: (
        Annotated[Duration, rule(lambda ms: ms >= 100, "the shortest interval is 100ms")] | None
    ) = None
    """From `100ms` up, counted from the Unix epoch."""
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    """For `cron`, such as `Europe/Berlin`."""
    catch_up: Literal["none", "latest", "all"] = "latest"
    """Which of the instants fire that passed while no gateway ran."""
    overlap: Literal["allow", "skip", "queue"] = "allow"
    """What a firing does while the route's last turn is unfinished, parks included."""

    @model_validator(mode="after")
    def _one_plan(self) -> Self:
        if bool(self.cron) == bool(self.every):
            raise ValueError("a schedule has either `cron` or `every`")
        if self.every and self.timezone != "UTC":
            raise ValueError("`every` knows no time zone. Remove `timezone`, or use `cron`.")
        return self

    @property
    def plan(self) -> str:
        """Differs between schedules whose instants may."""
        return f"{self.cron} {self.timezone}" if self.cron else f"every {self.every}ms"

    def instants(self, after: int) -> Iterator[int]:
        if self.every:
            yield from count((after // self.every + 1) * self.every, self.every)
            return
        start = clock.to_datetime(after).astimezone(ZoneInfo(self.timezone))
        for moment in CronSim(self.cron or "", start):
            # From within a repeated hour, the library gives that hour's first pass again.
            if (instant := clock.to_instant(moment)) > after:
                yield (after := instant)

    def latest(self, after: int, until: int) -> int | None:
        """The last instant in that span, found without walking through a long one."""
        for reach in (clock.SECOND << doubling for doubling in count()):
            found = None
            for instant in self.instants(max(after, until - reach)):
                if instant > until:
                    break
                found = instant
            if found or until - reach <= after:
                return found
        raise AssertionError("unreachable")

    def request(self, instant: int, *, made_up: bool) -> Request:
        request = as_request({"scheduled_at": clock.brief_rfc3339(instant)})
        request.query = {"made_up": "true"} if made_up else {}
        return request

    def completed(self, sample: Request, now: int) -> Request:
        return filled_in(sample, scheduled_at=clock.brief_rfc3339(now))

    def read(self, request: Request) -> Arrival:
        scope = from_request(request)
        return Arrival(scope, scope["scheduled_at"], is_made_up="made_up" in request.query)
