"""What a GPU captures, on fake tensors. They have a device, a type and a shape, but no values to depend on."""

import ctypes
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pasbr.model.features import ItemFeatures
from pasbr.model.network import engine
from pasbr.model.network.network import Network
from pasbr.model.network.trained import TrainingItems
from pasbr.training.fit.learner import Learner, Objective
from pasbr.training.fit.loss import LocalBatch, next_click_loss
from pasbr.training.fit.row_optimizer import RowOptimizer
from pasbr.training.fit.trainer import Trainer
from pasbr.training.settings import PRESETS
from support.models import CATEGORIES, bare_items, padded, random_items, sessions_of

GPU = torch.device("cuda", 0)
SMALL = {"width": 8, "max_clicks": 3, "negatives": 16}
CUDA_TYPE, META_TYPE = 1, 14  # in c10::DeviceType


class OnlyOnTheGpu(TorchDispatchMode):
    """A CUDA graph can hold no copy from or to the host."""

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        if operation.namespace == "prim":  # such as asking a fake tensor for its device
            return result
        tensors = [each for each in tree_leaves((arguments, keywords, result)) if torch.is_tensor(each)]
        assert all(each.is_cuda for each in tensors), f"{operation} involves the host."
        return result


@pytest.fixture
def fake_gpu():
    """PyTorch's CPU build has no device guard for CUDA, which indexing asks for. The meta device's does nothing."""
    library = ctypes.CDLL(str(next(Path(torch.__file__).parent.glob("lib/libc10.*"))))
    guards = (ctypes.c_void_p * (META_TYPE + 1)).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    own, guards[CUDA_TYPE] = guards[CUDA_TYPE], guards[CUDA_TYPE] or guards[META_TYPE]
    try:
        yield
    finally:
        guards[CUDA_TYPE] = own


@contextmanager
def faked(*tensors):
    with FakeTensorMode():
        yield [torch.empty(each.shape, dtype=each.dtype, device=GPU) for each in tensors]


def network_on_gpu(preset):
    with GPU:
        return Network(PRESETS[preset].changed(SMALL).model, CATEGORIES)


def trainer_and_batch(preset):
    sessions, settings = sessions_of([[1, 2, 1, 3], [4, 5]]), PRESETS[preset].changed(SMALL)
    trainer = Trainer(
        sessions, TrainingItems(bare_items(40)), settings, torch.device("cpu"), fixed_shapes=True
    )
    return trainer, trainer._localised(next(trainer._batches.epoch(4, 0, np.random.default_rng(0))))


@pytest.mark.parametrize(
    "region",
    [
        lambda x: x.nonzero(),
        lambda x: x.sum().item(),
        lambda x: x.cpu(),
        lambda x: x[torch.arange(2)],
        lambda x: x * torch.tensor([2.0], device=GPU),
    ],
)
def test_what_cannot_be_captured_is_noticed(fake_gpu, region):
    with faked(torch.zeros(3)) as (x,), OnlyOnTheGpu():
        assert (x[1:] * 2).is_cuda
        with pytest.raises((AssertionError, RuntimeError), match=r"aten\."):
            region(x)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_engines_regions(fake_gpu, preset):
    tensors = torch.zeros(1024, 8), torch.zeros(1024), padded([[1, 2, 1], [4]]), *random_items()
    with faked(*tensors) as (table, penalties, keys, *items):
        network = network_on_gpu(preset).eval()
        with OnlyOnTheGpu():
            vectors = engine._encode(network, True, keys, *items).vector
            rows, lowest = engine._search(table.half(), vectors, penalties.half(), size=96)
            products = engine._products(table, vectors.unsqueeze(1), rows)
    assert (products.shape, products.dtype, lowest.dtype) == ((2, 1, 96), torch.float32, torch.float32)


@pytest.mark.parametrize(
    ("gigabytes", "items", "sessions"), [(80, 10**6, 2048), (80, 10**7, 128), (16, 10**7, 32)]
)
def test_a_search_takes_as_many_sessions_as_the_gpu_has_room_for(
    fake_gpu, monkeypatch, gigabytes, items, sessions
):
    properties = SimpleNamespace(total_memory=gigabytes * 2**30)
    with faked():
        on_gpu = engine.TorchEngine(network_on_gpu("default"))
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
        on_gpu.reserve(items)
    assert on_gpu._searched_at_once == sessions


@pytest.mark.filterwarnings("ignore:CUDA is not available")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_training_steps_loss_in_mixed_precision_and_its_update_of_the_table(fake_gpu, preset, request):
    trainer, batch = trainer_and_batch(preset)
    # `torch.autocast` switches itself off without a GPU. CUDA's rules for it are not the CPU's.
    request.addfinalizer(partial(torch.set_autocast_dtype, "cuda", torch.get_autocast_dtype("cuda")))
    request.addfinalizer(partial(torch.set_autocast_enabled, "cuda", False))
    torch.set_autocast_dtype("cuda", torch.bfloat16)
    torch.set_autocast_enabled("cuda", True)
    columns = (column[batch.items] for column in (trainer._log_q, *trainer._features))
    with faked(trainer._rate, *batch, *columns) as (rate, *tensors):
        batch, (log_q, *items) = LocalBatch(*tensors[: len(batch)]), tensors[len(batch) :]
        network, table = (
            network_on_gpu(preset).requires_grad_(False),
            RowOptimizer(items[0], 0.1, items[0].new_ones(len(items[0]))),
        )
        with OnlyOnTheGpu():
            assert network.encoder.prediction(network.encoder.prediction.weight).dtype == torch.bfloat16
            loss = next_click_loss(network, batch, ItemFeatures(*items), log_q, fixed_shapes=True)
            table.step(batch.items, values := table.read(batch.items), values, rate)
    assert (loss.shape, loss.dtype) == ((), torch.float32)


def test_a_whole_training_step_never_looks_at_the_data():
    """On fake CPU tensors, since autograd needs a real GPU to run a backward pass on CUDA ones."""
    trainer, batch = trainer_and_batch("default")
    trainer._learner = Learner(Objective(trainer.network.train(), True), trainer._optimizer)
    trainer._step(*batch)  # which makes the optimiser's state, as the calls before a capture do
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        trainer._step(*map(mode.from_tensor, batch))
    assert mode.is_our_fake(trainer.network.encoder.prediction.weight.grad)
