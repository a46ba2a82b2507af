"""The baselines that read a session as a graph."""

import math

import torch
from torch import Tensor, nn

from pasbr.model.config import ModelConfig
from pasbr.model.network.graphs import MASKED, SessionGraphs
from pasbr.model.network.layers import EOPA, SGAT
from pasbr.model.network.operations import Logit
from pasbr.model.network.prefixes import Prefixes

from .network import BaselineEncoder


def _neighbour_means(x: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    degrees = targets.bincount(minlength=len(x)).clamp(min=1).unsqueeze(1)
    return torch.zeros_like(x).index_add(0, targets, x.index_select(0, sources)) / degrees


class GatedGraphStep(nn.Module):
    """A GRU cell updates each node from the means of its distinct in-neighbours and out-neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.incoming, self.outgoing = nn.Linear(width, width), nn.Linear(width, width)
        self.cell = nn.GRUCell(2 * width, width)

    def forward(self, x: Tensor, prefixes: Prefixes) -> Tensor:
        transitions = prefixes.nodes[:, :-1] * len(x) + prefixes.nodes[:, 1:]
        edges = transitions[prefixes.clicks.mask[:, 1:]].unique()
        sources, targets = edges // len(x), edges % len(x)
        arriving = _neighbour_means(self.incoming(x), sources, targets)
        leaving = _neighbour_means(self.outgoing(x), targets, sources)
        return self.cell(torch.cat([arriving, leaving], 1), x)


class SRGNN(BaselineEncoder):
    """Wu et al., AAAI 2019: a gated graph step; the last click, and attention that is not normalised."""

    is_causal = False

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.step = GatedGraphStep(width)
        self.click, self.last = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.logit = Logit(width)

    def summary_width(self) -> int:
        return 2 * self.config.width

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        states, clicks = self.step(self.drop(x), prefixes), prefixes.clicks
        last = states.index_select(0, prefixes.last_nodes)
        weights = self.logit(prefixes.per_click(self.click(states), self.last(last)).sigmoid())
        return torch.cat([last, clicks.pool(clicks.spread(weights, 0.0), states)], 1)


class GCSAN(BaselineEncoder):
    """Xu et al., IJCAI 2019: a gated graph step, then one self-attention block, mixed with the last click."""

    is_causal = False
    ATTENTION_SHARE = 0.6

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.step = GatedGraphStep(width)
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.feed_forward = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        states, clicks = self.step(self.drop(x), prefixes), prefixes.clicks
        # Only the last position of the block's output is used, so only its query is asked.
        last = states.index_select(0, prefixes.last_nodes)
        queries = self.query(last).index_select(0, clicks.targets)
        logits = (queries * self.key(states).index_select(0, clicks.sources)).sum(1)
        attended = clicks.pool(clicks.softmax(logits / math.sqrt(self.config.width)), self.value(states))
        return torch.lerp(last, attended + self.feed_forward(attended), self.ATTENTION_SHARE)


class LESSR(BaselineEncoder):
    """Chen and Wong, KDD 2020: EOPA and SGAT layers; the last click, and attention over the distinct items."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width, state_width = config.width, config.state_width
        self.layers = nn.ModuleList(
            (SGAT if index % 2 else EOPA)((index + 1) * width, width, config.dropout)
            for index in range(2 * config.layers)
        )
        self.state_norm = nn.LayerNorm(state_width)
        self.click, self.last = nn.Linear(state_width, width, bias=False), nn.Linear(state_width, width)
        self.logit = Logit(width)
        self.output = nn.Sequential(nn.Linear(state_width, width, bias=False), nn.PReLU(width))

    def summary_width(self) -> int:
        return self.config.state_width + self.config.width

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        for layer in self.layers:
            x = layer(x, graphs)
        states, clicks = self.drop(self.state_norm(x)), prefixes.clicks
        logits = self.logit(
            prefixes.per_click(self.click(states), self.last(states)[prefixes.last_nodes]).sigmoid()
        )
        counts_once = clicks.pick(graphs.is_latest.index_select(0, prefixes.rows))
        pooled = clicks.pool(clicks.softmax(torch.where(counts_once, logits, MASKED)), states)
        return torch.cat([x.index_select(0, prefixes.last_nodes), self.output(pooled)], 1)
