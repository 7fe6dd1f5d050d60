"""WaveGAN as chrisdonahue/wavegan (TensorFlow) and gbegus/ciwganfiwgan-pytorch store it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from neurophone.config.models import WaveGANConfig
from neurophone.errors import DataError
from neurophone.models.convolution import Geometry
from neurophone.models.importers import load_strictly, read_weights
from neurophone.models.importers.tensorflow import read_variables
from neurophone.models.wavegan import ORIGINAL, Dialect, WaveGAN

FRAMES = 16
PORT = Geometry(kernel=25, stride=4, left=11, right=10)


def from_tensorflow(index: Path) -> tuple[WaveGAN, Callable[[], WaveGAN]]:
    """The model, and a maker of untrained ones like it."""
    variables = read_variables(index).items()
    stored = {name: torch.tensor(v) for name, v in variables if name[:2] in ("G/", "D/") and "/Adam" not in name}
    layers = 6 if any(name.startswith("G/upconv_5") for name in stored) else 5
    args = index.with_name("args.txt").read_bytes().split() if index.with_name("args.txt").exists() else []
    if any(arg.startswith(b"data_sample_rate,") and arg != b"data_sample_rate,16000" for arg in args):
        raise DataError(f"{index}: its args.txt gives a rate other than 16 kHz, the only one that is imported.")
    # Outputs of 32,768 samples have the same weights as those of 65,536, but a last stride of 2.
    if layers == 6 and b"data_slice_len,65536" not in args:
        raise DataError(f"{index}: a WaveGAN of six layers needs its args.txt, with data_slice_len of 65536.")
    weights: dict[str, Tensor] = {}
    for ours, theirs in (("generator.project", "G/z_project/dense"), ("critic.score", "D/output/dense")):
        weights |= {f"{ours}.weight": stored.pop(f"{theirs}/kernel").T, f"{ours}.bias": stored.pop(f"{theirs}/bias")}
    for n in range(layers):
        up, down = f"G/upconv_{n}/conv2d_transpose", f"D/downconv_{n}/conv1d"
        weights[f"generator.convs.{n}.weight"] = stored.pop(f"{up}/kernel")[0].permute(2, 0, 1)
        weights[f"critic.convs.{n}.weight"] = stored.pop(f"{down}/kernel").permute(2, 0, 1)
        weights[f"generator.convs.{n}.bias"] = stored.pop(f"{up}/bias")
        weights[f"critic.convs.{n}.bias"] = stored.pop(f"{down}/bias")
    return _built(weights, stored, layers, ORIGINAL, index)


def from_port(generator: Path, slope: float) -> tuple[WaveGAN, Callable[[], WaveGAN]]:
    """`generator` is the …_G.pt file, with …_D.pt beside it."""
    if not (critic := generator.with_name(generator.name.removesuffix("G.pt") + "D.pt")).exists():
        raise DataError(f"{critic}: is missing, and holds the critic.")
    stored = {k.removeprefix("module."): w for path in (generator, critic) for k, w in read_weights(path).items()}

    def time_major(x: Tensor) -> Tensor:
        return x.unflatten(0, (-1, FRAMES)).transpose(0, 1).flatten(0, 1)

    weights = {f"generator.project.{part}": time_major(stored.pop(f"z_project.{part}")) for part in ("weight", "bias")}
    weights["critic.score.weight"] = time_major(stored.pop("fc_out.weight").T).T
    weights["critic.score.bias"] = stored.pop("fc_out.bias")
    for n in range(5):
        for ours, theirs in (("generator", f"upconv{n}"), ("critic", f"downconv_{n}")):
            weights[f"{ours}.convs.{n}.weight"] = stored.pop(f"{theirs}.conv.weight").mT
            weights[f"{ours}.convs.{n}.bias"] = stored.pop(f"{theirs}.conv.bias")
    return _built(weights, stored, 5, Dialect(PORT, slope, rectified_projection=False), generator)


def _built(
    weights: dict[str, Tensor], unused: dict[str, Tensor], layers: int, dialect: Dialect, path: Path
) -> tuple[WaveGAN, Callable[[], WaveGAN]]:
    width, latent_size = len(weights["critic.convs.0.bias"]), weights["generator.project.weight"].shape[1]
    make = partial(WaveGAN, WaveGANConfig(width, layers, FRAMES, latent_size), dialect)
    load_strictly(model := make(), weights, unused, path)
    return model, make
