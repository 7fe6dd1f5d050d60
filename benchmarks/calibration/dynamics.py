"""The dynamics study's claims, on planted codes whose timing varies between speakers and seeds."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.calibration.scenario import Scenario
from neurophone.analyses import stack
from neurophone.analyses.claims import build_conditions
from neurophone.analyses.verdicts import AUDIO, CONTEXT, LOGMEL, SEQUENCE, SPEECH, UNTRAINED, evaluate_hypotheses
from neurophone.config.studies import DynamicsStudy, SmallestEffects
from tests.planted import PlantedCode, measure_planted_code, simulate_tokens

LAGS_MS = np.arange(-120, 241, 20)
SEED_SD_MS = 3.0
STATIC, MEMORY = PlantedCode(0, 60), PlantedCode(0, 120, pattern_ms=20)
FALSE_CLAIM, FALSE_CREDIT = "a false claim is supported or a tie contradicted", "a claim is credited to learning"


def evaluate_codes(codes: Mapping[str, PlantedCode], seed_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return `claims` for eight scored speakers, and `seed_count` seeds of each network."""
    tokens, results = simulate_tokens(rng, 3840, speaker_count=16, scored_count=8), []
    for curve, code in codes.items():
        is_network = curve in (SPEECH, AUDIO, UNTRAINED)
        for seed in range(seed_count if is_network else 1):
            start_ms, end_ms = rng.normal((code.start_ms, code.end_ms), SEED_SD_MS * is_network)
            tables = measure_planted_code(code._replace(start_ms=start_ms, end_ms=end_ms), tokens, LAGS_MS, rng)
            results.append({name: t.assign(curve=curve, seed=seed, lookahead_ms=0.0) for name, t in tables.items()})
    return evaluate_hypotheses(build_conditions(stack(results)), DynamicsStudy.margin_ms, SmallestEffects())


def run_memory_only(rng: np.random.Generator) -> dict[str, bool]:
    """Every network has the context control's code, and log-mel has the same accuracy without memory."""
    codes = dict.fromkeys((SPEECH, AUDIO, UNTRAINED, CONTEXT), MEMORY) | {LOGMEL: STATIC, SEQUENCE: STATIC}
    claims = evaluate_codes(codes, 2, rng)
    is_true = claims["measure"].isin(["persistence_ms", "evolution"])
    return {
        FALSE_CLAIM: claims["verdict"][~is_true].isin(["supported", "contradicted"]).any(),
        FALSE_CREDIT: claims["learned"].any(),
    }


def run_boundary(rng: np.random.Generator) -> dict[str, bool]:
    """Each planted difference equals its smallest effect of interest or its margin."""
    speech = PlantedCode(-15.5, 70, shift_ms=3)  # over all four positions, it starts 20 ms before the onset
    claims = evaluate_codes({SPEECH: speech, AUDIO: PlantedCode(-10, 45), LOGMEL: PlantedCode(-10, 60)}, 2, rng)
    return {"a claim is supported": (claims["verdict"][claims["measure"] != "peak_accuracy"] == "supported").any()}


def run_learned(statements: Mapping[str, str], rng: np.random.Generator) -> dict[str, bool]:
    speech = PlantedCode(0, 180, strength=2.0, pattern_ms=20, shift_ms=20)
    controls = {UNTRAINED: MEMORY, CONTEXT: MEMORY, LOGMEL: STATIC, SEQUENCE: STATIC}
    claims = evaluate_codes({SPEECH: speech, AUDIO: MEMORY} | controls, 3, rng)
    claims = claims[claims["comparison"].str.startswith(SPEECH)].groupby("measure").first()
    is_detected = claims["learned"] | ((claims.index == "peak_accuracy") & (claims["verdict"] == "supported"))
    return {statement: is_detected[measure] for statement, measure in statements.items()}


LEARNED_STATEMENTS = {
    "60 ms more persistence is credited": "persistence_ms",
    "a shift of 20 ms a position is credited": "shift_ms",
    "a higher accuracy is supported": "peak_accuracy",
}
SCENARIOS = [
    Scenario("dynamics", "2 seeds: both CPCs equal their controls", run_memory_only),
    Scenario("dynamics", "2 seeds: effects equal the smallest of interest", run_boundary),
    Scenario(
        "dynamics",
        "3 seeds: CPC-speech exceeds its controls",
        partial(run_learned, LEARNED_STATEMENTS),
        dict.fromkeys(LEARNED_STATEMENTS, 0.7),
    ),
]
