"""Sharing an analysis among the ranks of a distributed run, so that none waits idle until it times out."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

import torch
import torch.distributed as dist

from neurophone.analyses import Map, Spread, in_turn
from neurophone.errors import NeurophoneError


class RankFailed(NeurophoneError):
    pass


def together[Result](analysis: Callable[[Spread], Result]) -> Result:
    """Every rank must call this. If the analysis fails on one of them, it raises on all."""
    if not dist.is_initialized():
        return analysis(in_turn)
    try:
        result = analysis(_spread)
    except RankFailed:
        raise
    except Exception as error:
        # This meets the others wherever they next exchange.
        _exchange(RankFailed(f"{type(error).__name__} on rank {dist.get_rank()}: {error}"))
        raise
    _exchange(None)
    return result


def greatest(*values: int) -> list[int]:
    """Each value's maximum over the ranks, without waiting for a GPU."""
    if not dist.is_initialized():
        return list(values)
    dist.all_reduce(shared := torch.tensor(values, dtype=torch.long), dist.ReduceOp.MAX, _hosts(dist.group.WORLD))
    return shared.tolist()


@cache
def _hosts(world: Any) -> Any:
    """The ranks, joined through their CPUs. One share of an analysis may take far longer than a step may."""
    return dist.new_group(backend="gloo", timeout=timedelta(days=1))


def _spread[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], description: str, by: Map = map
) -> list[Result]:
    ranks = dist.get_world_size()
    shares = _exchange(in_turn(work, jobs[dist.get_rank() :: ranks], description, by))
    return [shares[n % ranks][n // ranks] for n in range(len(jobs))]


def _exchange(mine: Any) -> list[Any]:
    shares: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(shares, mine, _hosts(dist.group.WORLD))
    for share in shares:
        if isinstance(share, RankFailed):
            raise share
    return shares
