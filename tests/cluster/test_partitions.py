"""Whatever the interleaving of chunks and crashes, each whole value is read, and no other."""

from hypothesis import given
from hypothesis import strategies as st

from hookline.store.kafka.partitions import ABANDONED_SECONDS, Partition
from hookline.store.kafka.records import Chunk
from tests.definitions.support import SEEDED


@st.composite
def logs(draw):
    """A partition's chunks. A set may lack its end, as when its gateway was killed."""
    totals = draw(st.lists(st.integers(2, 4), min_size=1, max_size=6))
    written = [draw(st.integers(1, total) | st.just(total)) for total in totals]
    order = draw(st.permutations([name for name, n in enumerate(written) for _ in range(n)]))
    return [Chunk(str(s), order[:at].count(s), totals[s]) for at, s in enumerate(order)]


def part(chunk):
    return f"{chunk.set}.{chunk.number} ".encode()


@SEEDED
@given(logs(), st.lists(st.tuples(st.integers(1, 8), st.sampled_from(["on", "crash", "commit"]))))
def test_a_restart_at_the_committed_offset_misses_no_complete_set(log, batches):
    partition, position, committed, read = Partition(), 0, 0, set()

    for size, then in [*batches, (len(log), "on")]:
        end = min(position + size, len(log))
        for offset in range(position, end):
            read.add(partition.join(offset, part(log[offset]), log[offset], now=0))
        # However slow the reader, a set whose end is written must not be given up.
        partition.note_end(len(log), asked_at=ABANDONED_SECONDS + 1)
        partition.advance(position := end)
        if then == "commit":
            committed = partition.safe
        elif then == "crash":
            partition, position = Partition(), committed

    complete = {chunk.set for chunk in log if chunk.number == chunk.total - 1}
    assert read - {None} == {b"".join(part(c) for c in log if c.set == name) for name in complete}
    assert partition.safe == len(log)


def test_an_incomplete_set_holds_the_offset_until_its_gateway_must_have_given_up():
    partition = Partition()
    partition.join(5, b"half", Chunk("set", 0, 2), now=100)

    partition.note_end(9, asked_at=100 + ABANDONED_SECONDS)
    partition.advance(9)
    held = partition.safe
    partition.note_end(9, asked_at=101 + ABANDONED_SECONDS)
    partition.advance(9)

    assert (held, partition.safe) == (5, 9)
