"""The three parts of a model, put together. The table of ID embeddings is an input, not a part."""

import torch
from torch import Tensor, nn

from ..config import ModelConfig
from ..features import Encoding, ItemFeatures
from .embedding import FeatureEmbedding, IdEmbedding
from .encoder import Encoder
from .graphs import build_graphs
from .operations import dropout
from .prefixes import Prefixes
from .scorer import Scorer

# 16-bit matrix products compile a kernel for each shape, so training keeps to a few node counts.
TRAINING_NODE_MULTIPLE = 128


class Network(nn.Module):
    # Whether prefixes may share a row of the key matrix (see prefixes.py).
    shares_prefixes = True

    def __init__(self, config: ModelConfig, categories: int) -> None:
        """`categories` counts the unknown one too."""
        super().__init__()
        self.config, self.category_count = config, categories
        is_default = config.architecture == "default"
        self.embed: nn.Module = FeatureEmbedding(config, categories) if is_default else IdEmbedding()
        self.encoder: nn.Module = Encoder(config, categories)
        # Stored weights know it by this name.
        self.head = Scorer(config.price and config.price_fit)

    def forward(
        self,
        keys: Tensor,
        items: ItemFeatures[Tensor],
        prefixes: tuple[Tensor, Tensor] | None = None,
        fixed_shapes: bool = False,
    ) -> Encoding[Tensor]:
        """Encode whole sessions, or the given `(rows, ends)` of them. A key is a row of `items`."""
        multiple = TRAINING_NODE_MULTIPLE if self.training else 1
        graphs = build_graphs(keys, fixed_shapes=fixed_shapes, node_multiple=multiple)
        rows, ends = prefixes or (torch.arange(keys.shape[0], device=keys.device), (keys >= 0).sum(1) - 1)
        nodes = ItemFeatures(*(feature.index_select(0, graphs.node_keys) for feature in items))
        vectors = dropout(self.embed(nodes), self.config.item_dropout, self.training)
        return self.encoder(vectors, nodes, graphs, Prefixes.of(graphs, rows, ends))
