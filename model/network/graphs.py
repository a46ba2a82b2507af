"""The two lossless graphs of a batch of sessions, built from node keys with tensor operations alone.

Sessions come as a `[sessions, positions]` matrix of keys, padded on the right with -1. Equal keys within a
row are one node. Nodes and edges are listed flat, so padding costs nothing. CUDA graphs need shapes that
do not depend on the data; with `fixed_shapes`, every slot of the matrix is listed and masks do the rest.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

# Finite, so that a row with nothing in it gives numbers and not NaN.
MASKED = -1e4


def _listed(mask: Tensor, fixed_shapes: bool) -> Tensor:
    """The flat indexes of the slots to compute."""
    if fixed_shapes:
        return torch.arange(mask.numel(), device=mask.device)
    return mask.flatten().nonzero().squeeze(1)


@dataclass(frozen=True)
class Links:
    """Which nodes each target attends to: a masked `[targets, positions]` matrix, as a flat list."""

    mask: Tensor
    slots: Tensor  # [links] the place in the flattened matrix
    targets: Tensor  # [links]
    sources: Tensor  # [links] node numbers

    @classmethod
    def where(cls, mask: Tensor, nodes: Tensor, fixed_shapes: bool) -> "Links":
        slots = _listed(mask, fixed_shapes)
        targets = slots.div(mask.shape[1], rounding_mode="trunc")
        return cls(mask, slots, targets, nodes.flatten().index_select(0, slots))

    def pick(self, matrix: Tensor) -> Tensor:
        """Each link's entry of a `[targets, positions]` matrix."""
        return matrix.flatten().index_select(0, self.slots)

    def spread(self, values: Tensor, elsewhere: float) -> Tensor:
        """The inverse of `pick`."""
        flat = values.new_zeros(self.mask.numel()).scatter(0, self.slots, values)
        return torch.where(self.mask, flat.view(self.mask.shape), elsewhere)

    def softmax(self, logits: Tensor) -> Tensor:
        return self.spread(logits.float(), MASKED).softmax(1)

    def pool(self, weights: Tensor, node_values: Tensor) -> Tensor:
        """For each target, the sum of its nodes' values under a `[targets, positions]` matrix of weights."""
        messages = node_values.index_select(0, self.sources)
        messages = messages * self.pick(weights).to(messages.dtype).unsqueeze(1)
        totals = messages.new_zeros(self.mask.shape[0], messages.shape[1])
        return totals.index_add(0, self.targets, messages)


@dataclass(frozen=True)
class SessionGraphs:
    fixed_shapes: bool
    node_keys: Tensor  # [nodes]
    # For each position, as [sessions, positions]:
    nodes: Tensor  # its node's number
    is_latest: Tensor  # whether it is its node's last click
    visits: Tensor  # how often its node is clicked
    # The multigraph (S2MG): each node's in-neighbours in time order, parallel edges and self-loops kept.
    incoming: Tensor  # [nodes, positions]; entries past the in-degree mean nothing
    in_degrees: Tensor  # [nodes]
    # The shortcut graph (S2SG): u → v whenever u's first click is no later than v's last.
    shortcuts: Links


def build_graphs(keys: Tensor, *, fixed_shapes: bool = False, node_multiple: int = 1) -> SessionGraphs:
    """Every session needs one click at least. Unused nodes round the count up to `node_multiple`."""
    length = keys.shape[1]
    positions = torch.arange(length, device=keys.device)
    same = (keys.unsqueeze(2) == keys.unsqueeze(1)).int()
    first = same.argmax(2)
    last = (same * positions.int()).argmax(2)
    is_latest = (last == positions) & (keys >= 0)

    # A node lives in the slot of its last click.
    counted = torch.ones_like(keys) if fixed_shapes else is_latest.long()
    nodes = (counted.flatten().cumsum(0) - 1).view(keys.shape).gather(1, last)
    slots = _listed(is_latest, fixed_shapes)
    if node_multiple > 1:
        slots = functional.pad(slots, (0, -len(slots) % node_multiple))
    sessions = slots.div(length, rounding_mode="trunc")
    neighbours = nodes.index_select(0, sessions)

    # Every click on a node, but a session's first, is the end of an edge from the click before it.
    arrivals = same.flatten(0, 1).index_select(0, slots) * (positions > 0).int()
    edge_order = arrivals.long().cumsum(1)
    before = neighbours.index_select(1, (positions - 1).clamp(min=0))
    # Column 0 takes what is not an edge.
    incoming = functional.pad(before, (0, 1)).scatter(1, edge_order * arrivals, before)[:, 1:]

    starts = torch.where(is_latest, first, length).index_select(0, sessions)
    reaches = starts <= (slots - sessions * length).unsqueeze(1)
    return SessionGraphs(
        fixed_shapes=fixed_shapes,
        node_keys=keys.flatten().index_select(0, slots).clamp(min=0),
        nodes=nodes,
        is_latest=is_latest,
        visits=same.sum(2),
        incoming=incoming,
        in_degrees=edge_order[:, -1],
        shortcuts=Links.where(reaches, neighbours, fixed_shapes),
    )
