"""The prefixes of a batch that are to be read out into session vectors.

Appending a *new* item to a session changes no earlier node in either graph. So one pass of the graph layers
serves every prefix from a row's last repeated click to its end, which is most of training's speed.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from .graphs import Links, SessionGraphs


@dataclass(frozen=True)
class Prefixes:
    rows: Tensor  # [prefixes] the row of the key matrix
    ends: Tensor  # [prefixes] the position of the last click
    nodes: Tensor  # [prefixes, positions]
    ages: Tensor  # [prefixes, positions] 0 for the last click, and for what follows it
    clicks: Links

    @classmethod
    def of(cls, graphs: SessionGraphs, rows: Tensor, ends: Tensor) -> "Prefixes":
        nodes = graphs.nodes.index_select(0, rows)
        ages = ends.unsqueeze(1) - torch.arange(nodes.shape[1], device=nodes.device)
        return cls(rows, ends, nodes, ages.clamp(min=0), Links.where(ages >= 0, nodes, graphs.fixed_shapes))

    @property
    def last_nodes(self) -> Tensor:
        return self.nodes.gather(1, self.ends.unsqueeze(1)).squeeze(1)

    def per_click(self, of_nodes: Tensor, of_prefixes: Tensor) -> Tensor:
        """For each click of each prefix, its node's vector plus its prefix's."""
        return of_nodes.index_select(0, self.clicks.sources) + of_prefixes.index_select(
            0, self.clicks.targets
        )
