"""Error rates of the brainstem study's two tests, on simulated latencies."""

from collections.abc import Iterator

import numpy as np
import torch

from neurophone.stats.contrasts import period_contrasts
from neurophone.stats.permutation import max_t
from tests.simulated import latencies

EFFECTS = {"no effect": (0.0, ()), "0.9 ms in one period": (0.9, (4,)), "0.9 ms in four periods": (0.9, (2, 4, 5, 7))}


def power(device: torch.device, rounds: int) -> Iterator[str]:
    for networks in (2, 4, 5, 6, 8):
        shares = {}
        for name, (effect_ms, periods) in EFFECTS.items():
            rng, ours, paper = np.random.default_rng([networks, len(periods)]), [], []
            for simulation in range(300 if effect_ms else 1000):
                table = latencies(rng, networks, effect_ms, periods)
                means = table["latency_ms"].to_numpy().reshape(2 * networks, 13, -1).mean(2)
                p = max_t(means, np.arange(2 * networks) < networks, np.arange(13) > 0)["p"]
                ours.append((p[list(periods)] if periods else p).min() <= 0.05)
                if not effect_ms and simulation < 200:
                    paper.append(period_contrasts(table, "English", "Spanish")["p_fdr"][:13].min() <= 0.05)
            shares |= {name: np.mean(ours)} | ({"the paper's test, no effect": np.mean(paper)} if paper else {})
        yield f"{networks} networks a language: " + "; ".join(f"{name} {share:.1%}" for name, share in shares.items())
