"""Latent recovery: making a speaker say the stimulus, by gradient descent on its input (Keyes et al. 2020)."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.marks import Mark, f0_hz, voicing_onset_s
from neurophone.config.analyses import RecoveryConfig
from neurophone.errors import ConfigError
from neurophone.models.layers import Speaker
from neurophone.progress import track


def pad_tokens(tokens: np.ndarray, samples: int, config: RecoveryConfig) -> np.ndarray:
    """Pad `tokens`, [tokens, samples], to the length of the generator's outputs."""
    if (room := samples - config.left_padding - tokens.shape[1]) < 0:
        raise ConfigError(
            f"The stimulus and recovery.left_padding take {samples - room:,} samples, but the model makes {samples:,}."
        )
    if not 0 < max(config.windows, default=0) <= samples:
        raise ConfigError(f"recovery.windows needs lengths of up to the model's {samples:,} samples.")
    return np.pad(tokens, ((0, 0), (config.left_padding, room)))


def assign_targets(tokens: np.ndarray, start_count: int) -> np.ndarray:
    """Return one target for each start: every token in turn, in both polarities."""
    indices = np.arange(start_count)
    return tokens[indices // 2 % len(tokens)] * np.where(indices % 2, -1, 1).astype(tokens.dtype)[:, None]


def spectrogram(waveforms: Tensor, window: int = 256) -> Tensor:
    """Complex, [sounds, frames, bins], with windows that overlap by half."""
    return torch.fft.rfft(
        waveforms.unfold(-1, window, window // 2) * torch.hann_window(window, device=waveforms.device)
    )


def distances(waveforms: Tensor, target: Tensor, config: RecoveryConfig) -> Tensor:
    """Each waveform's mean absolute distance from its target's spectrogram, averaged over the window lengths."""
    total = waveforms.new_zeros(len(waveforms))
    for window in config.windows:
        if config.loss == "phase":
            apart = _modulus(spectrogram(waveforms - target, window))
        else:
            apart = (_modulus(spectrogram(waveforms, window)) - spectrogram(target, window).abs()).abs()
        total = total + apart.mean((1, 2)) * (256 / window) ** 0.5  # so that each length weighs about the same
    return total / len(config.windows)


def _modulus(spectra: Tensor) -> Tensor:
    return (spectra.real.square() + spectra.imag.square() + 1e-12).sqrt()  # several times as fast as abs()


@torch.enable_grad()
def recover(speaker: Speaker, target: Tensor, config: RecoveryConfig, rngs: list[np.random.Generator]) -> Tensor:
    """The best latent that each start met. A start has its own generator, so it runs as it would alone.

    The speaker's weights should be frozen: their gradients would cost a third of the time.
    """
    size = speaker.latent_size

    def uniform(steps: int) -> Tensor:
        draws = np.stack([rng.uniform(-1, 1, (steps, size)) for rng in rngs], axis=1)
        return torch.from_numpy(draws).to(target)

    latents = uniform(1)[0].requires_grad_()
    best, least = latents.detach().clone(), target.new_full((len(rngs),), torch.inf)
    optimizer = torch.optim.Adam([latents], config.lr, (0.9, 0.99), fused=True)
    for step in track(range(config.steps), "Recovering latents"):
        if step % 100 == 0:
            redraws = uniform(100)
        losses = distances(speaker.speak(latents)[0], target, config)
        (latents.grad,) = torch.autograd.grad(losses.sum(), latents)
        with torch.no_grad():
            best, least = latents.where((losses < least)[:, None], best), least.fmin(losses)
            optimizer.step()
            latents.copy_(latents.where(latents.abs() <= 1, redraws[step % 100]))  # stochastic clipping
    return best


def judge_outputs(
    waveforms: np.ndarray, marks: list[list[Mark]], stimulus_marks: list[Mark], config: RecoveryConfig
) -> pd.DataFrame:
    """Each output's F0 and voicing onset against the stimulus's, its verdict, and its unlikeness to the others."""
    onset_s = voicing_onset_s(stimulus_marks) + config.left_padding / SAMPLE_RATE_HZ
    table = pd.DataFrame({"output": range(1, len(marks) + 1), "f0_hz": [f0_hz(own) for own in marks]})
    table["stimulus_f0_hz"] = f0_hz(stimulus_marks)
    table["onset_error_ms"] = [1000 * (voicing_onset_s(own) - onset_s) for own in marks]
    table["burst"] = [any(mark.period == 0 for mark in own) for own in marks]
    misses = {
        "aperiodic": table["f0_hz"].isna(),
        "wrong F0": (table["f0_hz"] / table["stimulus_f0_hz"] - 1).abs() > config.max_f0_error,
        "wrong onset": table["onset_error_ms"].abs() > config.max_onset_error_ms,
    }
    table["verdict"] = np.select(list(misses.values()), list(misses), "kept")
    kept = waveforms[table["verdict"] == "kept"]
    unlikeness = (1 - np.corrcoef(kept)).sum(1) / (len(kept) - 1) if len(kept) > 1 else np.nan
    return table.assign(unlikeness=pd.Series(unlikeness, table.index[table["verdict"] == "kept"], float))
