"""Replaying, on a GPU where there is one, and on a stand-in that keeps a CUDA graph's rules."""

import gc
from contextlib import contextmanager

import pytest
import torch

from pasbr.model.network.devices import CudaGraphRunner


def _on_a_stand_in(function, monkeypatch):
    """As with a CUDA graph, a replay reads the tensors that were captured, and overwrites their result."""
    captured = []

    def recorded(*inputs):
        captured[:] = inputs, function(*inputs)
        return captured[1]

    class Graph:
        def replay(self):
            self.result.copy_(function(*self.inputs))

    @contextmanager
    def capturing(graph, **_):
        assert not gc.isenabled()
        yield
        graph.inputs, graph.result = captured

    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", capturing)
    replayed = CudaGraphRunner(recorded, torch.device("cpu"))
    replayed._capture, replayed._pool, replayed.EAGER_CALLS = True, None, 0
    return replayed


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_replay_leaves_earlier_inputs_alone(device, monkeypatch):
    """The engine keeps each filter's mask on the device, and hands it in again and again."""
    on_gpu = device == "cuda"
    replayed = (
        CudaGraphRunner(torch.neg, torch.device(device)) if on_gpu else _on_a_stand_in(torch.neg, monkeypatch)
    )
    masks = {number: torch.full((3,), float(number), device=device) for number in (1, 2)}
    for number in (1, 1, 1, 1, 1, 2, 1, 2):
        assert replayed(masks[number]).tolist() == [-number] * 3
    assert gc.isenabled()
