"""CUDA graphs: a function's kernels are captured once for each shape of its inputs, and then replayed."""

import logging
import threading
import weakref
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")

logger = logging.getLogger("pasbr")

POOLED_STREAMS = 32  # PyTorch hands out the same ones in turn


@dataclass
class _Lease:
    """A stream that no other runner captures on, with every graph that was begun on it.

    Freeing a graph frees its stream's cuBLAS workspace, which that stream's other graphs still point at
    (https://github.com/pytorch/pytorch/issues/193402). So they are only ever freed together.
    """

    stream: torch.cuda.Stream
    pool: "torch.cuda._POOL_HANDLE"  # the graphs never run at once, so they share their scratch memory
    graphs: list[torch.cuda.CUDAGraph] = field(default_factory=list)


class _Leases:
    """The process's streams. `lock` is held to capture or free a graph: PyTorch allows one capture at a time."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._taken: set[int] = set()
        self._choosing = threading.Lock()
        self._ended: deque[_Lease] = deque()

    def take(self) -> _Lease | None:
        with self._choosing:
            for stream in (torch.cuda.Stream() for _ in range(POOLED_STREAMS)):
                if stream.cuda_stream not in self._taken:
                    self._taken.add(stream.cuda_stream)
                    return _Lease(stream, torch.cuda.graph_pool_handle())
        return None

    def end(self, lease: _Lease) -> None:
        """The garbage collector may call this on any thread, even in the middle of a capture."""
        self._ended.append(lease)
        self.free_ended()

    def free_ended(self) -> None:
        while self._ended and self.lock.acquire(blocking=False):
            try:
                if self._ended:
                    lease = self._ended.popleft()
                    lease.graphs.clear()
                    self._taken.remove(lease.stream.cuda_stream)
            finally:
                self.lock.release()


_leases = _Leases()


class CudaGraphRunner(Generic[Result]):
    """Runs a function of tensors on a device; on a GPU, as one CUDA graph for each set of shapes and constants.

    The function's work may depend on those alone. A replay overwrites the results of the last. Where a graph
    cannot be captured, the function runs plainly on the GPU.
    """

    # Libraries set themselves up during a thread's first calls, which cannot be captured. These calls are real.
    EAGER_CALLS = 3

    def __init__(self, function: Callable[..., Result], device: torch.device, capture: bool = True) -> None:
        self._function, self._device = function, device
        self._captures = capture and device.type == "cuda"
        self._lease: _Lease | None = None
        self._calls: Counter[Hashable] = Counter()
        # A graph's index in the lease, its inputs and its result.
        self._captured: dict[Hashable, tuple[int, list[Tensor], Result]] = {}

    def __call__(self, *inputs: Tensor, **constants: Hashable) -> Result:
        key = *(tensor.shape for tensor in inputs), *constants.items()
        if self._captures and key not in self._captured and (lease := self._leased()):
            self._calls[caller := (threading.get_ident(), key)] += 1
            if self._calls[caller] <= self.EAGER_CALLS:
                return self._warm_up(lease, inputs, constants)
            self._try_capture(lease, key, inputs, constants)
        if self._lease is None or key not in self._captured:
            return self._function(*(tensor.to(self._device) for tensor in inputs), **constants)
        index, slots, result = self._captured[key]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor, non_blocking=True)
        self._lease.graphs[index].replay()
        return result

    def _leased(self) -> _Lease | None:
        if self._lease is None:
            self._lease = _leases.take()
            if self._lease is None:
                self._stop_capturing("every CUDA stream is in use")
            else:
                weakref.finalize(self, _leases.end, self._lease).atexit = False
        return self._lease

    def _stop_capturing(self, reason: str) -> None:
        self._captures = False
        logger.warning(
            "A CUDA graph could not be captured, so the GPU runs that step more slowly: %s", reason
        )

    def _warm_up(self, lease: _Lease, inputs: Sequence[Tensor], constants: dict[str, Hashable]) -> Result:
        moved = [tensor.to(self._device) for tensor in inputs]
        lease.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(lease.stream):
            result = self._function(*moved, **constants)
        lease.stream.synchronize()
        return result

    def _try_capture(
        self, lease: _Lease, key: Hashable, inputs: Sequence[Tensor], constants: dict[str, Hashable]
    ) -> None:
        # No request waits for another thread's capture. The next call tries again.
        if not _leases.lock.acquire(blocking=False):
            return
        try:
            # Copies even of what is on the device already, since every replay writes its inputs into these.
            slots = [tensor.to(self._device, copy=True) for tensor in inputs]
            lease.graphs.append(graph := torch.cuda.CUDAGraph())
            with (
                torch.cuda.stream(
                    lease.stream
                ),  # after a failure, `graph` does not go back to the earlier one
                torch.cuda.graph(graph, lease.pool, lease.stream, capture_error_mode="thread_local"),
            ):
                result = self._function(*slots, **constants)
            self._captured[key] = len(lease.graphs) - 1, slots, result
        except RuntimeError as error:
            # Ending a spoilt capture fails too, and it is the first error that says why.
            self._stop_capturing(str(error.__context__ or error).partition("\n")[0])
        finally:
            _leases.lock.release()
            _leases.free_ended()
