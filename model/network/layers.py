"""LESSR's two graph layers. Each appends its own features to the nodes that it is given."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .graphs import SessionGraphs
from .operations import Logit, dropout
from .recurrence import NodeGRU


class GraphLayer(nn.Module):
    def __init__(self, input_width: int, width: int, dropout_rate: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(input_width)
        self.dropout_rate = dropout_rate
        self.slopes = nn.Parameter(torch.full((width,), 0.25))

    def aggregate(self, x: Tensor, graphs: SessionGraphs) -> Tensor:
        raise NotImplementedError

    def prepare(self, x: Tensor) -> Tensor:
        return dropout(self.norm(x), self.dropout_rate, self.training)

    def append(self, x: Tensor, features: Tensor) -> Tensor:
        return torch.cat([x, functional.prelu(features, self.slopes)], 1)

    def forward(self, x: Tensor, graphs: SessionGraphs) -> Tensor:
        return self.append(x, self.aggregate(self.prepare(x), graphs))


class EOPA(GraphLayer):
    """Edge-order preserving aggregation: a GRU reads a node's in-neighbours in the multigraph, in order."""

    def __init__(self, input_width: int, width: int, dropout_rate: float) -> None:
        super().__init__(input_width, width, dropout_rate)
        self.gru = NodeGRU(input_width, width)
        self.own = nn.Linear(input_width, width, bias=False)
        self.neighbours = nn.Linear(width, width, bias=False)

    def aggregate(self, x: Tensor, graphs: SessionGraphs) -> Tensor:
        read = self.gru.last_states(x, graphs.incoming, graphs.in_degrees, graphs.fixed_shapes)
        return self.own(x) + self.neighbours(read)


class SGAT(GraphLayer):
    """Shortcut graph attention: a node attends to every item that came before its last click."""

    def __init__(self, input_width: int, width: int, dropout_rate: float) -> None:
        super().__init__(input_width, width, dropout_rate)
        self.query = nn.Linear(input_width, width)
        self.key = nn.Linear(input_width, width, bias=False)
        self.value = nn.Linear(input_width, width, bias=False)
        self.logit = Logit(width)

    def aggregate(self, x: Tensor, graphs: SessionGraphs) -> Tensor:
        edges = graphs.shortcuts
        pairs = self.query(x).index_select(0, edges.sources) + self.key(x).index_select(0, edges.targets)
        return edges.pool(edges.softmax(self.logit(pairs.sigmoid())), self.value(x))
