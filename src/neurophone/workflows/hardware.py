"""Choices that depend on the machine."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from neurophone.errors import ConfigError
from neurophone.memory import keep_freed_memory


def choose_device(accelerator: str) -> torch.device:
    if accelerator == "cuda" and not torch.cuda.is_available():
        raise ConfigError("The accelerator is cuda, but PyTorch finds no GPU.")
    return torch.device("cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Where bfloat16 is only emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{platform.machine()} CPU with {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"


@contextmanager
def tuned() -> Iterator[None]:
    """Settings of the process that make work faster and leave its precision as it is."""
    keep_freed_memory()
    # Lightning turns this on, and without a GPU every optimiser step then searches for NVIDIA's library.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "0"
    with float32_products(_onednn_is_exact() and not torch.cuda.is_available()):
        yield


@contextmanager
def float32_products(by_onednn: bool) -> Iterator[None]:
    """On AMD's AVX-512, oneDNN multiplies float32 matrices two to three times as fast as PyTorch's default, MKL.

    The only way to it is to permit bfloat16 inside the product. It makes use of that only on CPUs with AMX.
    """
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, products.fp32_precision = products.fp32_precision, "bf16" if by_onednn else "none"
    try:
        yield
    finally:
        products.fp32_precision = before


def _onednn_is_exact() -> bool:
    cpu = torch.cpu.get_capabilities()
    if not cpu.get("avx512_bf16") or cpu.get("amx_bf16"):
        return False
    x = torch.rand(256, 256, generator=torch.Generator().manual_seed(0))
    with float32_products(by_onednn=True), torch.autocast("cpu", enabled=False):
        return (x @ torch.eye(256)).equal(x)
