"""The analyses of `neurophone evaluate` that need no model, and so start without torch."""

from functools import partial
from pathlib import Path
from typing import Any

from neurophone.analyses.contrasts import compare
from neurophone.analyses.responses import compare_responses
from neurophone.corpora.latencies import read_latencies
from neurophone.corpora.responses import read_recordings
from neurophone.errors import ConfigError, DataError, did_you_mean
from neurophone.progress import say
from neurophone.reporting.contrasts import present as present_contrasts
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.responses import present as present_responses
from neurophone.workflows.claim import claimed


def contrasts(config: Any) -> RunFolder:
    latency = read_latencies(Path(config.table))
    if config.experiment and config.experiment not in (known := set(latency["experiment"])):
        raise ConfigError(
            f"experiment must be one of {', '.join(sorted(known))}.{did_you_mean(config.experiment, known)}"
        )
    if not (tables := compare(latency)):
        raise DataError(f"{config.table}: no experiment has latencies of both languages.")
    source = {"root": config.table, "synthetic": bool(latency["synthetic"].any()), "rows": len(latency)}
    source["rows_without_a_latency"] = int(latency["latency_ms"].isna().sum())
    present = partial(present_contrasts, experiment=config.experiment, rectified=config.rectified)
    with claimed(config, "evaluate", "Contrasts of peak latency", {"table": source}) as writer:
        say(writer.publish("contrasts", 0, {"latency": latency} | tables, present).findings[0])
    return writer.folder


def responses(config: Any) -> RunFolder:
    recordings, source = read_recordings(config)
    tables = compare_responses(recordings, config)
    with claimed(config, "evaluate", "Brainstem responses", {"recordings": source}) as writer:
        say(writer.publish("responses", 0, tables, present_responses).findings[0])
    return writer.folder
