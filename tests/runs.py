"""Runs that take a second or two."""

import json
import os
import subprocess
import sys
from pathlib import Path

import torch

from neurophone.config.commands import evaluate_config, train_config
from neurophone.workflows.evaluate import evaluate
from neurophone.workflows.train import train

PROJECT = Path(__file__).parents[1]
TINY = {
    "wavegan": "model.width=2 data.batch_size=4 callbacks.encoding.syllables=8 "
    "callbacks.latency.recovery.steps=2 callbacks.latency.recovery.starts=2",
    "cpc": "model.width=8 model.context_width=8 data.batch_size=2 data.window_samples=4800 optimizer.warmup_steps=0 "
    "callbacks.decoding.first_lag_ms=-80 callbacks.decoding.last_lag_ms=160 callbacks.decoding.lag_step_ms=60 "
    "callbacks.prediction.windows=12 callbacks.generalization=null",
    "slowfast": "model.listeners=4 data.tokens_per_class=40 callbacks.timecourse.tokens_per_class=4",
}


def tiny(network, output, root=None, *overrides):
    corpus = [f"data.root={root}"] if root and network != "slowfast" else []
    common = ["trainer.max_steps=4", "trainer.log_every_n_steps=2", "wandb.mode=disabled", f"output={output}"]
    return [*TINY[network].split(), *corpus, *common, *overrides]


def train_tiny(network, output, root=None, *overrides):
    return train(train_config(network, tiny(network, output, root, *overrides)))


def evaluate_now(analysis, output, *overrides):
    return evaluate(evaluate_config(analysis, ["wandb.mode=disabled", f"output={output}", *overrides]))


def command(*words, **options):
    line = [sys.executable, "-m", "neurophone", *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600, check=False, **options)


def spied(*words, stop=""):
    """`command`, through tests/ranks.py. `stop` is a signal's name, the step and the rank that gets it."""
    line, env = [sys.executable, "-m", "tests.ranks", *map(str, words)], os.environ | {"STOP": stop}
    return subprocess.run(line, capture_output=True, text=True, timeout=300, check=False, cwd=PROJECT, env=env)


def fill_disk(folder):
    """The next checkpoint meets the system's own ENOSPC."""
    folder.checkpoint.with_name(".partial.last.ckpt").symlink_to("/dev/full")


def losses(folder):
    return folder.read_table("metrics").drop(columns="seconds_per_step")


def logged_to_wandb(folder):
    """The summary of the offline run, as the real client reads it back."""
    (offline,) = folder.path.glob("wandb/offline-run-*")
    line = [sys.executable, "-m", "wandb", "leet", "summary", offline]
    return offline, json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def weights(folder):
    return torch.load(folder.checkpoint, weights_only=True)["state_dict"]


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
