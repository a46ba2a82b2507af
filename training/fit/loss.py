"""Softmax cross-entropy over the target, the session's own items and the batch's negatives."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...model.features import CandidateFeatures, ItemFeatures
from ...model.network.graphs import MASKED
from ...model.network.network import Network
from ...model.network.tolerance import Tolerances


class LocalBatch(NamedTuple):
    """A `Batch` with its negatives, whose items are numbered by their index in `items`."""

    items: Tensor  # the catalogue rows that the batch touches
    keys: Tensor
    rows: Tensor
    ends: Tensor
    targets: Tensor
    negatives: Tensor
    categories: (
        Tensor  # of `items`, numbered within the batch, so that its memory does not grow with the shop's
    )


def next_click_loss(
    network: Network, batch: LocalBatch, items: ItemFeatures[Tensor], log_q: Tensor, fixed_shapes: bool
) -> Tensor:
    encoding = network(batch.keys, items, (batch.rows, batch.ends), fixed_shapes)
    vectors = network.embed(items).to(encoding.vector.dtype)

    def candidates(numbers: Tensor) -> CandidateFeatures[Tensor]:
        chosen = vectors.index_select(0, numbers.flatten()).unflatten(0, numbers.shape)
        return CandidateFeatures(chosen, batch.categories[numbers], items.percentile[numbers])

    # Scored exactly: the target in column 0, then each other item of the prefix at its last position.
    positions = torch.arange(batch.keys.shape[1], device=batch.keys.device)
    is_latest = ~(batch.keys.unsqueeze(2) == batch.keys.unsqueeze(1)).triu(1).any(2)
    keys, targets = batch.keys[batch.rows], batch.targets.unsqueeze(1)
    is_rival = is_latest[batch.rows] & (positions <= batch.ends.unsqueeze(1)) & (keys != targets)
    exact = torch.cat([targets, torch.where(is_rival, keys, targets)], 1)
    repeats = torch.where(keys == targets, 0, positions + 1)
    tolerances = None
    if network.head.price_fit:
        count = min(network.category_count, len(batch.items))
        tolerances = Tolerances.of(keys, batch.ends, batch.categories, items.percentile, count)
    exact_scores = network.head(encoding, candidates(exact), repeats, tolerances)
    exact_scores = exact_scores + MASKED * functional.pad(~is_rival, (1, 0))

    sampled_scores = network.head(encoding, candidates(batch.negatives.unsqueeze(0)), None, tolerances)
    scores = torch.cat([exact_scores, sampled_scores - log_q[batch.negatives]], 1)
    # A negative that was scored exactly must not count twice.
    columns = torch.zeros_like(batch.items)
    columns[batch.negatives] = torch.arange(exact.shape[1], scores.shape[1], device=columns.device)
    hit = columns[exact]
    scores.scatter_add_(1, hit, MASKED * (hit > 0).float())
    return functional.cross_entropy(scores, torch.zeros_like(batch.targets))
