"""What an analysis runs on, and who gets the result. Training and `evaluate` use the same objects."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

import torch
from torch import nn

from neurophone.analyses import Spread, Tables
from neurophone.config.data import CuesConfig
from neurophone.config.plugins import load_python
from neurophone.corpora.corpus import Corpus, open_corpus
from neurophone.corpora.cues import Cues
from neurophone.errors import ConfigError, did_you_mean
from neurophone.models.layers import Listener
from neurophone.progress import say
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.section import Section
from neurophone.reporting.writer import Writer


@dataclass
class Subject:
    """A model, and what analyses need to know of its past."""

    name: str
    model: Any
    data: Any
    """The config of the data to measure it on."""
    seed: int = 0
    untrained: Callable[[], nn.Module] | None = None
    heard: Collection[str] | None = ()
    """The speakers or recordings that it was trained on, if that is known."""
    language: str = "unknown"
    cues: Callable[[], Cues] = lambda: Cues(CuesConfig())
    """Opens what a slow/fast network is fed."""
    own_samples: bool = True
    """Whether each of its listeners was pretrained on tokens of its own, which early checkpoints were not."""

    @cached_property
    def corpus(self) -> Corpus:
        return open_corpus(self.data)

    def build_untrained(self, device: torch.device) -> Any:
        """Return the model with its initial weights, ready to be measured, or None if those are not known."""
        return self.untrained().to(device).eval().requires_grad_(False) if self.untrained else None

    def require(self, kind: type, what: str) -> None:
        if not isinstance(self.model, kind):
            raise ConfigError(f"{self.name} does not fit: {what}.")

    def layers(self, names: str | None) -> list[str]:
        """A listener's layers, from a name, several with commas, `all`, or nothing for its usual one."""
        self.require(Listener, "this analysis needs a model that hears sound, and this one has no time axis")
        known = list(self.model.axes)
        chosen = known if names == "all" else [name.strip() for name in (names or self.model.default_layer).split(",")]
        for name in chosen:
            if name not in known:
                raise ConfigError(
                    f"{self.name} has no layer {name}, only {', '.join(known)}.{did_you_mean(name, known)}"
                )
        return list(dict.fromkeys(chosen))


@contextmanager
def in_float32(device: torch.device) -> Iterator[None]:
    """Without autocast or TF32, and without cuDNN's search for kernels, which each new length would repeat."""
    backends: Any = torch.backends
    kernels = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul
    with ExitStack() as earlier, torch.autocast(device.type, enabled=False):
        for owner, name, value in (
            *((own, "fp32_precision", "ieee") for own in kernels),
            (backends.cudnn, "benchmark", False),
        ):
            earlier.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


class Measurement:
    """`Scheduled` makes a callback of it.

    The constructor raises if the analysis does not fit the subject, so that this is known before training.
    """

    name: ClassVar[str]
    present: Callable[[Tables], Section]
    kinds: ClassVar[dict[str, type[Measurement]]] = {}

    def __init_subclass__(cls) -> None:
        Measurement.kinds[cls.name] = cls

    @staticmethod
    def named(name: str) -> type[Measurement]:
        if name.startswith("py:"):
            return load_python(name)
        import_module(f"neurophone.callbacks.{name}")
        return Measurement.kinds[name]

    def __init__(self, config: Any, subject: Subject) -> None:
        self.config, self.subject = config, subject

    def sources(self) -> dict[str, Any]:
        """Descriptions of the data that the analysis reads."""
        return {}

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        raise NotImplementedError

    def save_files(self, folder: RunFolder, step: int) -> None:
        """Whatever the last measurement leaves besides tables, figures and sound."""

    def publish(self, writer: Writer, step: int, tables: Tables) -> None:
        self.save_files(writer.folder, step)
        say(f"Step {step:,}: " * (step > 0) + writer.publish(self.name, step, tables, self.present).findings[0])

    def run(self, device: torch.device, spread: Spread) -> Tables:
        """On a copy in float32 and with its own random state, so that training goes on as if nothing had happened."""
        with torch.inference_mode(False), in_float32(device), torch.random.fork_rng([device] * (device.type == "cuda")):
            return self.measure(deepcopy(self.subject.model).to(device).eval().requires_grad_(False), device, spread)
