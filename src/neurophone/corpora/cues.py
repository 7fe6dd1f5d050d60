"""Tokens of "beer" (0) and "pier" (1) as a primary and a secondary cue, each on a scale from about 0 to 1."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from neurophone.config.data import CuesConfig
from neurophone.config.loading import existing
from neurophone.corpora.cache import digest
from neurophone.corpora.tables import read_table
from neurophone.errors import DataError

LOW, MIDDLE, HIGH = 0.2, 0.5, 0.8
VARIANCES = (0.006, 0.016)
TEST_SD = 1.5  # measured F0 is scaled so that LOW and HIGH lie this far from a talker's centre
OUTLIER_SD = 4.0
MIN_TOKENS_PER_TALKER = 5

COLUMNS = {
    "talker": ("speaker", "subject", "participant"),
    "category": ("phone", "stop", "label"),
    "vot": ("vot_ms",),
    "f0": ("f0_hz",),
}
CATEGORIES = {"b": 0, "beer": 0, "voiced": 0, "p": 1, "pier": 1, "voiceless": 1}


class Cues:
    """The poster's simulated cues."""

    boundary_is_known = True
    """Whether the categories meet at MIDDLE by construction. If not, each listener is tested at its own boundary."""

    def __init__(self, config: CuesConfig) -> None:
        self.config = config

    @property
    def inputs(self) -> int:
        return 2 * self.config.copies

    def draw(self, labels: np.ndarray, reversed_: bool, rng: np.random.Generator) -> np.ndarray:
        """[tokens, 2]. The reversed accent mirrors the secondary cue."""
        cues = self._draw_canonical(labels, rng)
        if reversed_:
            cues[:, 1] = 2 * MIDDLE - cues[:, 1]
        return cues

    def _draw_canonical(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.where(labels, HIGH, LOW)[:, None] + rng.standard_normal((len(labels), 2)) * np.sqrt(VARIANCES)

    def population(self, label: int, at_least: int, rng: np.random.Generator) -> np.ndarray:
        """[tokens, 2], canonical, and spread so evenly that a draw from them is as good as one from the category."""
        category = qmc.MultivariateNormalQMC([(LOW, HIGH)[label]] * 2, np.diag(VARIANCES), rng=rng)
        return category.random(1 << (at_least - 1).bit_length())  # Sobol points are even in powers of two

    def encode(self, cues: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """[…, 2] to the network's input, […, inputs]. Without a generator there is no noise."""
        inputs = self._inputs(cues).astype(np.float32)
        if rng is not None:
            inputs += self.config.copy_variance**0.5 * rng.standard_normal(inputs.shape, np.float32)
        return inputs

    def _inputs(self, cues: np.ndarray) -> np.ndarray:
        return cues.repeat(self.config.copies, axis=-1)

    def describe(self) -> dict[str, object]:
        return {"kind": "cues", "root": None, "synthetic": True, "fingerprint": "simulated"}


class MeasuredCues(Cues):
    """From a table. VOT is scaled to put the categories at LOW and HIGH, and F0 is normalised by talker."""

    boundary_is_known = False

    def __init__(self, config: CuesConfig, path: Path) -> None:
        super().__init__(config)
        self.path, table = path, read_table(path, COLUMNS)
        tokens = pd.DataFrame({"talker": table.text("talker"), "pier": table.choice("category", CATEGORIES)})
        tokens["vot"], tokens["f0"] = table.numbers("vot"), table.numbers("f0")
        table.refuse("f0", tokens["f0"] < 0, "a frequency in Hz")
        self.left_out: dict[str, int] = {}

        def keep(chosen: pd.Series, otherwise: str) -> pd.DataFrame:
            self.left_out[otherwise] = int((~chosen).sum())
            return tokens[chosen]

        tokens = keep(tokens["vot"].notna() & (tokens["f0"] > 0), "VOT or F0 is missing")  # trackers write 0 for none
        enough = tokens.groupby("talker")["f0"].transform("size") >= MIN_TOKENS_PER_TALKER
        tokens = keep(enough, f"the talker has fewer than {MIN_TOKENS_PER_TALKER} tokens")
        # Medians, since pitch trackers jump octaves. 1.4826 makes a median deviation a standard one.
        octaves = np.log2(tokens["f0"])
        octaves -= octaves.groupby(tokens["talker"]).transform("median")
        tokens["z"] = octaves / (1.4826 * octaves.abs().groupby(tokens["talker"]).transform("median"))
        tokens = keep(tokens["z"].abs() <= OUTLIER_SD, f"F0 is over {OUTLIER_SD:g} SD from the talker's median")

        vot = tokens.groupby("pier")["vot"].mean()
        if len(vot) < 2 or vot[0] >= vot[1]:
            raise DataError(f"{path}: needs usable tokens of both b and p, with the longer VOT in p. {self._losses()}")
        tokens["primary"] = LOW + (HIGH - LOW) * (tokens["vot"] - vot[0]) / (vot[1] - vot[0])
        tokens["secondary"] = MIDDLE + (HIGH - MIDDLE) * tokens["z"] / TEST_SD
        self.talkers = tokens["talker"].nunique()
        # Sorted, so that the order of the rows does not matter.
        tokens = tokens[["pier", "primary", "secondary"]].round(9).sort_values(["pier", "primary", "secondary"])
        self.tokens = [tokens.loc[tokens["pier"] == label, ["primary", "secondary"]].to_numpy() for label in (0, 1)]

    def _losses(self) -> str:
        return " ".join(f"{count:,} were left out as {why}." for why, count in self.left_out.items() if count)

    def _draw_canonical(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        cues = np.empty((len(labels), 2))
        for label, tokens in enumerate(self.tokens):
            cues[labels == label] = tokens[rng.integers(len(tokens), size=(labels == label).sum())]
        return cues

    def population(self, label: int, at_least: int, rng: np.random.Generator) -> np.ndarray:
        return self.tokens[label].repeat(-(-at_least // len(self.tokens[label])), axis=0)

    def describe(self) -> dict[str, object]:
        beer, pier = self.tokens
        d_prime = (pier.mean(0) - beer.mean(0)) / np.sqrt((pier.var(0) + beer.var(0)) / 2 + 1e-12)
        return {
            "kind": "cues",
            "root": str(self.path),
            "synthetic": False,
            "fingerprint": digest([beer.tobytes(), pier.tobytes()]),
            "talkers": self.talkers,
            "tokens": {"b": len(beer), "p": len(pier)},
            "d_prime": {"VOT": round(float(d_prime[0]), 2), "F0": round(float(d_prime[1]), 2)},
            "left_out": {why: count for why, count in self.left_out.items() if count},
        }


def open_cues(config: CuesConfig) -> Cues:
    return MeasuredCues(config, existing("data.root", config.root)) if config.root else Cues(config)
