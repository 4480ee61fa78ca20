"""How far a long command has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hookline_cli.terminal.output import cell


@contextmanager
def showing_progress(total: int | None) -> Iterator[Callable[[int, str], None]]:
    """A bar on a terminal, which leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda done, what: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), progress.BarColumn(20), progress.MofNCompleteColumn()
    what = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), what,
        console=Console(stderr=True), transient=True, redirect_stdout=False,
    ) as bar:  # fmt: skip
        task = bar.add_task("", total=total)
        yield lambda done, what: bar.update(task, completed=done, description=cell(what, 60))
