"""`neurophone`, with each rank leaving its weights and its first batch behind. Lightning starts it once per rank.

STOP="SIGTERM 3 1" sends that signal to rank 1 during step 3.
"""

import os
import signal

import torch

from neurophone.cli import main
from neurophone.lightning_modules.base import SteppedModule

draws = []
training_step = SteppedModule.training_step


def spy(self, batch, batch_idx):
    draws.append((batch, torch.get_rng_state()))
    name, *when = os.environ.get("STOP", "").split() or [None]
    if when == [str(self.global_step + 1), str(self.global_rank)]:
        os.kill(os.getpid(), getattr(signal, name))
    return training_step(self, batch, batch_idx)


def leave_behind(self):
    torch.save((self.state_dict(), *draws[0]), f"{self.trainer.default_root_dir}/rank{self.global_rank}.pt")


SteppedModule.training_step, SteppedModule.on_train_end = spy, leave_behind
main()
