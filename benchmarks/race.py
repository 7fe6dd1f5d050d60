"""Timing two ways of doing the same work."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import torch

from neurophone.memory import release_freed_memory
from neurophone.workflows.hardware import float32_products


class Side:
    """One contestant's laps. The first warms up, and is the one whose memory is measured."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.gigabytes: float | None = None

    def start(self) -> None:
        if self.gigabytes is None:
            self.held = _reset_peak()
        self.started = time.perf_counter()

    def stop(self) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        if self.gigabytes is None:
            self.gigabytes = _peak() - self.held
        else:
            self.seconds.append(time.perf_counter() - self.started)

    def lap(self, work: Callable[[], object]) -> None:
        self.start()
        work()
        self.stop()

    def scaled(self, factor: float) -> Side:
        self.seconds = [factor * seconds for seconds in self.seconds]
        return self


def _peak() -> float:
    """In GB, of the GPU if there is one. On a CPU only Linux tells."""
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() / 1e9
    status = Path("/proc/self/status")
    return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1e6 if status.exists() else float("nan")


def _reset_peak() -> float:
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
    elif (references := Path("/proc/self/clear_refs")).exists():
        release_freed_memory()
        references.write_text("5")
    return _peak()


class Row(NamedTuple):
    work: str
    ours: Side
    baseline: Side
    agreement: str

    def cells(self) -> list[str]:
        sides = self.ours, self.baseline
        ratios = [baseline / ours for ours, baseline in zip(*(side.seconds for side in sides), strict=True)]
        times, memory = [f"{median(s.seconds):.3g}" for s in sides], " / ".join(f"{s.gigabytes:.2f}" for s in sides)
        spread = f"{min(ratios):.3g}–{max(ratios):.3g}"
        return [self.work, *times, f"{median(ratios):.3g}x", spread, memory, self.agreement]


def seconds(work: Callable[[], object]) -> float:
    (side := Side()).gigabytes = 0
    side.lap(work)
    return side.seconds[0]


def plainly(baseline: Callable[[], object]) -> Callable[[], object]:
    """With PyTorch's default matrix products, as a user's script has them, and on a GPU with TF32."""
    return _tf32()(float32_products(by_onednn=False)(baseline))


@contextmanager
def _tf32() -> Iterator[None]:
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    try:
        yield
    finally:
        products.fp32_precision = before


def race(ours: Callable[[], object], baseline: Callable[[], object], rounds: int) -> tuple[Side, Side]:
    """They take turns, so that a drift in the machine's speed meets both."""
    sides = Side(), Side()
    for _ in range(1 + rounds):
        sides[0].lap(ours)
        sides[1].lap(plainly(baseline))
    return sides


def agree(what: str, difference: float, within: float) -> str:
    if not difference <= within:
        raise SystemExit(f"The results differ: {what} by {difference:.2g}, more than {within:g}.")
    return f"{what} within {difference:.1g}"
