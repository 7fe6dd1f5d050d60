"""Peak latency in the three experiments: a listener on the stimulus, and both networks on recovered outputs."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from neurophone.acoustics.klatt import stimulus, synthesize_tokens
from neurophone.acoustics.mark_files import holds_sound, read_marks, write_marks
from neurophone.acoustics.marks import Mark, mark_syllable, voicing_onset_s
from neurophone.analyses import Spread, Tables, stack
from neurophone.analyses.evoked import compute_evoked_response, compute_evoked_responses
from neurophone.analyses.latency import (
    compute_receptive_field_ms,
    experiment_tables,
    match_polarity,
    require_fine_axis,
)
from neurophone.analyses.recovery import assign_targets, distances, judge_outputs, pad_tokens, recover
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import LatencyConfig
from neurophone.errors import ConfigError, DataError
from neurophone.models.layers import Speaker
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.latency import present
from neurophone.seeds import derive_rng


def fine_layer(subject: Subject, name: str | None) -> str:
    """The layer of this name, or the first, if it is fast enough to time a peak."""
    layer = subject.layers(name or "all")[0]
    require_fine_axis(subject.model.axes[layer])
    return layer


def require_periods(marks: list[Mark]) -> list[Mark]:
    if not marks:
        raise ConfigError("The stimulus has no four periods in a row, so there are no peaks to time.")
    return marks


class PeakLatency(Measurement):
    name, present = "latency", staticmethod(present)

    def __init__(self, config: LatencyConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        self.layer, self.stimulus = fine_layer(subject, config.layer), stimulus(config.stimulus)
        self.tokens = synthesize_tokens(config.stimulus)
        self.recovers = config.recovery is not None and isinstance(subject.model, Speaker)
        if self.recovers and config.recovery:
            samples = subject.model.speak(torch.zeros(1, subject.model.latent_size))[0].shape[1]
            self.padded_tokens = pad_tokens(self.tokens, samples, config.recovery)
        self.marked: dict[str, tuple[np.ndarray, list[Mark]]] = {}
        self.stimulus_marks = require_periods(self._marks("stimulus", self.stimulus))

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        layer = compute_evoked_response(model, self.layer, torch.from_numpy(self.tokens).to(device))
        results = [experiment_tables("critic_stimulus", self.stimulus[None], self.layer, layer, [self.stimulus_marks])]
        if self.recovers:
            results += self._on_outputs(model, device, spread)
        keys = {"language": self.subject.language, "replication": self.subject.seed}
        tables = {name: table.assign(**keys) for name, table in stack(results).items()}
        tables["latency"]["receptive_field_ms"] = compute_receptive_field_ms(model.axes[self.layer])
        tables["latency"]["stimulus_vot_ms"] = self._get_vot_ms()
        return tables

    def _get_vot_ms(self) -> float:
        """For a WAV stimulus, it is measured from the start of the burst's mark."""
        if self.config.stimulus.wav is None:
            return self.config.stimulus.vot_ms
        first_mark = self.stimulus_marks[0]
        return np.nan if first_mark.period else 1000 * (voicing_onset_s(self.stimulus_marks) - first_mark.start_s)

    def _on_outputs(self, model: Any, device: torch.device, spread: Spread) -> list[Tables]:
        config = self.config.recovery

        def build_targets(start_count: int) -> torch.Tensor:
            return torch.from_numpy(assign_targets(self.padded_tokens, start_count)).to(device)

        if self.config.marks:
            if not (path := Path(self.config.marks, "latents.npy")).is_file():
                raise DataError(f"{path}: is missing. The marks need the latents that were written with them.")
            self.latents = np.load(path, allow_pickle=False)
            if self.latents.shape[1:] != (model.latent_size,):
                raise DataError(f"{path}: belongs to another model.")
        else:
            rngs = [derive_rng(self.subject.seed, "recovery", start) for start in range(config.starts)]
            targets = build_targets(config.starts)
            (self.latents,) = spread(lambda _: recover(model, targets, config, rngs).cpu().numpy(), [0], "Recovering")
        spoken, layers = model.speak(torch.from_numpy(self.latents).to(device))
        waveforms, last = spoken.cpu().numpy(), list(layers)[-1]
        marks = [self._marks(f"output{n:02d}", waveform) for n, waveform in enumerate(waveforms, 1)]
        outputs = judge_outputs(waveforms, marks, self.stimulus_marks, config)
        outputs["loss"] = distances(spoken, build_targets(len(spoken)), config).cpu().numpy()
        kept = outputs["verdict"] == "kept"
        if not kept.any():
            return [{"outputs": outputs}]
        marks, shown = (
            [own if keep else [] for own, keep in zip(marks, kept, strict=True)],
            outputs["loss"][kept].idxmin(),
        )
        evoked = compute_evoked_responses(model, self.layer, spoken)
        waveforms = match_polarity(waveforms, self.stimulus)
        return [
            experiment_tables("generator", waveforms, last, layers[last], marks, shown),
            experiment_tables("critic_outputs", waveforms, self.layer, evoked, marks, shown),
            {"outputs": outputs},
        ]

    def _marks(self, name: str, waveform: np.ndarray) -> list[Mark]:
        marks = read_marks(Path(self.config.marks, name), waveform) if self.config.marks else mark_syllable(waveform)
        self.marked[name] = waveform, marks
        return marks

    def save_files(self, folder: RunFolder, step: int) -> None:
        if (target := folder.marks(step)).exists():  # the user may have corrected them, so they are never overwritten
            if all(holds_sound(target / name, waveform) for name, (waveform, _) in self.marked.items()):
                return
            target.rename(target.with_name(f"{target.name}-replaced-{time.time_ns()}"))
        (partial := target.with_name(".partial")).mkdir(parents=True, exist_ok=True)
        for name, (waveform, marks) in self.marked.items():
            write_marks(partial / name, waveform, marks)
        if self.recovers:
            np.save(partial / "latents.npy", self.latents)
        partial.rename(target)
