"""A thousand slow/fast listeners, pretrained and exposed: as one batch through Lightning, and one at a time."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.race import Row, agree, race
from neurophone.analyses.exposure import draw_block, expose, test_stimuli
from neurophone.config.analyses import TimecourseConfig
from neurophone.config.commands import train_config
from neurophone.corpora.cues import Cues
from neurophone.datamodules.cues import CuesDataModule
from neurophone.lightning_modules.slowfast import SlowFastModule
from neurophone.models.slowfast import SlowFast
from neurophone.seeds import derive_rng
from neurophone.workflows.launch import build_trainer
from tests.plain.slowfast import Listener

LISTENERS, SAMPLED = 1000, 10


def listeners(device: torch.device, rounds: int) -> Iterator[Row]:
    config = train_config("slowfast", {"size": "paper", "model.listeners": LISTENERS})
    cues, exposure, results = Cues(config.data), TimecourseConfig(), {}

    def ours() -> None:
        model = SlowFast(config.model, cues.inputs, 0)
        build_trainer(config).fit(SlowFastModule(model, config.optimizer), datamodule=CuesDataModule(cues, model.ids))
        results["ours"] = expose(model.to(device), cues, exposure, 0).p_pier[:SAMPLED]

    def alone(number: int) -> torch.Tensor:
        model = SlowFast(config.model, cues.inputs, 0, [number])
        listener = Listener(model, 0)
        listener.pretrain((inputs[number], labels[number]) for inputs, labels in batches)
        rngs = {block: derive_rng(0, "block", block, number) for block in range(1, 4)}
        blocks = [draw_block(cues, exposure.blocks[block - 1], 50, rng) for block, rng in rngs.items()]
        inputs, labels = (torch.from_numpy(np.concatenate(part)) for part in zip(*blocks, strict=True))
        return listener.expose(inputs, labels, test_stimuli(model, cues)[0])

    # The baseline is handed its batches, and ours makes its own.
    batches = list(map(CuesDataModule(cues, range(SAMPLED)).batch, range(config.trainer.max_steps)))
    batched, single = race(ours, lambda: results.update(single=np.stack(list(map(alone, range(SAMPLED))))), rounds)
    agreement = agree("P(pier)", np.abs(results["ours"] - results["single"]).max(), 1e-3)
    work = f"{LISTENERS:,} listeners, against a plain loop for each (scaled from {SAMPLED})"
    yield Row(work, batched, single.scaled(LISTENERS / SAMPLED), agreement)
