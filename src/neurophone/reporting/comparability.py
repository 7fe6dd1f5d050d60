"""Which runs' results may be ranked together: those that were measured on the same data, in the same way."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from neurophone.reporting.runs import Run

SPLIT_KEYS = ("data.validation_speakers", "data.test_speakers", "data.split_by", "data.split_seed")
TASK_KEYS = {
    "prediction": (*SPLIT_KEYS, "model.negatives", "model.steps_ahead", "data.window_samples"),
    "diversity": SPLIT_KEYS,
}
"""By analysis: training keys that determine its test set or the task's difficulty."""
ANALYSIS_KEYS = {
    "decoding": ("target", "hold_out"),
    "generalization": ("target", "hold_out", "positions", "contours"),
    "prediction": ("windows",),
    "diversity": ("examples",),
    "poster": ("exposure.blocks", "exposure.tokens_per_class", "exposure.high_stimulus"),
    "timecourse": ("blocks", "tokens_per_class", "high_stimulus"),
    "similarity": ("windows_ms", "max_warp_ms", "onset_ms", "stimulus.wav"),
}
"""The same, of the analysis's own keys."""
COUNT_TABLES = {"decoding": "decoding_speakers", "generalization": "generalization_counts"}
REDEFINED_ANALYSES = ("decoding", "generalization", "latency", "similarity", "timecourse")
"""Those whose metrics depend on `ANALYSIS_VERSION`."""


def tabulate_test_sets(runs: Sequence[Run], metric: str) -> pd.DataFrame:
    """Return, by run name, the properties that must be equal for two values of `metric` to be comparable."""
    analysis = metric.partition("/")[0]
    properties = {run.name: _describe_test_set(run, analysis) for run in runs if metric in run.summary["headline"]}
    return pd.DataFrame.from_dict(properties, orient="index").map(str)


def _describe_test_set(run: Run, analysis: str) -> dict[str, Any]:
    sources = run.summary.get("data", {})
    # A corpus that is listed beside the training data is the one that was scored.
    scored = [source for name, source in sources.items() if name != "training data"] or sources.values()
    identities = sorted(str(source.get("fingerprint") or source["root"]) for source in scored)
    properties: dict[str, Any] = {"participant" if "epochs" in sources else "data": identities}
    task_settings = run.summary.get("model_settings", run.settings)
    properties |= {key: task_settings.get(key) for key in TASK_KEYS.get(analysis, ())}
    if analysis in TASK_KEYS and run.summary["job_type"] == "evaluate" and "model_settings" not in run.summary:
        properties["model, whose task is not recorded"] = run.settings.get("model")
    prefix = f"callbacks.{analysis}." if run.summary["job_type"] == "train" else ""
    properties |= {key: run.settings.get(prefix + key) for key in ANALYSIS_KEYS.get(analysis, ())}
    if analysis in COUNT_TABLES and (counts := run.folder.read_table(COUNT_TABLES[analysis])) is not None:
        properties["scored tokens"] = sorted(set(counts[["speaker", "tokens"]].itertuples(index=False, name=None)))
    if analysis in REDEFINED_ANALYSES:
        properties["analysis version"] = run.summary["sections"].get(analysis, {}).get("analysis_version")
    return properties
