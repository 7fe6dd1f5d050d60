"""Temporal generalization by position in the word, and transfer across positions and contexts."""

from typing import Any

import numpy as np
import pandas as pd

from neurophone.analyses import Spread, Tables
from neurophone.analyses.claims import tabulate_contours
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.generalization import generalize_positions, measure_contours, transfer
from neurophone.analyses.paper_contours import measure_paper_contours
from neurophone.analyses.positions import by_context, by_position
from neurophone.callbacks.base import Subject
from neurophone.callbacks.decoding import PhoneDecoding
from neurophone.config.analyses import GeneralizationConfig
from neurophone.reporting.generalization import present

TRANSFER_LAGS_MS = (-100, 200, 50)  # first, last and step: transfer means little where nothing is decodable


class TemporalGeneralization(PhoneDecoding):
    name, present = "generalization", staticmethod(present)

    def __init__(self, config: GeneralizationConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        by_position(self.tokens, config.positions, config.equal_tokens)  # raises now if there are too few

    @staticmethod
    def analyse(epochs: Epochs, tokens: pd.DataFrame, config: Any, spread: Spread) -> Tables:
        positions = by_position(tokens, config.positions, config.equal_tokens)
        tables = generalize_positions(epochs, positions, config.c, spread)
        tables = {name: table.assign(contours=config.contours) for name, table in tables.items()}
        if config.contours == "half_peak":
            tables["contour_replicates"], matrices = measure_contours(epochs, tokens, config.positions)
            tables["generalization"]["discriminability"] = np.ravel([matrices[position] for position in positions])
        first, last, step = TRANSFER_LAGS_MS
        lags = sorted({int(abs(epochs.lags_ms - lag).argmin()) for lag in range(first, last + 1, step)})
        groupings = {"position": positions, "context": by_context(tokens, config.equal_tokens)}
        asked = [name for name in dict.fromkeys(config.across) if len(groupings[name]) > 1]
        across = [transfer(epochs, groupings[name], lags, config.c, spread).assign(across=name) for name in asked]
        return tables | ({"transfer": pd.concat(across, ignore_index=True)} if across else {})

    @staticmethod
    def completed(tables: Tables) -> Tables:
        if "contour_replicates" not in tables:
            tables = tables | {"contour_replicates": measure_paper_contours(tables["generalization_counts"])}
        return tables | {"contours": tabulate_contours(tables["contour_replicates"])}
