"""Processes that each have their share of the machine: a GPU, or some of its cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

import torch
from threadpoolctl import threadpool_limits

from neurophone import progress
from neurophone.memory import import_quickly
from neurophone.workflows.hardware import choose_device


class Workers:
    def __init__(self, accelerator: str, parallel: int | None, tasks: int) -> None:
        self.gpus = torch.cuda.device_count() if choose_device(accelerator).type == "cuda" else 0
        self.count = min(parallel or self.gpus or torch.get_num_threads(), tasks)

    def announce(self, done: int, total: int, what: str) -> None:
        pace = f"; running {self.count} at a time." if self.count else "."
        progress.say(f"{done} of {total} {what} are done{pace}")

    def run[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[tuple[Task, Result | None]]:
        """Each task with its result, or with None if its process died. A task is drawn only when a worker is free."""
        pools, waiting = [self._start(slot, work) for slot in range(self.count)], iter(tasks)
        busy: dict[Future, tuple[int, Task]] = {}
        try:
            while True:
                free = [slot for slot in range(self.count) if all(slot != taken for taken, _ in busy.values())]
                for slot, task in zip(free, waiting, strict=False):
                    busy[pools[slot].submit(work, task)] = slot, task
                if not busy:
                    return
                for done in wait(busy, return_when=FIRST_COMPLETED).done:
                    slot, task = busy.pop(done)
                    if died := isinstance(done.exception(), BrokenProcessPool):
                        pools[slot] = self._start(slot, work)
                    yield task, None if died else done.result()
        finally:
            for worker in multiprocessing.active_children() if busy else ():
                worker.terminate()  # a run saves itself on that
            for pool in pools:
                pool.shutdown()

    def _start(self, slot: int, work: Callable) -> ProcessPoolExecutor:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(self.gpus)))).split(",")
        share = visible[slot % self.gpus] if self.gpus else None, max(torch.get_num_threads() // self.count, 1)
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _settle, (*share, work.__module__))


def _settle(gpu: str | None, threads: int, module: str) -> None:
    """Take this share of the machine, and end with the parent even if that is killed."""
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    import_quickly(module)
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    progress.write_lines()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes Ctrl-C on

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
