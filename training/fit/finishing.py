"""From a fitted network to a model that can rank: centring, the signals' tables and the linear head."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from ...data.items import ItemTable
from ...data.log import Sessions
from ...model.config import ModelConfig
from ...model.network.embedding import FeatureEmbedding
from ...model.network.trained import TrainedModel
from ...model.ranking.strategies import all_components
from ..settings import Settings

# Below this many samples an item, training meets enough rare items to learn the categories' vectors itself.
DENSE = 30
# A catalogue with more unclicked items than this has taught the categories' vectors what those are worth.
MAX_UNCLICKED_SHARE = 0.1
# This puts a new item about half way up its category. With the whole mean, it would beat nearly all of it.
SHARE = 0.2


def count_tables(
    sessions: Sessions, items: ItemTable, config: ModelConfig, with_purchases: Sessions | None = None
) -> dict[str, np.ndarray]:
    """`with_purchases` has the same sessions, and among them those that are one purchase and nothing else."""
    counters = {each.count: each for each in all_components(config.learned_head)}  # subclasses share one
    counted = (
        count((each.counts_lone_purchases and with_purchases) or sessions, items, config)
        for count, each in counters.items()
    )
    return {name: table for tables in counted for name, table in tables.items()}


def needs_centring(model: TrainedModel, sessions: Sessions) -> bool:
    return bool(
        isinstance(model.network.embed, FeatureEmbedding)
        and sessions.sample_count >= DENSE * len(model.items)
        and model.is_trained.mean() >= 1 - MAX_UNCLICKED_SHARE
    )


def _centred(model: TrainedModel, share: float) -> TrainedModel:
    """Move a share of each category's mean ID embedding into the category's embedding.

    A trained item's sum stays the same. A new item, which has no ID embedding, then starts among its category's.
    """
    network, embeddings, categories = (
        deepcopy(model.network),
        model.id_embeddings.copy(),
        model.features().category,
    )
    rows = np.flatnonzero(model.is_trained & (categories > 0))
    shared = np.zeros((len(model.vocabulary.category_names), embeddings.shape[1]), np.float32)
    np.add.at(shared, categories[rows], embeddings[rows])
    shared *= share / np.bincount(categories[rows], minlength=len(shared)).clip(min=1)[:, None]
    embeddings[rows] -= shared[categories[rows]]
    weights = network.get_parameter("embed.categories.weight").detach()
    weights += torch.as_tensor(shared, device=weights.device)
    return replace(model, network=network, id_embeddings=embeddings)


def uncentred(model: TrainedModel) -> TrainedModel:
    """The inverse of centring, without which each retraining would move a further share."""
    return _centred(model, -SHARE / (1 - SHARE))


def finished(
    fitted: TrainedModel, sessions: Sessions, tables: dict[str, np.ndarray], settings: Settings
) -> TrainedModel:
    """All that is done to a model after it has left the trainer. `sessions` are those that it was fitted to."""
    model = _centred(fitted, SHARE) if needs_centring(fitted, sessions) else fitted
    # A copy, since the trainer may go on with its network.
    return replace(model, network=deepcopy(model.network), tables=tables, weights=settings.weights)
