"""Latencies and responses with effects that are known."""

import numpy as np
import pandas as pd

NETWORK_SD_MS, OUTPUT_SD_MS = 0.3, 0.5


def latencies(rng, networks=5, effect_ms=0.0, at=(4,), outputs=20):
    """English's latency is larger, so its layer earlier, by `effect_ms` in the periods `at`.

    Each network has an offset of its own in each period, as well as the noise in its outputs.
    """
    shape = (2, networks, 13, outputs)
    values = rng.normal(0, NETWORK_SD_MS, (*shape[:3], 1)) + rng.normal(0, OUTPUT_SD_MS, shape)
    values[0, :, list(at)] += effect_ms
    levels = [["English", "Spanish"], range(1, networks + 1), range(13), range(outputs)]
    index = pd.MultiIndex.from_product(levels, names=["language", "replication", "period", "output"])
    return pd.DataFrame(
        {"latency_ms": values.ravel(), "experiment": "generator", "rectified": True}, index
    ).reset_index()


def responses(rng, english_ms, spanish_ms, subjects=8):
    time_ms, tables = np.arange(0, 20, 0.25), []
    for language, peak_ms in (("English", english_ms), ("Spanish", spanish_ms)):
        for subject in range(subjects):
            curve = 0.4 * np.exp(-((time_ms - peak_ms - rng.normal(0, 0.15)) ** 2) / 2) + rng.normal(0, 0.005, 80)
            keys = {"language": language, "subject": subject, "time_ms": time_ms}
            tables.append(pd.DataFrame(keys | {"amplitude_uv": curve}))
    return pd.concat(tables)
