"""Small decoders are fitted side by side, since their products are too short to share among cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from neurophone.analyses import Map

SMALL_BYTES = 32e6  # of one decoder's training frames; larger ones gain nothing, and would multiply the memory
MAX_THREADS = 4  # more would queue for the interpreter


def decoder_map(frames: Tensor, tokens: int) -> Map:
    """For decoders that each train on this many of the frames."""
    small = frames.is_cpu and tokens * frames[0].nbytes <= SMALL_BYTES
    return _in_threads if small and torch.get_num_threads() > 1 else map


def _in_threads[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    cores = torch.get_num_threads()
    threads = min(cores, MAX_THREADS)
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(cores // threads,)) as pool:
            yield from pool.map(work, jobs)  # which cancels the rest if one fails
    finally:
        torch.set_num_threads(cores)  # or every later thread would start with the workers' number
