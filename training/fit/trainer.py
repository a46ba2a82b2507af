"""Fitting a network and its item table to sessions."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...common.errors import PasbrError
from ...data.counting import co_visits, session_counts
from ...data.log import Sessions
from ...model.config import ModelConfig
from ...model.features import ItemFeatures
from ...model.network.cuda_graphs import CudaGraphRunner
from ...model.network.embedding import TABLE_DEVIATION
from ...model.network.engine import as_tensors
from ...model.network.network import Network
from ...model.network.operations import dropout_generator
from ...model.network.trained import TrainedModel, TrainingItems
from ..settings import Settings
from .batches import Batch, Batches
from .distributed import SharedLearner, is_shared
from .embeddings import pulled_together, shrinkage_factors, smoothed_vectors
from .learner import Learner, Objective
from .loss import LocalBatch
from .negatives import NegativeSampler
from .row_optimizer import RowOptimizer

NetworkFactory = Callable[[ModelConfig, int], Network]

WARM_UP_SHARE = 0.03
# With fixed shapes, a batch's item count is rounded up to this, so that a few CUDA graphs serve all batches.
ITEM_MULTIPLE = 2048


class Trainer:
    """The same settings, sessions and kind of CPU give the same model."""

    def __init__(
        self,
        sessions: Sessions,
        items: TrainingItems,
        settings: Settings,
        device: torch.device,
        make_network: NetworkFactory = Network,
        fixed_shapes: bool | None = None,
    ) -> None:
        self._sessions, self._items, self._settings, self._device = sessions, items, settings, device
        fit = settings.fit
        torch.manual_seed(fit.seed)
        self._random = np.random.default_rng(fit.seed)
        self.network = make_network(settings.model, len(items.vocabulary.category_names)).to(device)
        self._noise = torch.Generator().set_state(torch.get_rng_state())
        on_gpu = device.type == "cuda"
        self._fixed_shapes = on_gpu and not is_shared() if fixed_shapes is None else fixed_shapes
        self._batches = Batches(
            self._training_set(),
            settings.model.max_clicks,
            shared=self.network.shares_prefixes and not self._fixed_shapes,
            padded=self._fixed_shapes,
        )
        self.epochs, self.samples_per_epoch = fit.epochs, self._batches.sample_count
        self.steps_per_epoch = math.ceil(self.samples_per_epoch / fit.batch_size)
        self._steps_done = 0
        self._epoch_random = self._random.bit_generator.state  # as it was when this epoch began

        # A session of one click is no sample, and teaches nothing about its item.
        clicks = np.bincount(sessions.items, minlength=len(items))
        clicks -= np.bincount(sessions.items[sessions.offsets[:-1][sessions.lengths == 1]], None, len(clicks))
        self._counts = counts = self._session_counts()
        self._final_shrinkage = shrinkage_factors(counts, fit.shrinkage) * (counts > 0)
        # A training sample is one of those sessions itself, so it may lean on the others alone.
        self._shrinkage = torch.as_tensor(
            shrinkage_factors(np.append(counts, 0) - 1, fit.shrinkage), device=device
        )
        self._sampler = NegativeSampler(clicks, fit.negatives, self._random)
        # Each table ends in a spare row, which padding points at.
        features = items.features(self._starting_vectors())
        spare = ItemFeatures(*(np.concatenate([column, np.zeros_like(column[:1])]) for column in features))
        self._features, self._categories = as_tensors(spare, device), spare.category
        self._log_q = torch.as_tensor(np.append(self._sampler.log_q, np.float32(0)), device=device)
        speeds = torch.as_tensor(np.append(self._row_speeds(), 1), dtype=torch.float32, device=device)
        self._table = RowOptimizer(self._features.id_embedding, fit.item_weight_decay, speeds)
        self._rate = torch.zeros((), device=device)
        self._optimizer = torch.optim.AdamW(
            self.network.parameters(),
            self._rate,
            weight_decay=fit.weight_decay,
            fused=True,
            capturable=on_gpu,
        )
        self._loss_sum = torch.zeros((), device=device)
        self._run_step = CudaGraphRunner(self._step, device, capture=self._fixed_shapes)

    def _training_set(self) -> Sessions:
        """What an epoch goes through."""
        return self._sessions

    def _session_counts(self) -> np.ndarray:
        return session_counts(self._sessions, len(self._items))

    def _row_speeds(self) -> np.ndarray:
        """Each ID embedding's learning rate, as a multiple of the network's."""
        return np.ones(len(self._items))

    @cached_property
    def _co_visits(self) -> sparse.csr_array:
        return co_visits(self._sessions, len(self._items), self._settings.model.max_clicks)

    def _starting_vectors(self) -> np.ndarray:
        model, length = self._settings.model, self._settings.fit.smoothed_start
        noise = self._random.standard_normal((len(self._items), model.width), np.float32)
        if not length:
            return noise * TABLE_DEVIATION
        return length * smoothed_vectors(self._co_visits, model.width, self._random) + noise * (
            TABLE_DEVIATION / 5
        )

    def epoch(self) -> Iterator[int]:
        """Train to the end of the epoch, yielding the number of samples after each step."""
        fit = self._settings.fit
        self.network.train()
        learner = Learner(Objective(self.network, self._fixed_shapes), self._optimizer)
        self._learner = SharedLearner(learner, self._noise) if is_shared() else learner
        random = self._random
        if self.steps_into_epoch:
            random = np.random.default_rng()
            random.bit_generator.state = self._epoch_random
        else:
            self._loss_sum.zero_()
            self._epoch_random = random.bit_generator.state
        for batch in islice(
            self._batches.epoch(fit.batch_size, fit.recency, random), self.steps_into_epoch, None
        ):
            progress = (self._steps_done + 0.5) / (self.steps_per_epoch * fit.epochs)
            share = min(progress / WARM_UP_SHARE, (1 - progress) / (1 - WARM_UP_SHARE))
            self._rate.fill_(fit.learning_rate * share)
            self._run_step(*self._localised(batch))
            self._steps_done += 1
            yield len(batch.targets)
        if not math.isfinite(self.epoch_loss):
            raise PasbrError("Training diverged. Try a lower --set learning_rate.")

    @property
    def epoch_loss(self) -> float:
        """The mean loss of the epoch that ended last."""
        return float(self._loss_sum) / self.samples_per_epoch

    @property
    def progress(self) -> float:
        """From 0 to 1, over all epochs."""
        return self._steps_done / (self.steps_per_epoch * self.epochs)

    @property
    def steps_into_epoch(self) -> int:
        return self._steps_done % self.steps_per_epoch

    def state(self) -> dict[str, Any]:
        """All that a trainer which was built alike needs in order to carry on from this step."""
        return {
            "network": self.network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "tensors": [*self._table.state(), self._loss_sum],
            "steps": self._steps_done,
            "random": [self._random.bit_generator.state, self._epoch_random, self._noise.get_state()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._optimizer.param_groups[0]["lr"] = self._rate  # loading left a copy there
        for tensor, saved in zip([*self._table.state(), self._loss_sum], state["tensors"], strict=True):
            tensor.copy_(saved)
        self._steps_done = state["steps"]
        self._random.bit_generator.state, self._epoch_random, noise = state["random"]
        self._noise.set_state(noise)

    def model(self) -> TrainedModel:
        """The model as it stands. Items that no sample had were only ever negatives, and lose that vector."""
        embeddings = self._table.read_all()[:-1].cpu().numpy() * self._final_shrinkage[:, None]
        if self._settings.model.architecture == "default":
            embeddings[:, -1] = 0  # which that network never reads
        if pull := self._settings.fit.neighbour_pull:
            embeddings = pulled_together(embeddings, self._co_visits, self._counts, pull)
        return TrainedModel(self.network.eval(), self._items, embeddings)

    def _localised(self, batch: Batch) -> LocalBatch:
        is_click = batch.keys >= 0
        parts = batch.keys[is_click], batch.targets, self._sampler.draw()
        items, numbers = np.unique(np.concatenate(parts), return_inverse=True)
        clicks, targets, negatives = np.split(numbers, [len(parts[0]), len(parts[0]) + len(parts[1])])
        keys = batch.keys.copy()
        keys[is_click] = clicks
        if self._fixed_shapes:
            items = np.pad(items, (0, -len(items) % ITEM_MULTIPLE), constant_values=len(self._items))
        categories = np.unique(self._categories[items], return_inverse=True)[1]
        arrays = items, keys, batch.rows, batch.ends, targets, negatives, categories
        return LocalBatch(*map(torch.from_numpy, arrays))

    def _step(self, *tensors: Tensor) -> None:
        batch = LocalBatch(*tensors)
        embeddings = self._table.read(batch.items).requires_grad_()
        shrunk = embeddings * self._shrinkage[batch.items].unsqueeze(1)
        items = ItemFeatures(shrunk, *(column[batch.items] for column in self._features[1:]))
        # A CUDA graph replays the device's own generator.
        token = dropout_generator.set(self._noise if self._device.type == "cpu" else None)
        try:
            loss = self._learner.step(batch, items, self._log_q[batch.items])
        finally:
            dropout_generator.reset(token)
        assert embeddings.grad is not None
        self._table.step(batch.items, embeddings, embeddings.grad, self._rate)
        self._loss_sum += loss * len(batch.targets)
