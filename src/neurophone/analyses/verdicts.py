"""The dynamics paper's claims, each as a test of one measure against a smallest effect of interest."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurophone.analyses.claims import Condition, estimate_measure
from neurophone.config.studies import SmallestEffects
from neurophone.stats.intervals import ALPHA

SPEECH, AUDIO, LOGMEL, SEQUENCE = "CPC-speech", "CPC-audio", "log-mel", "phone sequence"
UNTRAINED, CONTEXT = "untrained CPC", "log-mel with context"
CONTROL_COLUMNS = {UNTRAINED: "beyond_untrained", CONTEXT: "beyond_context", SEQUENCE: "beyond_sequence"}
NOT_MEASURABLE = "no verdict: not measurable"


class Hypothesis(NamedTuple):
    statement: str
    measure: str
    model: str
    reference: str | float
    """Another model, or the value that means no effect."""
    is_equivalence: bool = False


HYPOTHESES = (
    Hypothesis("CPC-speech holds a phone longer than the sound does", "persistence_ms", SPEECH, LOGMEL),
    Hypothesis("CPC-audio holds a phone longer than the sound does", "persistence_ms", AUDIO, LOGMEL),
    Hypothesis("CPC-audio holds it about as long as CPC-speech", "persistence_ms", AUDIO, SPEECH, is_equivalence=True),
    Hypothesis("CPC-speech's window, at half its peak, opens before it hears the phone", "prediction_ms", SPEECH, 0),
    Hypothesis("It opens earlier than the sound's", "prediction_ms", SPEECH, LOGMEL),
    Hypothesis("It opens earlier than CPC-audio's", "prediction_ms", SPEECH, AUDIO),
    Hypothesis("CPC-speech's code evolves more than the sound's", "evolution", SPEECH, LOGMEL),
    Hypothesis("CPC-audio's code evolves more than the sound's", "evolution", AUDIO, LOGMEL),
    Hypothesis("CPC-speech predicts later phones of a word earlier", "shift_ms", SPEECH, 0),
    Hypothesis("It does so more than CPC-audio", "shift_ms", SPEECH, AUDIO),
    Hypothesis("CPC-speech retains a word's first phone more than the later ones, on average", "first_area", SPEECH, 1),
    Hypothesis("It favours the first phone more than CPC-audio does", "first_area", SPEECH, AUDIO),
    Hypothesis("CPC-speech decodes phones more accurately than CPC-audio", "peak_accuracy", SPEECH, AUDIO),
    Hypothesis("CPC-audio decodes phones more accurately than the sound does", "peak_accuracy", AUDIO, LOGMEL),
)
CLAIM_ALPHA = ALPHA / len(HYPOTHESES)
"""Bonferroni's level, at which the intervals of all claims hold together."""


def evaluate_hypotheses(
    conditions: Mapping[str, Condition], margin_ms: float, smallest_effects: SmallestEffects
) -> pd.DataFrame:
    """Return the `claims` table. A model that collapsed is not among `conditions`.

    A supported claim about one CPC is also tested against each control, and is `learned` only if it passes them all.
    """
    rows = []
    for statement, measure, model, reference, is_equivalence in HYPOTHESES:
        threshold = margin_ms if is_equivalence else getattr(smallest_effects, measure)
        if measure == "prediction_ms" and reference == 0 and model in conditions:
            # Interpolation puts a step at the onset half a lag step before it.
            threshold += conditions[model].lag_step_ms / 2
        row = {
            "claim": f"{statement}, within {margin_ms:g} ms" if is_equivalence else statement,
            "measure": measure,
            "comparison": f"{model} − {reference}" if isinstance(reference, str) else f"{model}, against {reference}",
            "smallest_effect": threshold,
        }
        if missing := [name for name in (model, reference) if isinstance(name, str) and name not in conditions]:
            rows.append(row | {"verdict": f"no verdict: {missing[0]} did not learn"})
            continue
        second, null_value = (conditions[reference], 0.0) if isinstance(reference, str) else (None, reference)
        value, low, high = map(float, estimate_measure(measure, conditions[model], second, CLAIM_ALPHA))
        classify = _classify_equivalence if is_equivalence else _classify_effect
        verdict = NOT_MEASURABLE if np.isnan(low + high) else classify(low - null_value, high - null_value, threshold)
        row |= {"value": value, "ci_low": low, "ci_high": high, "verdict": verdict}
        if verdict == "supported" and reference not in (SPEECH, AUDIO):
            row |= _compare_with_controls(measure, conditions[model], conditions, threshold)
        rows.append(row)
    columns = ["claim", "measure", "comparison", "value", "ci_low", "ci_high", "smallest_effect", "verdict"]
    table = pd.DataFrame(rows, columns=[*columns, *CONTROL_COLUMNS.values()])
    table = table.astype(dict.fromkeys(CONTROL_COLUMNS.values(), "str"))
    return table.assign(learned=(table[list(CONTROL_COLUMNS.values())] == "supported").all(axis=1))


def _compare_with_controls(
    measure: str, model: Condition, conditions: Mapping[str, Condition], threshold: float
) -> dict[str, str]:
    verdicts = dict.fromkeys(CONTROL_COLUMNS.values(), NOT_MEASURABLE)
    for name in CONTROL_COLUMNS.keys() & conditions.keys():
        # The oracle is the ceiling of accuracy. Only features that contain the labels can reach it.
        is_ceiling = name == SEQUENCE and measure == "peak_accuracy"
        first, second = (conditions[name], model) if is_ceiling else (model, conditions[name])
        _, low, high = map(float, estimate_measure(measure, first, second, CLAIM_ALPHA))
        if not np.isnan(low + high):
            verdicts[CONTROL_COLUMNS[name]] = _classify_effect(low, high, threshold)
    return verdicts


def _classify_effect(low: float, high: float, smallest_effect: float) -> str:
    if low > smallest_effect:
        return "supported"
    if high < 0 and low < -smallest_effect:
        return "contradicted"
    return "negligible" if low >= -smallest_effect and high < smallest_effect else "inconclusive"


def _classify_equivalence(low: float, high: float, margin: float) -> str:
    if -margin < low and high < margin:
        return "supported"
    return "contradicted" if low > margin or high < -margin else "inconclusive"
