"""Fit the learned head by maximum a posteriori on the shortlists of held-out sessions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...common.arrays import offsets_of, ranks_in_groups
from ...data.histories import Histories
from ...data.items import ItemTable
from ...data.log import Sessions
from ...model.network.graphs import MASKED
from ...model.network.head import HeadNetwork
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.signals.network import NetworkScore
from ...model.ranking.signals.price import PriceFit
from ...model.ranking.strategies import LEARNED_SIGNALS, LINEAR_SIGNALS, NETWORK
from ..evaluation.ranking import prefix_requests
from ..settings import SIGNAL_KEYS, Settings

EPOCHS, MIN_STEPS, BATCH_SIZE, LEARNING_RATE = 6, 100, 128, 0.03
# The precision of the Gaussian prior around the starting head: on its direct weights, and on the others.
DIRECT_PRECISION, HIDDEN_PRECISION = 3.0, 30.0
# What each sample that the starting head has learned adds to both, and the most samples that count so.
SAMPLE_PRECISION, MAX_EVIDENCE = 0.02, 30_000
# One step between two items counts for this share of the samples at most, or for so many.
MAX_ALIKE_SHARE, MIN_ALIKE = 0.02, 5
MIN_DEVIATION = 0.25  # so that a signal which is rarely on does not become huge when it is standardised
# Before any fit, the network's score counts this much at least, and half of the rest at so many samples an item.
LEAST_TRUST, HALF_TRUST_DENSITY = 0.1, 1.0


def head_with(weights: Mapping[str, float]) -> HeadNetwork:
    """A head that is a weighted sum of these signals."""
    head = HeadNetwork(list(weights))
    head.direct.data = torch.tensor(list(weights.values()), dtype=torch.float32)
    return head


def starting_head(settings: Settings, samples_per_item: float) -> HeadNetwork:
    """The linear head's weights and the signals' priors. The fewer the clicks, the more content counts."""
    clicks = samples_per_item / (samples_per_item + HALF_TRUST_DENSITY)
    weights = {NetworkScore.name: LEAST_TRUST + (1 - LEAST_TRUST) * clicks}
    weights |= {signal.name: settings.weights[signal.name] for signal in LINEAR_SIGNALS}
    for group in LEARNED_SIGNALS:
        weights |= {name: (1 - clicks / 2) * group.priors.get(name, 0) for name in group.names}
    head = head_with(weights)
    if "price_emphasis" not in settings.chosen:
        head.price_factors.data *= weights[NetworkScore.name]
    return head


class Shortlists(NamedTuple):
    """Those that hold their target."""

    inputs: Tensor  # [samples, candidates, signals]
    price_fits: Tensor  # [samples, candidates, 2] by whether the session has visited the category
    counts: Tensor  # [samples, candidates] false for padding
    targets: Tensor  # [samples, candidates] what finding each is worth; 1 in all at most

    def part(self, samples: slice) -> "Shortlists":
        return Shortlists(*(column[samples] for column in self))


def is_usual(sessions: Sessions) -> np.ndarray:
    """For each sample, false once its step has come too often, as in a burst of alike sessions."""
    targets = np.setdiff1d(np.arange(len(sessions.items)), sessions.offsets)
    steps = sessions.items[targets - 1].astype(np.int64) << 32 | sessions.items[targets]
    return ranks_in_groups(steps, targets) < max(MIN_ALIKE, MAX_ALIKE_SHARE * len(steps))


def _shortlists(
    pipeline: Pipeline,
    sessions: Sessions,
    items: ItemTable,
    is_fair: np.ndarray,
    histories: Histories | None = None,
) -> Iterator[list[np.ndarray]]:
    usual, first = is_usual(sessions), 0
    for requests, targets in prefix_requests(pipeline, sessions, items, histories=histories):
        targets, first = np.where(usual[first : first + len(targets)], targets, -1), first + len(targets)
        batch = pipeline.batch(requests)
        if not (placed := [number for number, query in enumerate(batch.queries) if NETWORK.applies(query)]):
            continue
        batch = pipeline.batch([requests[number] for number in placed]) if len(placed) < len(batch) else batch
        scored = pipeline.score(NETWORK, batch)
        assert scored.inputs is not None
        price_fit, visited = pipeline.component(PriceFit).by_visit(batch, scored.rows)
        counts = (scored.rows >= 0) & is_fair[scored.rows]
        is_target = (scored.rows == targets[placed, None]) & counts
        price_fits = np.stack([price_fit * ~visited, price_fit * visited], axis=2)
        parts = scored.inputs.transpose(1, 2, 0).astype(np.float16), price_fits, counts, is_target
        yield [part[is_target.any(axis=1)] for part in parts]


def shortlists(
    pipeline: Pipeline,
    parts: Sequence[Sessions],
    items: ItemTable,
    is_fair: np.ndarray,
    histories: Histories | None = None,
) -> tuple[Shortlists, list[int]]:
    """Of each part in turn, and how many each has. The pipeline's head must have price factors of 1.

    `is_fair` says by row which items to learn from.
    """
    return joined([list(_shortlists(pipeline, sessions, items, is_fair, histories)) for sessions in parts])


def joined(found: Sequence[Sequence[list[np.ndarray]]]) -> tuple[Shortlists, list[int]]:
    """From each part's batches, which have a `Shortlists`' columns in any width; and how many each part has."""
    sizes, batches = [sum(len(batch[0]) for batch in own) for own in found], [*chain.from_iterable(found)]
    if not any(sizes):
        return Shortlists(*torch.zeros(4, 0)), sizes
    width = max(batch[0].shape[1] for batch in batches)
    columns = [np.zeros((sum(sizes), width, *column.shape[2:]), column.dtype) for column in batches[0]]
    for first, batch in zip(
        offsets_of(np.array([len(batch[0]) for batch in batches])), batches, strict=False
    ):
        for column in columns:
            part = batch.pop(0)  # which frees it
            column[first : first + len(part), : part.shape[1]] = part
    return Shortlists(*map(torch.from_numpy, columns)), sizes


def _rescaled(head: HeadNetwork, shifts: Tensor, scales: Tensor) -> HeadNetwork:
    """The head that reads `(signal - shift) / scale`, and scores alike but for a constant."""
    head = deepcopy(head)
    head.biases.data += head.hidden.data @ shifts
    head.hidden.data *= scales
    head.direct.data *= scales
    return head


def cross_fits(start: HeadNetwork, lists: Shortlists, cut: int, chosen: Collection[str]) -> list[HeadNetwork]:
    """The head of all the lists; one that has not seen those before `cut`; and one that has not seen the rest."""
    return [fit_head(start, lists.part(each), chosen) for each in (slice(None), slice(cut, None), slice(cut))]


def fit_head(start: HeadNetwork, lists: Shortlists, chosen: Collection[str]) -> HeadNetwork:
    """Softmax cross-entropy over each shortlist. A signal whose setting the user has chosen keeps its weight."""
    if not len(lists.targets):
        return start
    random, count = torch.Generator().manual_seed(0), len(lists.targets)
    some = slice(None, None, 1 + count // 500)
    values = lists.inputs[some][lists.counts[some]].float()
    means, deviations = values.mean(0), values.std(0, correction=0)
    kept = {signal.name for signal, key in SIGNAL_KEYS.items() if key in chosen}
    is_free = torch.tensor([name not in kept for name in start.signals]) & (deviations > 1e-3)
    deviations = deviations.clamp(min=MIN_DEVIATION)

    head = _rescaled(start, means, deviations)
    if not head.output.any():
        head.hidden.data = torch.randn(head.hidden.shape, generator=random) * is_free / len(means) ** 0.5
    weights = head.direct, head.price_factors, head.hidden, head.biases, head.output
    masks, origins = (
        (is_free, "price_emphasis" not in chosen, is_free, 1, 1),
        [each.detach().clone() for each in weights],
    )
    learned = SAMPLE_PRECISION * float(head.evidence)
    pulls = [(prior + learned) / count for prior in [DIRECT_PRECISION] * 2 + [HIDDEN_PRECISION] * 3]

    optimizer = torch.optim.Adam(weights, betas=(0.9, 0.99), fused=True)
    steps, size = max(MIN_STEPS, EPOCHS * count // BATCH_SIZE), min(count, BATCH_SIZE)
    order = torch.cat([torch.randperm(count, generator=random) for _ in range(steps * size // count + 1)])
    for step, batch in zip(range(steps), order.split(size), strict=False):
        inputs, price_fits, counts, targets = (part.index_select(0, batch) for part in lists)
        standardised = inputs.float().sub_(means).div_(deviations).flatten(0, 1)
        scores = head(standardised.T).view_as(counts) + price_fits @ head.price_factors
        optimizer.zero_grad()
        functional.cross_entropy(scores.masked_fill(~counts, MASKED), targets.float()).backward()
        for weight, origin, pull, mask in zip(weights, origins, pulls, masks, strict=True):
            assert weight.grad is not None
            weight.grad.add_(weight.data - origin, alpha=pull).mul_(mask)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 10, 1 - step / steps)
        optimizer.step()
        head.price_factors.data.clamp_(min=0)
    head.evidence.add_(count).clamp_(max=MAX_EVIDENCE)
    return _rescaled(head, -means / deviations, 1 / deviations)
