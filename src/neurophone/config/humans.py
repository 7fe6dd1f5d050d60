"""Analyses that take people's data."""

from dataclasses import dataclass
from typing import Literal

from neurophone.config.checks import Checked, require, require_one_layer, require_windows
from neurophone.config.option import option
from neurophone.config.stimulus import StimulusConfig


@dataclass
class RecordingsConfig(Checked):
    recordings: str | None = option(None, "Brainstem responses: a file, or a folder of files of one kind.", path=True)
    onset_ms: float | None = option(None, "When the stimulus begins in them. Null is 0, in a file that has times.")
    rate_hz: float | None = option(None, "Their sampling rate, if the files do not say.", above=0, added=True)
    pick: list[str] = option(
        [], "The channel, condition or MATLAB variables to use, where a file has several.", added=True
    )

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(self.recordings, f"Give {prefix}recordings=PATH.")


@dataclass
class SimilarityConfig(RecordingsConfig):
    layer: str | None = option(None, "The listener's layer; null is its first.")
    stimulus: StimulusConfig = option(StimulusConfig(), "What the people heard.")
    peak_window_ms: list[float] = option([0.0, 15.0], "Where, after onset, the recordings' first peak lies.")
    windows_ms: list[list[float]] = option([[0.0, 130.0], [80.0, 100.0]], "Stretches to compare, from that peak.")
    scale: float | None = option(None, "Multiply the layer by this before warping; null z-scores both.", above=0)
    max_warp_ms: float | None = option(
        1.0, "How far warping may shift time; null is without limit.", above=0, former_default=None
    )

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require_one_layer(f"{prefix}layer", self.layer)
        require_windows(f"{prefix}peak_window_ms", [self.peak_window_ms])
        require_windows(f"{prefix}windows_ms", self.windows_ms)


@dataclass
class ResponsesConfig(RecordingsConfig):
    peak_window_ms: list[float] | None = option(
        None, "Where the onset peak lies; null is 2 ms around both groups' joint peak in the first 20 ms."
    )
    polarity: Literal["positive", "negative"] = option("positive", "Whether that peak points up or down.")
    window_ms: list[float] | None = option(None, "The stretch that the GAMM fits; null is all of it.")
    knots: int = option(
        20, "Basis size of the smooths of time. Without rho, it doubles until they fit.", at_least=4, at_most=400
    )
    subject_knots: int = option(10, "Basis size of each subject's smooth.", at_least=3, at_most=40)
    rho: float | None = option(None, "The errors' autocorrelation; null estimates it.", above=-1, at_most=0.9999)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        for key, window in (("peak_window_ms", self.peak_window_ms), ("window_ms", self.window_ms)):
            if window is not None:
                require_windows(prefix + key, [window])
