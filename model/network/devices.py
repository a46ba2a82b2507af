"""Choosing a device, and replaying work on a GPU as CUDA graphs."""

import gc
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

from ...common.errors import PasbrError

Result = TypeVar("Result")


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise PasbrError("--device cuda needs a GPU that PyTorch can use, and there is none.")
    return torch.device("cpu")


class CudaGraphRunner(Generic[Result]):
    """Runs a function of tensors on a device; on a GPU, as one CUDA graph for each set of input shapes.

    The function's work may depend on its inputs' shapes alone. A replay overwrites the results of the last.
    """

    # Libraries set themselves up during the first calls, which cannot be captured. These calls are real ones.
    EAGER_CALLS = 3

    def __init__(self, function: Callable[..., Result], device: torch.device, capture: bool = True) -> None:
        self._function = function
        self._capture = capture and device.type == "cuda"
        self._device = device
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Result]] = {}
        if self._capture:
            self._stream = torch.cuda.Stream()
            # The graphs never run at once, so they can share their scratch memory.
            self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, *inputs: Tensor) -> Result:
        if not self._capture:
            return self._function(*(tensor.to(self._device) for tensor in inputs))
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._graphs:
            # Copies even of what is on the device already, since every replay writes its inputs into these.
            moved = [tensor.to(self._device, copy=True) for tensor in inputs]
            self._calls[shapes] += 1
            if self._calls[shapes] <= self.EAGER_CALLS:
                return self._run_eagerly(moved)
            graph = torch.cuda.CUDAGraph()
            gc.disable()  # freeing an earlier owner's graphs during a capture would spoil it
            try:
                with torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"):
                    result = self._function(*moved)
            finally:
                gc.enable()
            self._graphs[shapes] = graph, moved, result
        graph, slots, result = self._graphs[shapes]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor, non_blocking=True)
        graph.replay()
        return result

    def _run_eagerly(self, inputs: Sequence[Tensor]) -> Result:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self._function(*inputs)
        self._stream.synchronize()
        return result
