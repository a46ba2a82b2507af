"""The guard around a GPU's engine. Here that engine runs on the CPU, with a GPU's shapes and half precision."""

import numpy as np
import pytest
import torch

from pasbr.common.errors import PasbrError
from pasbr.data.catalogue import Catalogue
from pasbr.home.registry import Home
from pasbr.model.engines import guarded, open_engine
from pasbr.model.engines.guarded import GuardedEngine
from pasbr.model.network.cuda_graphs import CudaGraphRunner
from pasbr.model.network.engine import TorchEngine, load_head, load_network
from pasbr.model.ranking.pipeline import Pipeline


@pytest.fixture(scope="module")
def bundle(demo_home):
    return Home(demo_home).open()


@pytest.fixture
def engine(bundle):
    engine = TorchEngine(load_network(bundle), load_head(bundle), fixed_shapes=True)
    engine._halves = engine._halves.half()
    return engine


def warmed_up(bundle, engine):
    checked = GuardedEngine(engine, lambda: open_engine(bundle, "cpu", "torch"), bundle.config.max_clicks)
    pipeline = Pipeline(bundle, checked, Catalogue(bundle.packed_items))
    pipeline.warm_up()
    return pipeline


def test_a_sound_engine_passes(bundle, engine):
    index = warmed_up(bundle, engine).index
    assert np.array_equal(index.engine.item_vectors(np.arange(9)), engine.item_vectors(np.arange(9)))


def stale_replays(function):
    """As a CUDA graph that has lost its inputs: it repeats the answer of the call that it was captured in."""
    answers = {}

    def replay(first, *others):
        earlier = answers.setdefault(first.shape, [])
        earlier.append(function(first, *others))
        return earlier[: CudaGraphRunner.EAGER_CALLS + 1][-1]

    return replay


FAULTS = {
    "imprecise": ("embed", lambda embed: lambda items: embed(items) * 1.02, "items' vectors"),
    "stale": ("_run_encode", stale_replays, "sessions' vectors"),
    "not a number": ("products", lambda products: lambda *given: products(*given) * np.nan, "scores"),
    "no filter": ("_penalty", lambda penalty: lambda allowed: -penalty(allowed), "on sale"),
    "wrong items": ("search", lambda search: lambda vectors, *rest: search(-vectors, *rest), "best items"),
}


@pytest.mark.parametrize(("part", "spoil", "named"), FAULTS.values(), ids=FAULTS)
def test_an_engine_that_differs_from_the_cpu_is_refused(bundle, engine, part, spoil, named):
    setattr(engine, part, spoil(getattr(engine, part)))
    with pytest.raises(PasbrError, match=f"disagree on .*{named}"):
        warmed_up(bundle, engine)


@pytest.mark.parametrize(
    ("error", "is_fatal"),
    [
        (
            torch.AcceleratorError("CUDA error: an illegal memory access was encountered\nFor debugging…"),
            True,
        ),
        (RuntimeError("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx`"), True),
        (Exception("[ONNXRuntimeError] : 1 : FAIL : CUDA failure 719: unspecified launch failure"), True),
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 4.00 GiB."), False),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), False),
        (IndexError("index 7 is out of bounds"), False),
    ],
)
def test_only_a_cuda_error_reaches_the_handlers(monkeypatch, error, is_fatal):
    told = []
    monkeypatch.setattr(guarded, "cuda_error_handlers", [told.append])
    with pytest.raises(type(error)), guarded.watching_for_cuda_errors():
        raise error
    assert told == str(error).splitlines()[:is_fatal]
