"""An item's vector, which is the same for a click and for a candidate."""

from torch import Tensor, nn
from torch.nn import functional

from ..config import ModelConfig
from ..features import PRICE_LEVELS, ItemFeatures

TABLE_DEVIATION = 0.05


def table(rows: int, width: int, deviation: float = TABLE_DEVIATION) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=deviation)
    return embedding


def look_up(embedding: nn.Embedding, rows: Tensor) -> Tensor:
    """`embedding(rows)`, with a backward pass that is several times as fast on a CPU."""
    return embedding.weight.index_select(0, rows)


def normalised(vectors: Tensor) -> Tensor:
    """At length 1, with the last column at zero: the search index keeps each item's bias there."""
    return functional.pad(functional.normalize(vectors[:, :-1], dim=1, eps=1e-6), (0, 1))


class IdEmbedding(nn.Module):
    """The paper's item vector: the ID embedding, as it is."""

    def forward(self, items: ItemFeatures[Tensor]) -> Tensor:
        return items.id_embedding


class FeatureEmbedding(nn.Module):
    """The ID embedding plus the category's and the price level's, normalised."""

    def __init__(self, config: ModelConfig, categories: int) -> None:
        super().__init__()
        self.categories = table(categories, config.width)
        self.levels = table(PRICE_LEVELS + 1, config.width) if config.price else None

    def forward(self, items: ItemFeatures[Tensor]) -> Tensor:
        vectors = items.id_embedding + look_up(self.categories, items.category) * (
            items.category > 0
        ).unsqueeze(1)
        if self.levels is not None:
            vectors = vectors + look_up(self.levels, items.level) * (items.level > 0).unsqueeze(1)
        return normalised(vectors)
