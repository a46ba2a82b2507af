"""EOPA and SGAT as plain message passing on DGL, with the weights of the fast layers. Needs the `dgl` extra.

They are the oracle that the fast layers are tested against, and the baseline that speed is measured against.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..dgl_graphs import dgl, multigraph, node_numbers, shortcut_graph
from ..features import Encoding, ItemFeatures
from .layers import EOPA, SGAT
from .network import Network
from .prefixes import Prefixes


@dataclass(frozen=True)
class DglGraphs:
    """Built session by session. It stands in for `SessionGraphs`, whose per-position fields it shares."""

    multigraph: Any
    shortcut_graph: Any
    node_keys: Tensor
    nodes: Tensor
    is_latest: Tensor
    visits: Tensor
    fixed_shapes: bool = False

    @classmethod
    def of(cls, sessions: Sequence[list[int]]) -> "DglGraphs":
        node_keys: list[int] = []
        positions = []
        for session in sessions:
            numbers = node_numbers(session)
            rows = [
                (len(node_keys) + numbers[key], key not in session[after:], session.count(key))
                for after, key in enumerate(session, 1)
            ]
            positions.append(torch.tensor(rows))
            node_keys += numbers
        nodes, is_latest, visits = pad_sequence(positions, batch_first=True).unbind(2)
        multigraphs, shortcut_graphs = map(multigraph, sessions), map(shortcut_graph, sessions)
        graphs = (
            dgl.batch(list(each)) if len(sessions) > 1 else next(each)
            for each in (multigraphs, shortcut_graphs)
        )
        return cls(next(graphs), next(graphs), torch.tensor(node_keys), nodes, is_latest.bool(), visits)


class DglEOPA(nn.Module):
    def __init__(self, layer: EOPA) -> None:
        super().__init__()
        self.layer = layer
        self.gru = nn.GRU(layer.gru.input_size, layer.gru.hidden_size, batch_first=True)
        for name, weights in layer.gru.named_parameters():
            setattr(self.gru, f"{name}_l0", weights)

    def forward(self, x: Tensor, graphs: DglGraphs) -> Tensor:
        graph, inputs = graphs.multigraph.local_var(), self.layer.prepare(x)
        features = self.layer.own(inputs)
        if graph.num_edges():
            graph.ndata["x"] = inputs
            # A node's mailbox is in the order of its edges' ids.
            graph.update_all(
                dgl.function.copy_u("x", "message"),
                lambda nodes: {"read": self.gru(nodes.mailbox["message"])[1][0]},
            )
            features = features + self.layer.neighbours(graph.ndata["read"])
        return self.layer.append(x, features)


class DglSGAT(nn.Module):
    def __init__(self, layer: SGAT) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor, graphs: DglGraphs) -> Tensor:
        graph, layer, operations = graphs.shortcut_graph, self.layer, vars(dgl.ops)
        inputs = layer.prepare(x)
        logits = (
            operations["u_add_v"](graph, layer.query(inputs), layer.key(inputs)).sigmoid()
            @ layer.logit.weight.T
        )
        weights = dgl.ops.edge_softmax(graph, logits)
        return layer.append(x, operations["u_mul_e_sum"](graph, layer.value(inputs), weights))


class DglNetwork(nn.Module):
    """Takes a network over, and swaps its graph layers for the DGL ones."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        layers: Any = network.encoder.layers
        for index, layer in enumerate(layers):
            layers[index] = DglEOPA(layer) if isinstance(layer, EOPA) else DglSGAT(layer)

    def forward(self, sessions: Sequence[list[int]], items: ItemFeatures[Tensor]) -> Encoding[Tensor]:
        """A session is a list of rows of `items`."""
        graphs: Any = DglGraphs.of(sessions)
        nodes = ItemFeatures(*(feature[graphs.node_keys] for feature in items))
        ends = torch.tensor([len(session) - 1 for session in sessions])
        prefixes = Prefixes.of(graphs, torch.arange(len(sessions)), ends)
        return self.network.encoder(self.network.embed(nodes), nodes, graphs, prefixes)
