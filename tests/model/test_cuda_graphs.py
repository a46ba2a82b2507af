"""Capturing and replaying: on a GPU where there is one, and on a stand-in that keeps CUDA's rules."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
import torch

from pasbr.model.network import cuda_graphs
from pasbr.model.network.cuda_graphs import POOLED_STREAMS, CudaGraphRunner

CALLS = CudaGraphRunner.EAGER_CALLS + 2


class Stream:
    def __init__(self, number):
        self.cuda_stream = number

    def wait_stream(self, _):
        pass

    def synchronize(self):
        pass


class Graph:
    """A replay reads the tensors that were captured, and overwrites their result."""

    def __init__(self, cuda):
        self.cuda = cuda

    def replay(self):
        assert self.workspace == self.cuda.workspaces[self.stream], "Its cuBLAS workspace was freed."
        self.cuda.replays += 1
        self.result.copy_(self.call())

    def __del__(self):
        self.cuda.freed_while_capturing |= self.cuda.capturing is not None
        self.cuda.workspaces[self.stream] += 1


class StandIn:
    """Streams come from a small pool, one capture runs at a time, and a thread must warm up before its first."""

    def __init__(self, monkeypatch):
        self.capturing, self.replays, self.freed_while_capturing = None, 0, False
        self.workspaces, self._thread = Counter(), threading.local()
        numbers = itertools.cycle(range(POOLED_STREAMS))
        monkeypatch.setattr(cuda_graphs, "_leases", cuda_graphs._Leases())
        monkeypatch.setattr(torch.cuda, "Stream", lambda: Stream(next(numbers)))
        monkeypatch.setattr(torch.cuda, "CUDAGraph", partial(Graph, self))
        monkeypatch.setattr(torch.cuda, "graph_pool_handle", object)
        for name in ("graph", "stream", "current_stream"):
            monkeypatch.setattr(torch.cuda, name, getattr(self, name))

    def current_stream(self):
        return getattr(self._thread, "stream", None)

    @contextmanager
    def stream(self, stream):
        before, self._thread.stream = self.current_stream(), stream
        try:
            yield
        finally:
            self._thread.stream = before

    @contextmanager
    def graph(self, graph, pool, stream, capture_error_mode):
        assert self.capturing is None and self._thread.is_warm
        graph.stream, graph.workspace = stream.cuda_stream, self.workspaces[stream.cuda_stream]
        before, self._thread.stream, self.capturing = self.current_stream(), stream, threading.get_ident()
        self._thread.graph = graph
        try:
            yield
        except RuntimeError:
            raise RuntimeError("operation failed due to a previous error during capture") from None
        finally:
            self.capturing = self._thread.graph = None
        self._thread.stream = before

    def runner(self, function, during_capture=lambda: None):
        def recorded(*inputs, **constants):
            result, self._thread.is_warm = function(*inputs, **constants), True
            if self.capturing == threading.get_ident():
                during_capture()
                self._thread.graph.call = partial(function, *inputs, **constants)
                self._thread.graph.result = result
            return result

        runner = CudaGraphRunner(recorded, torch.device("cpu"))
        runner._captures = True
        return runner


@pytest.fixture
def cuda(monkeypatch):
    return StandIn(monkeypatch)


def check_negates(runner, size=3, calls=CALLS):
    for number in range(calls):
        assert runner(torch.full((size,), number)).tolist() == [-number] * size
    return runner


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_replay_leaves_earlier_inputs_alone_and_follows_its_constants(device, request):
    """The engine keeps each filter's mask on the device, and hands it in again and again."""
    if device == "cuda":
        runner = CudaGraphRunner(torch.mul, torch.device(device))
    else:
        runner = request.getfixturevalue("cuda").runner(torch.mul)
    masks = {number: torch.full((3,), float(number), device=device) for number in (1, 2)}
    for number, factor in itertools.product((1, 1, 1, 1, 1, 2, 1, 2), (3, 5)):
        assert runner(masks[number], other=factor).tolist() == [factor * number] * 3


def test_no_swap_frees_the_workspace_of_a_model_that_stays(cuda):
    stays = check_negates(cuda.runner(torch.neg))
    for _ in range(3 * POOLED_STREAMS):
        check_negates(cuda.runner(torch.neg))
        check_negates(stays, calls=1)
    assert cuda.workspaces.total() == 3 * POOLED_STREAMS


def test_with_every_stream_in_use_a_runner_goes_without_graphs(cuda, caplog):
    runners = [check_negates(cuda.runner(torch.neg)) for _ in range(POOLED_STREAMS + 1)]
    assert cuda.replays == 2 * (len(runners) - 1)
    assert "every CUDA stream is in use" in caplog.text


def test_while_the_loader_captures_requests_neither_wait_nor_capture_nor_free(cuda):
    live, old = cuda.runner(torch.neg), [check_negates(cuda.runner(torch.neg))]

    def serve():
        check_negates(live)
        old.clear()

    with ThreadPoolExecutor(1) as event_loop:
        check_negates(cuda.runner(torch.neg, lambda: event_loop.submit(serve).result(60)))
        assert cuda.replays == 4 and cuda.workspaces[0] == 1 and not cuda.freed_while_capturing
        event_loop.submit(check_negates, live, calls=1).result()
    assert cuda.replays == 5


def test_a_thread_warms_up_before_it_captures(cuda):
    runner = check_negates(cuda.runner(torch.neg), calls=CudaGraphRunner.EAGER_CALLS)
    with ThreadPoolExecutor(1) as other:
        other.submit(check_negates, runner).result()
    assert cuda.replays == 2


def test_a_failed_capture_is_logged_once_and_the_function_runs_plainly(cuda, caplog):
    failures = []

    def fail():
        if failures:
            raise failures[0]

    runner = check_negates(cuda.runner(torch.neg, fail))
    failures.append(RuntimeError("operation not permitted when stream is capturing\nMore lines"))
    for size in (4, 5, 3):
        check_negates(runner, size)
    assert cuda.replays == 2 + CALLS and cuda.current_stream() is None
    (line,) = caplog.messages
    assert line.endswith("more slowly: operation not permitted when stream is capturing")
