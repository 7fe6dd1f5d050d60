"""Steering the garbage collector and, where the system has it, glibc's allocator."""

import atexit
import ctypes
import gc
import platform
import sys
from functools import cache
from importlib import import_module
from types import ModuleType

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h


def import_quickly(name: str) -> ModuleType:
    """Torch and Lightning make a million objects that never die. Not sweeping them saves a third of a start."""
    if name in sys.modules:
        return sys.modules[name]
    atexit.register(_end_c_messages)  # before the libraries register theirs, so that it runs last
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _end_c_messages() -> None:
    """Triton would list its frozen objects as leaks, and thawing them takes two seconds. Python can still speak."""
    if libc := _glibc():
        libc.fopen.restype = ctypes.c_void_p
        ctypes.c_void_p.in_dll(libc, "stderr").value = libc.fopen(b"/dev/null", b"w")


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting its pages in again slows every step."""
    if libc := _glibc():
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)  # never


def release_freed_memory() -> None:
    """For work on ever longer sounds, whose tensors never fit the holes that earlier ones left."""
    if libc := _glibc():
        libc.malloc_trim(0)
