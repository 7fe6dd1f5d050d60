"""All randomness derives from the run's seed and a name for its use, so no draw depends on an earlier one."""

from hashlib import blake2b

import numpy as np


def derive_seed(seed: int, *use: str | int) -> int:
    digest = blake2b("/".join(map(str, (seed, *use))).encode(), digest_size=7).digest()
    return int.from_bytes(digest)


def derive_rng(seed: int, *use: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *use))
