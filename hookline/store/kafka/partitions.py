"""A consumer's place in one partition: joining chunks, and how far its offset may be committed."""

from dataclasses import dataclass, field

from hookline.store.kafka.records import Chunk

ABANDONED_SECONDS = 60
"""Twice as long as a gateway waits for a set to be written."""


@dataclass(slots=True)
class _Set:
    offset: int
    seen_at: float
    chunks: dict[int, bytes] = field(default_factory=dict)
    whole_by: int | None = None
    """The offset before which its last chunk lies, if the delivery was acknowledged."""


class Partition:
    def __init__(self) -> None:
        self.start: int | None = None
        self.admitted: int | None = None
        """The offset before which every whole record has been admitted."""
        self.safe: int | None = None
        """`admitted`, or the start of an incomplete set before it, which a restart must read."""
        self.committed: int | None = None
        self._sets: dict[str, _Set] = {}

    def join(self, offset: int, value: bytes, chunk: Chunk, now: float) -> bytes | None:
        """The whole value, once this chunk completes it."""
        if chunk.number == 0:
            self._sets.setdefault(chunk.set, _Set(offset, now))
        # With no first chunk, the set began before the committed offset, and was dealt with.
        if (found := self._sets.get(chunk.set)) is None:
            return None
        found.chunks[chunk.number] = value
        if len(found.chunks) < chunk.total:
            return None
        del self._sets[chunk.set]
        return b"".join(part for _, part in sorted(found.chunks.items()))

    def note_end(self, end: int, asked_at: float) -> None:
        """Time alone condemns no set, since its other chunks may be written but not yet read."""
        for each in self._sets.values():
            if each.whole_by is None and asked_at > each.seen_at + ABANDONED_SECONDS:
                each.whole_by = end

    def advance(self, admitted: int) -> None:
        """Call this only while all that `join` has returned is admitted."""
        self.admitted = admitted
        self._sets = {
            name: each
            for name, each in self._sets.items()
            if each.whole_by is None or admitted < each.whole_by
        }
        self.safe = min([admitted, *(each.offset for each in self._sets.values())])
