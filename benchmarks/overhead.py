"""What Lightning, logging and the default callbacks add to training."""

import math
from collections.abc import Iterator
from copy import deepcopy
from itertools import count
from statistics import median
from typing import Any

import torch

from benchmarks.inputs import SPEECH, SPEECH_NAME
from benchmarks.race import Row, agree, seconds
from benchmarks.steps import TakeTurns
from neurophone.analyses import in_turn
from neurophone.config.commands import train_config
from neurophone.config.runs import NETWORKS
from neurophone.lightning_modules.base import learning_rate
from neurophone.seeds import derive_seed
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.claim import claimed
from neurophone.workflows.hardware import has_fast_bf16
from neurophone.workflows.networks import build_model
from neurophone.workflows.recipes import build_data
from neurophone.workflows.train import measurements_of, train

RECOVERY_STEPS = 20


def lightning(device: torch.device, rounds: int) -> Iterator[Row]:
    """`neurophone train cpc` with W&B offline, against the same step on the same batches in a bare loop."""
    for size, steps in (("paper", 4 * rounds), ("small", 100 * rounds)):
        settings = {"size": size, "trainer.max_steps": steps + 2, "callbacks": None, "wandb.checkpoints": False}
        yield _against_a_bare_loop(train_config("cpc", settings | {"compile": False}), device)


def _against_a_bare_loop(config: Any, device: torch.device) -> Row:
    model, data, steps = build_model(config).to(device), build_data(config), count()
    adam = config.optimizer
    optimizer = torch.optim.AdamW(model.parameters(), betas=(adam.beta1, adam.beta2), weight_decay=0, fused=True)

    def bare() -> None:
        torch.manual_seed(derive_seed(config.seed, "noise", 0, step := next(steps)))
        optimizer.param_groups[0]["lr"] = learning_rate(adam, step)
        with torch.autocast(device.type, torch.bfloat16, has_fast_bf16(device)):
            loss = model(data.batch(step).to(device))[0].mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    trained = load_subject(str(train(config, [turns := TakeTurns(bare)]).path))[0].model
    for side in turns.sides:
        side.seconds.pop()  # the last step also saves the checkpoint
    apart = (trained.convs[-1].weight - model.convs[-1].weight.cpu()).abs().max().item()
    return Row(f"CPC step at size={config.size}, against a bare loop", *turns.sides, agree("weights", apart, 0.01))


def callbacks(device: torch.device, rounds: int) -> Iterator[str]:
    """Each default callback is timed once, with its figures, and counted as often as it would run."""
    for network in NETWORKS:
        settings = {"size": "paper", "wandb.checkpoints": False} | (SPEECH if network != "slowfast" else {})
        config = train_config(network, settings)
        short = {"trainer.max_steps": {"wavegan": 2, "cpc": 6, "slowfast": 200}[network], "callbacks": None}
        folder = train(train_config(network, settings | short | {"trainer.log_every_n_steps": 1}))
        training_s = median(folder.read_table("metrics")["seconds_per_step"][1:]) * config.trainer.max_steps
        costs, subject = {}, load_subject(str(folder.path))[0]
        with claimed(config, "train", "", {}) as writer:
            for measurement in measurements_of(deepcopy(config), subject)[0]:
                runs = math.ceil(config.trainer.max_steps / (measurement.config.every_n_steps or math.inf)) or 1

                def once(m=measurement) -> float:
                    return seconds(lambda: m.publish(writer, 1, m.run(device, in_turn)))

                if recovery := getattr(measurement.config, "recovery", None):
                    whole, recovery.steps = recovery.steps, RECOVERY_STEPS
                    costs[measurement.name] = (
                        runs * once() * whole / RECOVERY_STEPS
                    )  # all of it, to be on the safe side
                else:
                    costs[measurement.name] = runs * once()
        each = ", ".join(f"{name} {cost / training_s:.2%}" for name, cost in costs.items())
        data, share = "simulated cues" if network == "slowfast" else SPEECH_NAME, sum(costs.values()) / training_s
        yield f"{network} on {data}: callbacks add {share:.1%} to {training_s:,.0f} s ({each})."
