"""Lightning's Trainer for this machine, under whatever started the process: a shell, torchrun or srun."""

import logging
import os
import warnings
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins import ClusterEnvironment
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from pytorch_lightning.strategies import DDPStrategy

from neurophone.config.runs import TrainConfig, TrainerConfig, TrainOnSound
from neurophone.errors import ConfigError
from neurophone.lightning_modules.base import SteppedModule
from neurophone.workflows.hardware import choose_device, has_fast_bf16
from neurophone.workflows.recipes import RECIPES


def build_trainer(config: TrainConfig) -> Trainer:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # Neither applies: batches are a function of the step, and are cheap to make.
    warnings.filterwarnings("ignore", ".*(does not have many workers|resuming from a checkpoint that ended before)")
    warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's own use of a deprecated part of torch
    warnings.filterwarnings("ignore", "The `srun` command is available")  # a job without it is no mistake here
    options, device = config.trainer, choose_device(config.trainer.accelerator)
    if device.type == "cuda" and options.devices > torch.cuda.device_count():
        raise ConfigError(f"trainer.devices is {options.devices}, but there are {torch.cuda.device_count()} GPUs.")
    recipe = RECIPES[config.network]
    fastest = "bf16-mixed" if has_fast_bf16(device) and recipe.bfloat16 else "32-true"
    precision: Any = fastest if options.precision == "auto" else options.precision
    distributed = options.devices * options.num_nodes > 1
    return Trainer(
        accelerator=device.type,
        devices=options.devices,
        num_nodes=options.num_nodes,
        strategy=DDPStrategy(find_unused_parameters=recipe.adversarial) if distributed else "auto",
        plugins=_environment(options),
        precision=precision,
        benchmark=True,  # cuDNN may pick its kernels once, since every batch has the same shape
        max_steps=options.max_steps,
        log_every_n_steps=options.log_every_n_steps,
        default_root_dir=config.output,
        use_distributed_sampler=False,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )


def compile_if_wanted(module: SteppedModule, config: TrainConfig, device: torch.device) -> None:
    """By default only where training is long enough to repay the minutes that it takes."""
    if not isinstance(config, TrainOnSound):
        return
    if by_default := config.compile is None and device.type == "cuda" and config.size == "paper":
        torch._dynamo.config.suppress_errors = True  # a node without a compiler then trains uncompiled
    if config.compile or by_default:
        module.compile_step(dynamic=False)


def _environment(options: TrainerConfig) -> ClusterEnvironment | None:
    """Lightning would take a SLURM job of one task for a launcher, and then train on one of its GPUs alone."""
    environment: ClusterEnvironment
    if TorchElasticEnvironment.detect():
        launcher, environment = "torchrun", TorchElasticEnvironment()
    elif "SLURM_STEP_NUM_TASKS" in os.environ and int(os.environ["SLURM_STEP_NUM_TASKS"]) > 1:
        if "SLURM_NTASKS_PER_NODE" not in os.environ:
            raise ConfigError("Lightning needs SLURM's --ntasks-per-node, equal to trainer.devices, not --ntasks.")
        launcher, environment = "srun", SLURMEnvironment(auto_requeue=False)
    elif "SLURM_JOB_ID" in os.environ and options.num_nodes == 1:
        return LightningEnvironment()
    elif options.num_nodes > 1 and "SLURM_JOB_ID" in os.environ and "NODE_RANK" not in os.environ:
        raise ConfigError(f"trainer.num_nodes is {options.num_nodes}, so start the command with srun or torchrun.")
    else:
        return None
    if (started := environment.world_size()) != options.devices * options.num_nodes:
        raise ConfigError(
            f"{launcher} started {started} processes, but trainer.devices × trainer.num_nodes is "
            f"{options.devices} × {options.num_nodes}."
        )
    return environment
