"""Does speed cost quality? Small models trained by our default path and by the plain one, from the same weights."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks.inputs import SPEECH, SPEECH_NAME
from benchmarks.race import plainly
from neurophone.analyses import in_turn
from neurophone.config.commands import train_config
from neurophone.lightning_modules.base import learning_rate
from neurophone.stats.intervals import mean_interval
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.recipes import build_data
from neurophone.workflows.train import measurements_of, train
from tests.plain import cpc as plain_cpc
from tests.plain import wavegan as plain_wavegan

STEPS = {"cpc": 600, "wavegan": 300}
LATE = 100  # the steps whose mean is the training loss
SETTINGS = {
    "cpc": SPEECH
    | {"callbacks.generalization": None, "callbacks.decoding.controls": []}
    | {f"callbacks.decoding.{key}": ms for key, ms in (("first_lag_ms", 0), ("last_lag_ms", 60), ("lag_step_ms", 30))},
    "wavegan": {"data.validation_speakers": None, "callbacks.diversity.examples": 512}
    | dict.fromkeys(("callbacks.layers", "callbacks.latency", "callbacks.encoding")),
}


def quality(device: torch.device, rounds: int) -> Iterator[str]:
    for network, steps in STEPS.items():
        pairs = []
        for seed in range(rounds):
            length = {
                "seed": seed,
                "trainer.max_steps": steps,
                "optimizer.decay_steps": steps,
                "wandb.mode": "disabled",
            }
            config = train_config(network, SETTINGS[network] | length)
            folder = train(train_config(network, length | _data_of(SETTINGS[network]) | {"callbacks": None}))
            subject = load_subject(str(folder.path))[0]
            ours = _scores(config, subject, device) | {
                "training loss": folder.read_table("metrics")
                .iloc[-LATE // config.trainer.log_every_n_steps :, 1]
                .mean()
            }
            subject.model = subject.untrained().to(device)
            loss = plainly(partial(_train_plainly, config, subject.model, device))()
            pairs.append((ours, _scores(config, subject, device) | {"training loss": loss}))
        precision, data = (
            folder.read_summary()["setup"]["precision"],
            SPEECH_NAME if network == "cpc" else "synthetic speech",
        )
        for name in ours:
            fast, plain = np.array([[side[name] for side in pair] for pair in pairs]).T
            _, low, high = mean_interval(fast - plain)
            yield (
                f"{network}, {steps} steps on {data}, {name}: {fast.mean():.3f} in {precision}, "
                f"{plain.mean():.3f} plain; 95% CI of the difference {low:+.3f} to {high:+.3f}, {rounds} seeds."
            )


def _data_of(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key.startswith("data.")}


def _scores(config: Any, subject: Any, device: torch.device) -> dict[str, float]:
    tables: dict[str, pd.DataFrame] = {}
    for measurement in measurements_of(config, subject)[0]:
        tables |= measurement.run(device, in_turn)
    if "diversity" in tables:
        return {"validation energy distance": tables["diversity"]["validation_energy_distance"].item()}
    return {
        "validation loss": tables["prediction"]["loss"][0],
        "decoding accuracy": tables["decoding"]["accuracy"].max(),
    }


def _train_plainly(config: Any, model: Any, device: torch.device) -> float:
    """Trains a plain copy on the same batches, and leaves its weights in `model`. Gives its late loss."""
    data, adam, losses, is_cpc = build_data(config), config.optimizer, [], config.network == "cpc"
    plain: Any = (plain_cpc.CPC if is_cpc else plain_wavegan.WaveGAN)(model)
    torch.manual_seed(config.seed)
    for step in range(config.trainer.max_steps):
        for optimizer in [plain.optimizer] if is_cpc else plain.optimizers:
            optimizer.param_groups[0].update(lr=learning_rate(adam, step), betas=(adam.beta1, adam.beta2))
        batch = data.batch(step).to(device)
        if is_cpc:
            groups, windows, frames = len(batch), batch.shape[1], batch.shape[2] // 160
            firsts = windows * frames * torch.arange(groups, device=device).view(-1, 1, 1, 1)
            negatives = model.draw_negatives(groups, windows, frames, device) + firsts
            losses.append(plain.step(batch.flatten(0, 1), negatives.flatten(0, 1)).item())
        else:
            losses.append(plain.step(batch).item())
    plain.copy_to(model)
    return float(np.mean(losses[-LATE:]))
