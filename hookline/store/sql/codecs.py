"""Stored JSON, read back into records."""

from msgspec.json import Decoder

from hookline.core.decisions import Question, Vote
from hookline.core.deliveries import Firing, Verdict
from hookline.core.events import Event
from hookline.core.inbox import Item
from hookline.core.letters import Message
from hookline.core.snapshots import Snapshot

EVENT: Decoder[Event] = Decoder(Event)
FIRING = Decoder(Firing)
ITEM: Decoder[Item] = Decoder(Item)
MESSAGE: Decoder[Message] = Decoder(Message)
QUESTION = Decoder(Question)
SNAPSHOT = Decoder(Snapshot)
RECEIPTS = Decoder(list[str])
STRINGS = Decoder(dict[str, str])
VERDICTS = Decoder(list[Verdict])
VOTES = Decoder(list[Vote])
