"""Training under `torchrun`, with DistributedDataParallel.

Rank 0 runs the command: it alone reads the log, holds the item table and writes to the home. The other ranks
take a share of each batch, so they need no files, and the batches are those of a single process.
"""

import gc
import io
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from ...common.errors import PasbrError
from ...common.memory import reuse_freed_memory
from ...model.features import ItemFeatures
from ...model.network.devices import choose_device
from .learner import Learner
from .loss import LocalBatch

# The other ranks wait while rank 0 reads, judges and exports, or sleeps between retrainings.
PATIENCE = timedelta(days=365)


def is_shared() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _send(message: Any) -> None:
    torch.save(message, buffer := io.BytesIO())
    distributed.broadcast_object_list([buffer.getvalue()], device=torch.device("cpu"))


def _receive() -> Any:
    received: list[Any] = [None]
    distributed.broadcast_object_list(received, device=torch.device("cpu"))
    # What rank 0 has on its GPU comes to this rank's.
    devices = {"cuda:0": f"cuda:{os.environ['LOCAL_RANK']}"}
    return torch.load(io.BytesIO(received[0]), devices, weights_only=False)


class Share:
    """One rank's part in each step."""

    def __init__(self, learner: Learner) -> None:
        parallel = DistributedDataParallel(learner.objective, find_unused_parameters=True)
        self._learner = Learner(parallel, learner.optimizer)

    def step(self, batch: LocalBatch, items: ItemFeatures[Tensor], log_q: Tensor, rate: Tensor) -> Tensor:
        """On rank 0, the whole batch's gradient for `items.id_embedding`, with its loss in a last row."""
        count, rank, ranks = len(batch.targets), distributed.get_rank(), distributed.get_world_size()
        first, end = count * rank // ranks, count * (rank + 1) // ranks
        # Every rank must take the step, so one without samples borrows a sample, at no weight.
        mine = slice(first, max(end, first + 1))
        rows = batch.rows[mine]
        part = batch._replace(
            keys=batch.keys[rows[0] : rows[-1] + 1],
            rows=rows - rows[0],
            ends=batch.ends[mine],
            targets=batch.targets[mine],
        )
        embeddings = items.id_embedding.detach().requires_grad_()
        self._learner.optimizer.param_groups[0]["lr"] = rate
        loss = self._learner.step(
            part, items._replace(id_embedding=embeddings), log_q, ranks * (end - first) / count
        )
        assert embeddings.grad is not None
        result = torch.cat([embeddings.grad, loss.expand(1, embeddings.shape[1])]) / ranks
        distributed.reduce(result, 0)
        return result


class SharedLearner:
    """Rank 0's `Learner` for one epoch. It starts the other ranks from its own weights and optimiser."""

    def __init__(self, learner: Learner, noise: torch.Generator) -> None:
        self._optimizer = learner.optimizer
        _send({"device": next(learner.objective.parameters()).device.type})
        _send({"learner": learner, "seed": int(torch.randint(2**31, (), generator=noise))})
        self._share = Share(learner)

    def step(self, batch: LocalBatch, items: ItemFeatures[Tensor], log_q: Tensor) -> Tensor:
        work = (
            batch,
            items._replace(id_embedding=items.id_embedding.detach()),
            log_q,
            self._optimizer.param_groups[0]["lr"],
        )
        _send({"step": work})
        result = self._share.step(*work)
        items.id_embedding.backward(result[:-1])
        return result[-1, 0]


def _take_own_gpu() -> None:
    """Only once rank 0 trains on a GPU. With --device cpu, a machine may have more ranks than GPUs."""
    choose_device("cuda")
    if (rank := int(os.environ["LOCAL_RANK"])) >= (count := torch.cuda.device_count()):
        raise PasbrError(
            f"Each process needs a GPU of its own, and this machine has {count}. "
            "Lower --nproc-per-node, or use --device cpu."
        )
    torch.cuda.set_device(rank)


def _follow() -> None:
    reuse_freed_memory(megabytes=512)
    share = None
    while order := _receive():
        if "device" in order:
            if order["device"] == "cuda":
                _take_own_gpu()
        elif "learner" in order:
            torch.manual_seed(order["seed"] + distributed.get_rank())
            share = Share(order["learner"])
        elif share:
            share.step(*order["step"])


def run_under_torchrun(command: Callable[[], None]) -> None:
    # NCCL touches no GPU until it is handed a tensor on one.
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=PATIENCE
    )
    if distributed.get_rank():
        try:
            _follow()
        except PasbrError as error:
            raise SystemExit(f"Error: {error}") from None
    else:
        try:
            command()
        except SystemExit as ending:
            # After a failure the others may be half way through a step, and torchrun ends them.
            if ending.code:
                raise
        _send(None)
    # Gloo's threads abort the process if they still hold a tensor when Python shuts down. They end with the
    # process group, which the collector must first free of its DistributedDataParallel modules.
    is_follower = distributed.get_rank() > 0
    gc.collect()
    distributed.destroy_process_group()
    if is_follower:
        os._exit(0)  # it has written nothing, so it can skip that shutdown altogether
