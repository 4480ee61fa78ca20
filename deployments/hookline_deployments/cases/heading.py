"""What the cases of workflows and of deployments have in common."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from hookline.core import clock
from hookline.definitions.reading.strict import NonBlank, Strict, rule

MAX_TITLE = 60
MAX_DESCRIPTION = 200


def _instant(text: object) -> int:
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        moment = None
    if moment is None or (moment.tzinfo is None and len(str(text)) != len("2027-01-05")):
        raise ValueError("write a date or a time with its zone: 2027-01-05, 2027-01-05T09:00Z")
    instant = clock.to_instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    if not 0 <= instant < clock.to_instant(datetime(9999, 1, 1, tzinfo=UTC)):
        raise ValueError("the year must lie between 1970 and 9998")
    return instant


def _at_most(length: int) -> Any:
    return rule(lambda text: len(" ".join(text.split())) <= length, f"is over {length} characters")


Title = Annotated[
    NonBlank, rule(lambda text: "\n" not in text.strip(), "is not one line"), _at_most(MAX_TITLE)
]
Description = Annotated[NonBlank, _at_most(MAX_DESCRIPTION)]
Instant = Annotated[int, BeforeValidator(_instant), WithJsonSchema({"type": "string"})]


class Heading(Strict):
    title: Title
    """One line of at most 60 characters."""
    skip: NonBlank | None = None
    """Why it is not run."""


def source_of(value: Any) -> str | None:
    """The path in `{from: path}`."""
    return str(value["from"]) if isinstance(value, dict) and value.keys() == {"from"} else None
