"""What is stored as JSON, and may be read by an older or a newer release."""

from typing import Generic, TypeVar

import msgspec

from hookline.core.errors import UnknownFormat

Stored = TypeVar("Stored")


class Record(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A release may add a field with a default, and change nothing else.

    The field is then stored only where it is used. An older release refuses just those records,
    since it would drop the field, or break the rule that the field holds.
    """


class Reader(Generic[Stored]):
    def __init__(self, kind: object) -> None:
        self._decode = msgspec.json.Decoder(kind).decode

    def decode(self, text: str) -> Stored:
        try:
            record: Stored = self._decode(text)
        except msgspec.DecodeError as error:
            raise UnknownFormat(error) from None
        return record
