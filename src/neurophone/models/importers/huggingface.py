"""wav2vec 2.0, HuBERT, WavLM and Whisper's encoder, from the Hugging Face hub or a folder."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from neurophone import SAMPLE_RATE_HZ
from neurophone.errors import ConfigError, DataError
from neurophone.models.layers import Layer, TimeAxis, in_chunks

FAMILIES = ("wav2vec2", "hubert", "wavlm", "whisper")
OVERLAP = 3 * SAMPLE_RATE_HZ  # of context on each side, where sound is too long to be heard at once


class _Heard(Exception):
    """All the wanted layers have been computed."""


class Transformer(nn.Module):
    """Its layers are `conv1` … and `transformer1` …, each the output of that block."""

    def __init__(self, network: Any, extractor: Any) -> None:
        super().__init__()
        config, self.extractor = network.config, extractor
        self.whisper = config.model_type == "whisper"
        self.network = network.get_encoder() if self.whisper else network
        if self.whisper:  # its spectrogram's frames are centred, and floored by the loudest of them all
            axis, shapes = TimeAxis(extractor.hop_length, 0, math.inf), [(3, 1, 1), (3, 2, 1)]
            self.longest, self.shortest = extractor.n_samples, 1
            convs, blocks = ["conv1", "conv2"], [f"layers.{n}" for n in range(config.encoder_layers)]
        else:  # a normalisation over time lets even the first layer hear all of the sound
            overall = extractor.do_normalize or config.feat_extract_norm == "group"
            axis = TimeAxis(lookahead=math.inf if overall else 0)
            shapes = [(*shape, 0) for shape in zip(config.conv_kernel, config.conv_stride, strict=True)]
            self.longest, self.shortest = 40 * SAMPLE_RATE_HZ, 2 * math.prod(config.conv_stride)
            convs = [f"feature_extractor.conv_layers.{n}" for n in range(len(shapes))]
            blocks = [f"encoder.layers.{n}" for n in range(config.num_hidden_layers)]
        self.axes = {f"conv{n}": (axis := axis.after_convolution(*shape)) for n, shape in enumerate(shapes, 1)}
        self.axes |= {f"transformer{n + 1}": replace(axis, lookahead=math.inf) for n in range(len(blocks))}
        self.modules_of = dict(zip(self.axes, convs + blocks, strict=True))
        self.default_layer = f"transformer{math.ceil(2 * len(blocks) / 3)}"

    def listen(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Layer]:
        hear, axes = partial(self._hear, layers=layers), {name: self.axes[name] for name in layers}
        if waveforms.shape[1] <= self.longest:
            heard = hear(waveforms)
        else:
            heard = in_chunks(hear, waveforms, axes, self.longest - 2 * OVERLAP, OVERLAP)
        return {name: Layer(heard[name], axis) for name, axis in axes.items()}

    def _hear(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
        heard: dict[str, Tensor] = {}

        def keep(name: str, _: nn.Module, __: Any, output: Any) -> None:
            values = output[0] if isinstance(output, tuple) else output
            if name.startswith("conv"):
                values = (F.gelu(values) if self.whisper else values).mT  # Whisper's activation is no module
            heard[name] = values[:, : -(-waveforms.shape[1] // self.axes[name].hop)]  # Whisper pads to 30 s
            if heard.keys() >= set(layers):
                raise _Heard

        sounds = F.pad(waveforms, (0, max(self.shortest - waveforms.shape[1], 0))).cpu().numpy()
        inputs = self.extractor(list(sounds), sampling_rate=SAMPLE_RATE_HZ, return_tensors="pt")
        with ExitStack() as hooks, suppress(_Heard):
            for name in layers:
                module = self.network.get_submodule(self.modules_of[name])
                hooks.enter_context(module.register_forward_hook(partial(keep, name)))
            self.network(inputs["input_features" if self.whisper else "input_values"].to(waveforms.device))
        return heard


def from_hub(name: str) -> tuple[Transformer, Callable[[], Transformer]]:
    """The model, and a maker of untrained ones like it."""
    try:
        import transformers
    except ImportError as error:
        raise ConfigError("hf: models need transformers: install neurophone with its hf extra.") from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in FAMILIES:
            raise ConfigError(f"hf:{name} is a {config.model_type}. The time axes are known of {', '.join(FAMILIES)}.")
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        safely: dict[str, Any] = {"trust_remote_code": False, "weights_only": True, "output_loading_info": True}
        network, loading = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **safely)
    except (OSError, ValueError, RuntimeError) as error:
        raise DataError(f"hf:{name} cannot be loaded: {' '.join(str(error).split())[:300]}") from error
    # The mask's embedding serves training alone, and fine-tuned models leave it out.
    if missing := sorted(set(loading["missing_keys"]) - {"masked_spec_embed"}):
        raise DataError(f"hf:{name} has no weights for {missing[0]}.")
    if extractor.sampling_rate != SAMPLE_RATE_HZ:
        raise DataError(f"hf:{name} hears at {extractor.sampling_rate} Hz, not {SAMPLE_RATE_HZ}.")

    def untrained() -> Transformer:
        return Transformer(transformers.AutoModel.from_config(config, dtype=torch.float32), extractor).eval()

    return Transformer(network, extractor).eval(), untrained
