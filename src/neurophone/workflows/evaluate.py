"""`neurophone evaluate`"""

from typing import Any

from neurophone.config.runs import EvaluateConfig
from neurophone.memory import import_quickly
from neurophone.reporting.folder import RunFolder


def evaluate(config: Any) -> RunFolder:
    """Imports only what its kind of input needs, so that an analysis of a table starts without torch."""
    if not isinstance(config, EvaluateConfig):
        return getattr(import_quickly("neurophone.workflows.tables"), config.analysis)(config)
    if config.epochs:
        return import_quickly("neurophone.workflows.neural").evaluate_epochs(config)
    return import_quickly("neurophone.workflows.measure").evaluate_model(config)
