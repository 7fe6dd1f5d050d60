"""`neurophone evaluate` on a person's MEG or EEG."""

from pathlib import Path
from typing import Any

import pandas as pd

from neurophone.analyses import Tables, in_turn
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.tokens import FOLDS, can_decode, lags_ms
from neurophone.callbacks.base import Measurement
from neurophone.corpora.neural import read_epochs
from neurophone.errors import DataError
from neurophone.progress import say
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.claim import check_folder, claimed
from neurophone.workflows.hardware import choose_device, tuned


@tuned()
def evaluate_epochs(config: Any) -> RunFolder:
    """Through the analysis that a model's frames go through."""
    check_folder(config)
    epochs, tokens = load_epochs(config)
    source = {"root": config.epochs, "synthetic": False, "epochs": len(epochs.index), "labelled": len(tokens)}
    with claimed(config, "evaluate", f"{config.analysis.capitalize()} of MEG or EEG", {"epochs": source}) as writer:
        tables = analyze_epochs(epochs, tokens, config)
        say(writer.publish(config.analysis, 0, tables, Measurement.named(config.analysis).present).findings[0])
    return writer.folder


def load_epochs(config: Any) -> tuple[Epochs, pd.DataFrame]:
    """Return the epochs of `config.epochs`, and their labelled tokens with a fold each."""
    data, lags, tokens = read_epochs(Path(config.epochs), config.target, lags_ms(config))
    folds = pd.factorize(tokens["unit"], sort=True)[0] % FOLDS
    if not can_decode(tokens := tokens.assign(fold=folds, scored="blocks of epochs, cross-validated")):
        raise DataError(f"{config.epochs}: has only {len(tokens)} labelled epochs, too few to decode.")
    return Epochs.from_array(data, lags, choose_device(config.accelerator)), tokens


def analyze_epochs(epochs: Epochs, tokens: pd.DataFrame, config: Any) -> Tables:
    kind: Any = Measurement.named(config.analysis)
    tables = kind.analyse(epochs, tokens, config, in_turn)
    keys = {"model": "epochs", "layer": "epochs", "target": config.target, "lookahead_ms": 0.0, "seed": 0}
    return kind.completed({name: table.assign(**keys) for name, table in tables.items()})
