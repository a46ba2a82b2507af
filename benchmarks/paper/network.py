"""What the neural baselines share, so that they differ from `paper` in their encoders alone."""

import math

import torch
from torch import Tensor, nn

from pasbr.model.config import ModelConfig
from pasbr.model.features import Encoding, ItemFeatures
from pasbr.model.network.graphs import SessionGraphs
from pasbr.model.network.network import Network
from pasbr.model.network.operations import dropout
from pasbr.model.network.prefixes import Prefixes


class BaselineEncoder(nn.Module):
    """Sums a session up; then, as in `paper`, LayerNorm, dropout and a linear map give its vector."""

    # Whether clicks on new items leave the states of the earlier ones as they were.
    is_causal = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        summary_width = self.summary_width()
        self.summary_norm = nn.LayerNorm(summary_width)
        self.prediction = nn.Linear(summary_width, config.width, bias=False)

    def summary_width(self) -> int:
        return self.config.width

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.config.dropout, self.training)

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        """From a vector for each node to one for each prefix."""
        raise NotImplementedError

    def forward(
        self, vectors: Tensor, nodes: ItemFeatures[Tensor], graphs: SessionGraphs, prefixes: Prefixes
    ) -> Encoding[Tensor]:
        # Full precision: a 16-bit product compiles a kernel for each new shape, and most here are new.
        with torch.autocast(vectors.device.type, enabled=False):
            summary = self.summarise(vectors * math.sqrt(self.config.width), graphs, prefixes)
        vector = self.prediction(self.drop(self.summary_norm(summary)))
        nothing = torch.zeros_like(prefixes.ages, dtype=torch.float32)
        return Encoding(vector, nothing, nothing)


class BaselineNetwork(Network):
    def __init__(self, encoder: type[BaselineEncoder], config: ModelConfig, categories: int) -> None:
        super().__init__(config, categories)
        self.encoder = encoder(config)
        self.shares_prefixes = encoder.is_causal
