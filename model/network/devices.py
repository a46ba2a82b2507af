"""Choosing the device that PyTorch runs on."""

from functools import cache

import torch

from ...common.errors import PasbrError

# The oldest NVIDIA driver for each major version of CUDA.
MIN_DRIVERS = {"12": 525, "13": 580}


@cache  # it changes PyTorch's dispatcher, which must not happen beside a running model
def _use_precompiled_kernels() -> None:
    """From 2.13, PyTorch compiles some CUDA kernels on first use, such as the `bmm` in the scorer's gradient.

    That needs a C compiler and a writable home, and a container has neither.
    """
    if native := getattr(torch.backends, "python_native", None):
        for language in native.all_dsls:
            getattr(native, language).disable()


def _why_no_gpu() -> str:
    if torch.version.cuda is None:
        return "This is PyTorch's CPU build: install its CUDA build."
    driver = MIN_DRIVERS.get(torch.version.cuda.partition(".")[0])
    needed = f"NVIDIA driver {driver} or newer" if driver else "an NVIDIA driver that supports it"
    return f"Its CUDA {torch.version.cuda} needs {needed}, and `nvidia-smi` must list the GPU."


def choose_device(name: str) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        _use_precompiled_kernels()
        return torch.device("cuda")
    if name == "cuda":
        raise PasbrError(
            f"--device cuda needs a GPU that PyTorch can use, and there is none. {_why_no_gpu()}"
        )
    return torch.device("cpu")
