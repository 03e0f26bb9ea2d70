"""Messages, tables, progress bars and Ctrl-C. Names from users are always printed as plain text."""

import re
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sitewatch.core.progress import Progress, Report


def plain(text: object) -> str:
    """Without the control characters that could steer a terminal, or the bytes that it could not print."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text))


def say(text: str) -> None:
    print(plain(text), flush=True)


def complain(text: str) -> None:
    print(f"error: {plain(' '.join(text.splitlines()))}", file=sys.stderr, flush=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Fractions get one decimal, and None is a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(Text(plain(name)), overflow="fold") for name in columns), box=box.SIMPLE_HEAD)
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else "-" if cell is None else cell for cell in row)
        grid.add_row(*(Text(plain(cell)) for cell in cells))
    Console(width=None if sys.stdout.isatty() else 160).print(grid)


@contextmanager
def progress_bars() -> Iterator[Report]:
    from rich import progress
    from rich.console import Console

    name = progress.TextColumn("{task.description}", markup=False)
    columns = name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    console = Console(stderr=True)
    bars = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=sys.stdout.isatty()
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(news: Progress) -> None:
        if news.note:
            say(news.note)
        if news.task and news.task not in tasks:
            tasks[news.task] = bars.add_task(plain(news.task), total=news.total)
        if news.task:
            unfinished = news.total is None or news.done < 0.999 * news.total
            bars.update(tasks[news.task], completed=news.done, total=news.total, visible=unfinished)

    with bars:
        yield report


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the files be finished. A second ends the program at once."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
