"""Making a dense log's model ready for new items."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from ...data.log import Sessions
from ...model.network.embedding import FeatureEmbedding
from ...model.network.trained import TrainedModel

# Below this many samples an item, training meets enough rare items to learn the categories' vectors itself.
DENSE = 30
# A catalogue with more unclicked items than this has taught the categories' vectors what those are worth.
MAX_UNCLICKED_SHARE = 0.1
# This puts a new item about half way up its category. With the whole mean, it would beat nearly all of it.
SHARE = 0.2


def is_dense(model: TrainedModel, sessions: Sessions) -> bool:
    """Whether a model of these sessions is to be centred."""
    is_learned = np.asarray(model.own.any(axis=1))
    return bool(
        isinstance(model.network.embed, FeatureEmbedding)
        and sessions.sample_count >= DENSE * len(is_learned)
        and is_learned.mean() >= 1 - MAX_UNCLICKED_SHARE
    )


def centred(model: TrainedModel, sessions: Sessions) -> TrainedModel:
    """Move part of what a category's own vectors have in common into the category's vector.

    A trained item's sum stays the same. A new item, which has no own vector, then starts among its category's.
    """
    return _shifted(model, SHARE) if is_dense(model, sessions) else model


def uncentred(model: TrainedModel) -> TrainedModel:
    """The inverse, without which each retraining would move a further share."""
    return _shifted(model, -SHARE / (1 - SHARE))


def _shifted(model: TrainedModel, share: float) -> TrainedModel:
    is_learned = np.asarray(model.own.any(axis=1))
    catalogue, network, own = model.catalogue, deepcopy(model.network), model.own.copy()
    categories = catalogue.features(own).category
    rows = np.flatnonzero(is_learned & (categories > 0))
    shared = np.zeros((len(catalogue.category_names), own.shape[1]), np.float32)
    np.add.at(shared[:, :-1], categories[rows], own[rows, :-1])  # the last column is the trend
    shared *= share / np.bincount(categories[rows], minlength=len(shared)).clip(min=1)[:, None]
    own[rows] -= shared[categories[rows]]
    weights = network.get_parameter("embed.categories.weight").detach()
    weights += torch.as_tensor(shared, device=weights.device)
    return replace(model, network=network, own=own)
