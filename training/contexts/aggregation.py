"""Hierarchical Leiden clustering: communities of similar hyperedges, then communities of those."""

import numpy as np
from graspologic_native import leiden_csr  # pyright: ignore[reportAttributeAccessIssue]
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu, vstack

from ...common.arrays import Indexes, offsets_of, ranks_in_groups
from ...model.contexts.steps import items_of, lengths_of
from ...model.contexts.stored import Communities, Contexts
from .hypergraph import CONTEXT, ITEM, Hypergraph
from .sequences import Patterns

# The lowest level's resolution is the number of items over this, and each level's is a fraction of the one below.
ITEMS_PER_RESOLUTION = 100
COARSENING = 5
MAX_COMMUNITY_ITEMS = 200


def _membership(labels: np.ndarray, count: int) -> csr_array:
    """An indicator matrix of shape `[count, members]`."""
    return csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), shape=(count, len(labels)))


def _leiden(graph: csr_array, resolution: float) -> Indexes:
    """Leiden communities. An isolated node gets its own, since the library panics on a graph without edges."""
    degrees = np.diff(graph.indptr)
    labels, linked = len(degrees) + np.arange(len(degrees)), np.flatnonzero(degrees)
    if len(linked):
        graph = graph[linked][:, linked].sorted_indices()
        arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data
        _, found = leiden_csr(*arrays, len(linked), resolution=resolution, seed=1)
        labels[linked] = [found[node] for node in range(len(linked))]
    return np.unique(labels, return_inverse=True)[1]


def levels(graph: csr_array, resolution: float) -> list[Indexes]:
    """Each node's community, then each community's parent, and so on up."""
    found = [_leiden(graph, resolution)]
    while True:
        members = _membership(found[-1], int(found[-1].max()) + 1)
        between = csr_array(triu(members @ graph @ members.T, k=1))
        graph, resolution = between + between.T, max(1.0, resolution / COARSENING)
        parents = _leiden(graph, resolution)
        if not 1 < parents.max() + 1 < len(parents):
            return found
        found.append(parents)


def aggregate(
    hypergraph: Hypergraph, kept: Patterns, caps: list[str]
) -> tuple[Communities, NDArray[np.int32]]:
    """The hierarchy, and each pattern's community at its lowest level."""
    if not len(hypergraph):
        return Contexts.empty().communities, np.full(len(kept), -1, np.int32)
    items, item_count = hypergraph.hyperedges[:, ITEM], int(items_of(kept.steps).max()) + 1
    degrees = np.bincount(items, minlength=item_count)
    resolution = max(1.0, np.count_nonzero(degrees) / ITEMS_PER_RESOLUTION)
    labels, *upper = levels(hypergraph.neighbour_graph(), resolution)
    count = int(labels.max()) + 1
    # An item belongs to communities as its hyperedges do.
    belonging = csr_array((1 / degrees[items], (labels, items)), shape=(count, item_count))

    singles = lengths_of(kept.steps) == 1
    support = np.full(item_count, kept.support.min())
    support[items_of(kept.steps[singles, 0])] = kept.support[singles]
    contents, parents = [csr_array(belonging * support)], []
    for above in upper:
        parents.append(above + count)
        contents.append(_membership(above, int(above.max()) + 1) @ contents[-1])
        count += int(above.max()) + 1
    parents.append(np.full(count - sum(map(len, parents)), -1))
    communities = _with_items(np.concatenate(parents), csr_array(vstack(contents)), caps)
    return communities, _pattern_communities(kept, hypergraph.hyperedges[:, CONTEXT], labels, belonging)


def _with_items(parents: Indexes, contents: csr_array, caps: list[str]) -> Communities:
    sizes = np.diff(contents.indptr)
    owners = np.arange(len(parents)).repeat(sizes)
    shares = contents.data / np.bincount(owners, contents.data)[owners]
    order = np.lexsort((contents.indices, -shares, owners))
    order = order[ranks_in_groups(owners, shares[order]) < MAX_COMMUNITY_ITEMS]
    if large := np.count_nonzero(sizes > MAX_COMMUNITY_ITEMS):
        caps.append(
            f"Large groups of patterns ({large:,} of {len(sizes):,}) keep only their "
            f"{MAX_COMMUNITY_ITEMS} commonest items."
        )
    return Communities(
        parents.astype(np.int32),
        offsets_of(np.minimum(sizes, MAX_COMMUNITY_ITEMS)),
        contents.indices[order].astype(np.int32),
        shares[order].astype(np.float32),
    )


def _pattern_communities(
    kept: Patterns, contexts: Indexes, labels: Indexes, belonging: csr_array
) -> NDArray[np.int32]:
    """Each pattern's community, by majority vote of its hyperedges, or of its items if it has none."""
    items = items_of(kept.steps).copy()
    items[contexts] = -1
    patterns, columns = np.nonzero(items >= 0)
    by_item = _membership(patterns, len(kept)) @ csr_array(belonging.T)[items[patterns, columns]]
    votes = (by_item + csr_array((np.ones(len(labels)), (contexts, labels)), shape=by_item.shape)).tocoo()
    won = ranks_in_groups(votes.row, votes.data) == 0
    communities = np.full(len(kept), -1, np.int32)
    communities[votes.row[won]] = votes.col[won]
    return communities
