"""Messages and progress, on standard error: a bar in a terminal, a line now and then in a log file."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.control import Control
from rich.progress_bar import ProgressBar
from rich.segment import ControlType

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


_label: ContextVar[str] = ContextVar("label", default="")
_bars: ContextVar[bool] = ContextVar("bars", default=True)


def write_lines() -> None:
    """For one of several processes that share a terminal, whose bars would overwrite each other."""
    _bars.set(False)


@contextmanager
def labelled(name: str) -> Iterator[None]:
    token = _label.set(f"[{name}] ")
    try:
        yield
    finally:
        _label.reset(token)


def say(message: str) -> None:
    _clear_line()
    console.print(_label.get() + message)


def _clear_line() -> None:
    """A bar may stand on it."""
    console.control(Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2)))


class Progress:
    """Silent for work that ends within a moment."""

    def __init__(self, description: str, total: int, done: int = 0) -> None:
        self.description, self.total, self.done, self.done_at_start = description, total, done, done
        self.started = self.shown = time.monotonic()
        self.bar = console.is_terminal and _bars.get()
        self.interval_s = 0.5 if self.bar else 20.0
        self.detail = ""

    def advance(self) -> None:
        self.done += 1
        now = time.monotonic()
        if now - self.shown < self.interval_s:
            return
        self.shown = now
        left_s = (now - self.started) / (self.done - self.done_at_start) * (self.total - self.done)
        line = f"{self.description} {self.done:,}/{self.total:,}, {timedelta(seconds=round(left_s))} left {self.detail}"
        if self.bar:
            _clear_line()
            console.print(
                ProgressBar(self.total, self.done, width=20), f" {_label.get()}{line}"[: console.width - 21], end=""
            )
        else:
            say(line.rstrip())


def track[T](items: Iterable[T], description: str, total: int = 0) -> Iterator[T]:
    progress = Progress(description, len(items) if isinstance(items, Sized) else total)
    for item in items:
        yield item
        progress.advance()
