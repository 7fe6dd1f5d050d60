"""The time course of adaptation, as tables. The gap is P(pier) for the high stimulus minus that for the low one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neurophone.analyses import Spread, Tables, in_turn, stack
from neurophone.analyses.exposure import Exposure, expose
from neurophone.config.analyses import TimecourseConfig
from neurophone.corpora.cues import Cues
from neurophone.models.slowfast import SlowFast
from neurophone.stats.intervals import ALPHA, mean_interval

STIMULI = ("low", "high")


def control_settings(config: TimecourseConfig) -> dict[str, TimecourseConfig]:
    """The model itself, as `none`, and the controls that are asked for."""
    variants = {
        "none": config,
        "no_fast": replace(config, fast_lr=0.0),
        "equal_rates": replace(config, fast_lr=config.slow_lr),
        "canonical": replace(config, blocks=["canonical"] * len(config.blocks)),
    }
    return {name: variants[name] for name in ("none", *config.controls)}


def timecourse(model: SlowFast, cues: Cues, config: TimecourseConfig, seed: int, spread: Spread = in_turn) -> Tables:
    """`timecourse` for each listener, `timecourse_mean` over them, and `blocks`, the gap at the end of each."""
    variants = control_settings(config)

    def run(control: str) -> Tables:
        tables = tabulate(expose(model, cues, variants[control], seed), variants[control])
        return {name: table.assign(control=control) for name, table in tables.items()}

    return stack(spread(run, list(variants), "Exposing listeners"))


def tabulate(exposure: Exposure, config: TimecourseConfig) -> Tables:
    p_pier, length = exposure.p_pier.astype(float), 2 * config.tokens_per_class
    block = -(-np.arange(p_pier.shape[1]) // length)
    conditions = np.array(["before", *config.blocks])
    trials = pd.DataFrame({"block": block, "condition": conditions[block]})
    trials["trial"] = trials.groupby("block").cumcount() + (block > 0)
    tests = trials.merge(pd.Series(STIMULI, name="stimulus"), how="cross")
    each = pd.Series(exposure.snapshots[0].ids, name="listener").to_frame().merge(tests, how="cross")

    mean, low, high = mean_interval(p_pier.reshape(len(p_pier), -1))
    means = tests.assign(p_pier=mean, ci_low=low, ci_high=high, share_pier=(p_pier > 0.5).mean(0).ravel())

    gaps = exposure.gaps[:, ::length]
    blocks = pd.DataFrame({"block": range(len(conditions)), "condition": conditions, "listeners": len(gaps)})
    blocks["gap"], blocks["ci_low"], blocks["ci_high"] = mean_interval(gaps)
    blocks["change"], blocks["change_low"], blocks["change_high"] = mean_interval(
        changes := np.diff(gaps, prepend=np.nan)
    )
    _, low, high = mean_interval(changes, ALPHA / len(config.blocks))
    blocks["direction"] = np.select([low > 0, high < 0], [1, -1], 0)  # with Bonferroni's correction for the blocks
    return {"timecourse": each.assign(p_pier=p_pier.ravel()), "timecourse_mean": means, "blocks": blocks}
