"""Choosing a sweep's next trial. The choice depends on the seed and the trials so far, so it needs no other state."""

from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from neurophone.config.distributions import Parameter, read_parameters
from neurophone.config.sweeps import SweepConfig
from neurophone.seeds import derive_rng, derive_seed

RANDOM_FIRST = 6  # trials with a result, before Bayesian search has anything to go on
Trial = dict[str, Any]
"""values, quantiles (of the parameters that have an order), state, objective, reason"""


def next_trial(config: SweepConfig, trials: Sequence[Trial]) -> Trial:
    parameters, number = read_parameters(config.parameters), len(trials)
    quantiles = {name: float(derive_rng(config.seed, "trial", number, name).uniform()) for name in parameters}
    values = {name: parameter.at(quantiles[name]) for name, parameter in parameters.items()}
    if config.method == "grid":
        points = product(*(parameter.grid or () for parameter in parameters.values()))
        values = dict(zip(parameters, next(islice(points, number, None)), strict=True))
    elif config.method == "bayes" and sum(trial["objective"] is not None for trial in trials) >= RANDOM_FIRST:
        quantiles = _most_promising(config, parameters, trials)
        values = {n: p.choices[int(quantiles[n])] if p.choices else p.at(quantiles[n]) for n, p in parameters.items()}
    quantiles = {name: quantile for name, quantile in quantiles.items() if not parameters[name].choices}
    return {"values": values, "quantiles": quantiles, "state": "running", "objective": None, "reason": None}


def _most_promising(config: SweepConfig, parameters: dict[str, Parameter], trials: Sequence[Trial]) -> dict[str, float]:
    """By the tree-structured Parzen estimator: a quantile for each ordered parameter, and an index for each other."""
    space: dict[str, BaseDistribution] = {
        name: CategoricalDistribution(range(len(parameter.choices))) if parameter.choices else FloatDistribution(0, 1)
        for name, parameter in parameters.items()
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=0, seed=derive_seed(config.seed, len(trials)) % 2**32)
    study = optuna.create_study(direction=config.metric.goal, sampler=sampler)
    objectives = [trial["objective"] for trial in trials if trial["objective"] is not None]
    # A trial without a result counts as the worst, which steers the search from failures and from trials under way.
    worst = min(objectives) - 1 if config.metric.goal == "maximize" else max(objectives) + 1
    for trial in trials:
        point = {n: p.choices.index(trial["values"][n]) for n, p in parameters.items() if p.choices}
        value = worst if trial["objective"] is None else trial["objective"]
        known = {"params": point | trial["quantiles"], "distributions": space, "value": value}
        study.add_trial(create_trial(state=TrialState.COMPLETE, **known))
    return study.ask(space).params
