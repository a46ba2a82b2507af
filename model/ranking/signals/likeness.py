"""How alike a candidate and the session's clicks are: by their vectors, category paths and brands."""

from types import MappingProxyType

import numpy as np

from ..batch import Batch
from ..components import SignalGroup

AGE_DECAY = 0.8


def last_and_mean(batch: Batch) -> np.ndarray:
    """`[queries, 2, ages]` weights that pick the last click, and that give a decayed mean. A set has a plain mean."""
    if last_and_mean not in batch.memo:
        recent = batch.inputs.recent
        weights = batch.memo[last_and_mean] = np.zeros((len(recent), 2, recent.shape[1]), np.float32)
        is_set = batch.queries[0].input.is_set
        decayed = (recent >= 0) * (1 if is_set else AGE_DECAY) ** np.arange(recent.shape[1], dtype=np.float32)
        weights[:, 0, 0], weights[:, 1] = 1, decayed / np.maximum(decayed.sum(axis=1, keepdims=True), 1e-9)
        if is_set:
            weights[:, 0] = weights[:, 1]
    return batch.memo[last_and_mean]


class VectorLikeness(SignalGroup):
    names = "cosine_to_last", "highest_cosine", "mean_cosine"

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        clicked = self.index.engine.item_vectors(batch.inputs.recent)
        clicked[:, :, -1] = 0  # the bias
        cosines = self.index.engine.products(clicked, rows)
        return [
            cosines[:, 0],
            cosines.max(axis=1, initial=0),
            cosines.sum(axis=1) / batch.inputs.lengths[:, None],
        ]


def same_shares(weights: np.ndarray, clicked: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each of the `[queries, kinds, clicks]` weights, the share of the clicks that has a candidate's code."""
    is_same = (clicked[:, :, None] == codes[:, None, :]).astype(np.float32)
    return (weights @ is_same).transpose(1, 0, 2) * (codes != 0)


class CategoryLikeness(SignalGroup):
    """Whether the category is the same, and what share of the candidate's path is."""

    names = "category_of_last", "category_of_session", "path_of_last", "path_of_session"

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        paths = self.index.paths.take(rows, axis=1) * (self.catalogue.categories.column.take(rows) > 0)
        same = total = same_shares(last_and_mean(batch), batch.inputs.paths[0], paths[0])
        for clicked, level in zip(batch.inputs.paths[1:], paths[1:], strict=True):
            shares = same_shares(last_and_mean(batch), clicked, level)
            same, total = np.where(level != 0, shares, same), total + shares
        return [
            *same,
            *(total / (paths != 0).sum(axis=0, dtype=np.float32).clip(min=1) if len(paths) > 1 else total),
        ]


class BrandLikeness(SignalGroup):
    names = "brand_of_last", "brand_of_session"
    priors = MappingProxyType(dict.fromkeys(names, 0.7))

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        clicked = self.catalogue.brands.column.take(batch.inputs.recent)
        return (
            [*same_shares(last_and_mean(batch), clicked, self.catalogue.brands.column.take(rows))]
            if clicked.any()
            else []
        )
