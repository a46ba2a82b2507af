"""An item's vector, which is the same for a click and for a candidate."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..config import ModelConfig
from ..features import PRICE_LEVELS, ItemFeatures

TABLE_DEVIATION = 0.05
# In the default architecture the last column of an item's vector is its trend, which is counted and not
# learned. Every session's vector ends in this weight, so the inner product adds the trend to the score.
TREND_WEIGHT = 5.0


def table(rows: int, width: int, deviation: float = TABLE_DEVIATION) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=deviation)
    return embedding


def look_up(embedding: nn.Embedding, rows: Tensor) -> Tensor:
    """`embedding(rows)`, with a backward pass that is several times as fast on a CPU."""
    return embedding.weight.index_select(0, rows)


def without_trend(vectors: Tensor) -> Tensor:
    return functional.pad(vectors[:, :-1], (0, 1))


class IdEmbedding(nn.Module):
    """The paper's item vector: the learned one, as it is."""

    def forward(self, items: ItemFeatures[Tensor]) -> Tensor:
        return items.own


class FeatureEmbedding(nn.Module):
    """The learned vector plus the category's and the price level's, at length 1, and then the trend."""

    def __init__(self, config: ModelConfig, categories: int) -> None:
        super().__init__()
        self.categories = table(categories, config.width)
        self.levels = table(PRICE_LEVELS + 1, config.width) if config.price else None

    def forward(self, items: ItemFeatures[Tensor]) -> Tensor:
        vectors = items.own + look_up(self.categories, items.category) * (items.category > 0).unsqueeze(1)
        if self.levels is not None:
            vectors = vectors + look_up(self.levels, items.level) * (items.level > 0).unsqueeze(1)
        return torch.cat([functional.normalize(vectors[:, :-1], dim=1, eps=1e-6), items.own[:, -1:]], 1)
