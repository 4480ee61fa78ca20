"""Following a session until it has finished."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from hookline.core.errors import Conflict, HooklineError
from hookline_cli.client.server import Client, Refused
from hookline_cli.terminal import trees
from hookline_cli.terminal.output import print_json
from hookline_cli.terminal.sessions import print_output, printable
from hookline_cli.terminal.trees import Progress

REDRAW_SECONDS = 0.5
LIVE_LINES = 5
ALL_LINES = 20_000
ABANDONED = "the process of this run has ended. To go on: hookline sessions resume {}"


def follow(
    client: Client, id: str, out: IO[str], each_time: Callable[[], None] = lambda: None
) -> Progress:
    with _drawing(out) as (draw, lines):
        while True:
            draw(progress := client.get("sessions", id, "progress", lines=lines))
            if progress["finished"]:
                return progress  # type: ignore[no-any-return]
            if client.is_abandoned(id):
                raise Conflict(ABANDONED.format(id))
            client.get("sessions", id, wait=REDRAW_SECONDS, until="finished")
            each_time()


def see_through(client: Client, session: dict[str, Any], detach: bool, as_json: bool) -> None:
    """The result goes to standard output, and all else to standard error."""
    if detach:
        print_json(session) if as_json else print(session["id"])
        print(f"Follow it with: hookline sessions watch {session['id']} --follow", file=sys.stderr)
        return
    session = _attend(client, session["id"])["session"]
    if as_json:
        print_json(session)
    elif session["output"] is not None:
        print_output(session["output"])
    if error := session["error"]:
        raise HooklineError(printable(error["reason"]))


def _attend(client: Client, id: str) -> Progress:
    """In the foreground, where SIGINT or SIGTERM stops the run, and a second one leaves it."""
    signals: list[int] = []

    def note(number: int, _: object) -> None:
        signals.append(number)
        signal.signal(number, signal.SIG_DFL)

    def stop_if_asked() -> None:
        if signals:
            reason = signal.Signals(signals.pop()).name
            with suppress(Refused):
                client.post("sessions", id, "control", command="stop", reason=reason)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, note)
    print(f"Session {id}", file=sys.stderr, flush=True)
    return follow(client, id, sys.stderr, stop_if_asked)


@contextmanager
def _drawing(out: IO[str]) -> Iterator[tuple[Callable[[Progress], None], int]]:
    """What draws each state, and how many lines of narration it wants."""
    if not out.isatty():
        changes = trees.Changes()

        def write(progress: Progress) -> None:
            last = [trees.headline(progress)] if progress["finished"] else []
            for line in (*changes.since_last(progress), *last):
                print(line, file=out, flush=True)

        yield write, ALL_LINES
        return

    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(file=out), auto_refresh=False, redirect_stdout=False) as live:

        def redraw(progress: Progress) -> None:
            # The last drawing stays, and has all that was said, such as where worktrees are kept.
            is_last, narration = progress["finished"], progress["narration"]
            if not is_last:
                progress = progress | {"narration": narration[-LIVE_LINES:]}
            rows = trees.tree(progress, live.console.height + (len(narration) if is_last else 0))
            texts = (Text(*row, no_wrap=not is_last, overflow="ellipsis") for row in rows)
            live.update(Group(*texts), refresh=True)

        yield redraw, 200
