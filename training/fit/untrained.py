"""The network of a shop that has next to no clicks. It matches categories and price levels, and nothing else."""

import numpy as np
import torch

from ...data.items import ItemTable
from ...model.config import ModelConfig
from ...model.features import PRICE_LEVELS
from ...model.network.network import Network
from ...model.network.trained import TrainedModel, TrainingItems
from ...model.ranking.text_index import TEXT_FIELDS
from .embeddings import path_vectors

LEVEL_LENGTH = 0.3  # beside a category's vector of length 1
# With fewer samples than both of these, training only spoils what categories and prices tell.
MIN_SAMPLES, MIN_SAMPLES_AN_ITEM = 600, 0.25


def has_content(items: ItemTable) -> bool:
    return any(any(items.column(field)) for field in (*TEXT_FIELDS, "category"))


def stays_untrained(samples: int, items: ItemTable, config: ModelConfig) -> bool:
    """The signals still count those few clicks."""
    is_sparse = samples < min(MIN_SAMPLES, MIN_SAMPLES_AN_ITEM * len(items))
    return is_sparse and config.learned_head and config.architecture == "default" and has_content(items)


@torch.no_grad()
def untrained(items: TrainingItems, config: ModelConfig) -> TrainedModel:
    """A session's vector is the mean of its clicks'."""
    network, random = Network(config, len(items.vocabulary.category_names)), np.random.default_rng(0)
    for name, weight in network.named_parameters():
        if not name.startswith("head."):
            weight.zero_()
    categories = path_vectors(items.vocabulary.category_names, config.width, random)
    network.get_parameter("embed.categories.weight").copy_(torch.from_numpy(categories))
    if config.price:
        # Points on a half circle, so that near levels are alike.
        angles = torch.linspace(0, torch.pi, PRICE_LEVELS)
        network.get_parameter("embed.levels.weight")[1:, :2] = LEVEL_LENGTH * torch.stack(
            [angles.cos(), angles.sin()], 1
        )
    return TrainedModel(network.eval(), items, np.zeros((len(items), config.width), np.float32))
