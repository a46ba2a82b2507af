"""ONNX Runtime sessions, set up as a worker wants them."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ...common.errors import PasbrError

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def open_session(model: Path, provider: str = CPU) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # There is a worker for each core, so more threads would only wait for each other.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Shapes change with every batch: planned memory would never be used twice, nor an arena shrink.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    # TensorFloat-32 would make the GPU's ranking differ from the evaluated one.
    providers = [(CUDA, {"use_tf32": 0}), CPU] if provider == CUDA else [CPU]
    session = onnxruntime.InferenceSession(model, options, providers)
    # By itself, ONNX Runtime only warns and carries on without the provider.
    if session.get_providers()[0] != provider:
        raise PasbrError("ONNX Runtime could not start its CUDA provider. Check the GPU driver and cuDNN.")
    session.disable_fallback()
    return session


class Graph:
    """An exported graph as a function. Inputs go by position, since their names differ between bundle formats."""

    def __init__(self, path: Path, provider: str = CPU, outputs: int | None = None) -> None:
        """It gives its first `outputs`; by default, all."""
        self._session = open_session(path, provider)
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()[:outputs]]

    def __call__(self, *inputs: Any) -> list[np.ndarray]:
        named = dict(zip(self._inputs, inputs, strict=True))
        return self._session.run(self._outputs, named)  # pyright: ignore[reportReturnType]
