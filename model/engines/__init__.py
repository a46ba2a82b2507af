"""What runs a model: ONNX Runtime, or PyTorch with CUDA graphs, behind one protocol."""

import ctypes
from functools import partial
from typing import Literal

from ..bundle import Bundle
from .guarded import GuardedEngine, watching_for_cuda_errors
from .protocol import Engine

Device = Literal["cpu", "cuda"]
EngineName = Literal["onnx", "torch"]


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def choose_engine(device: Device | Literal["auto"], name: EngineName | None) -> tuple[Device, EngineName]:
    """Settle what was left open. Asking for a GPU that is not there is an error."""
    # Without a driver there is no GPU, and no need to import PyTorch to find that out.
    if device == "cpu" or (device == "auto" and not _has_cuda_driver()):
        return "cpu", name or "onnx"
    if name == "onnx":
        from .onnx import has_cuda_provider

        return "cuda" if has_cuda_provider(required=device == "cuda") else "cpu", name
    from ..network.devices import choose_device

    return ("cuda", "torch") if choose_device(device).type == "cuda" else ("cpu", name or "onnx")


def _open(bundle: Bundle, device: Device, name: EngineName) -> Engine:
    if name == "torch":
        from ..network.devices import choose_device
        from ..network.engine import TorchEngine, load_head, load_network

        return TorchEngine(load_network(bundle).to(choose_device(device)), load_head(bundle))
    from .onnx import OnnxEngine

    return OnnxEngine(bundle, device)


def open_engine(bundle: Bundle, device: Device, name: EngineName) -> Engine:
    if device == "cpu":
        return _open(bundle, device, name)
    with watching_for_cuda_errors():
        engine = _open(bundle, device, name)
    return GuardedEngine(engine, partial(_open, bundle, "cpu", name), bundle.config.max_clicks)
