"""From a batch of sessions to their vectors: all of PASBR but the scores."""

import math

import torch
from torch import Tensor, nn

from ..config import ModelConfig
from ..features import PRICE_LEVELS, Encoding, ItemFeatures
from .embedding import look_up, normalised, table
from .graphs import SessionGraphs
from .layers import EOPA, SGAT
from .operations import Logit, dropout, tanh
from .prefixes import Prefixes
from .readout import LTIRL, PAL, RepeatBonus, dynamic_interest_weights
from .recurrence import NodeGRU

COSINE_SCALE = 11.0


class Input(nn.Module):
    """Brings a table's small values to the layers: by the paper's two-layer network, or by a plain factor."""

    def __init__(self, config: ModelConfig, factor: float) -> None:
        super().__init__()
        self.factor = factor
        self.network = nn.Identity()
        if config.architecture == "paper":
            width = config.width
            self.network = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.network(x * self.factor)
        kind = x.device.type
        return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x


class SkipConnection(nn.Module):
    """Starts the session vector at a weighted mean of the clicked items' vectors; the network corrects it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.logit = Logit(width)
        self.gain = nn.Parameter(torch.tensor(0.3))

    def forward(
        self, vectors: Tensor, match: Tensor, correction: Tensor, prefixes: Prefixes
    ) -> tuple[Tensor, Tensor]:
        attention = prefixes.clicks.softmax(self.logit(tanh(match)))
        mean = prefixes.clicks.pool(attention, vectors)
        session = mean + self.gain / math.sqrt(vectors.shape[1]) * correction.float()
        return COSINE_SCALE * normalised(session), attention


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig, categories: int) -> None:
        super().__init__()
        self.config = config
        width, state_width = config.width, config.state_width
        is_default = config.architecture == "default"
        self.item_input = Input(config, math.sqrt(width))
        self.categories, self.category_input = table(categories, width), Input(config, 10.0)
        self.levels, self.level_input = table(PRICE_LEVELS + 1, width), Input(config, 10.0)
        self.layers = nn.ModuleList(
            (SGAT if index % 2 else EOPA)((index + 1) * width, width, config.dropout)
            for index in range(2 * config.layers)
        )
        self.state_norm = nn.LayerNorm(state_width)
        self.pal = PAL(config.fusion, width, state_width) if config.price else None
        self.uirl = NodeGRU(width, width) if config.intent else None
        self.ltirl = LTIRL(config)
        summary_width = (2 + config.dynamic_interest) * state_width + config.intent * width
        self.summary_norm = nn.LayerNorm(summary_width)
        self.prediction = nn.Linear(summary_width, width, bias=False)
        self.skip = SkipConnection(width) if is_default else None
        self.repeat = RepeatBonus(config, summary_width) if is_default else None

    def forward(
        self, vectors: Tensor, nodes: ItemFeatures[Tensor], graphs: SessionGraphs, prefixes: Prefixes
    ) -> Encoding[Tensor]:
        """`vectors` and `nodes` have one row for each node of the graphs."""
        states = self.item_input(vectors)
        for layer in self.layers:
            states = layer(states, graphs)
        states = self.state_norm(states)
        category = self.category_input(look_up(self.categories, nodes.category))
        if self.pal is not None:
            states = self.pal(states, category, self.level_input(look_up(self.levels, nodes.level)))

        parts = [states.index_select(0, prefixes.last_nodes)]  # STIRL
        if self.uirl is not None:
            intent = self.uirl.states_at(
                category, graphs.nodes, prefixes.rows, prefixes.ends, graphs.fixed_shapes
            )
            parts.append(intent)
        attention, match = self.ltirl(states, torch.cat(parts, 1), prefixes)
        parts.append(prefixes.clicks.pool(attention, states))
        if self.config.dynamic_interest:
            parts.append(prefixes.clicks.pool(dynamic_interest_weights(prefixes), states))
        summary = dropout(self.summary_norm(torch.cat(parts, 1)), self.config.dropout, self.training)

        vector = self.prediction(summary)
        if self.skip is not None:
            vector, attention = self.skip(vectors, match, vector, prefixes)
        if self.repeat is not None:
            bonus = self.repeat(states, summary, graphs, prefixes)
        else:
            bonus = torch.zeros_like(attention)
        return Encoding(vector, bonus, attention)
