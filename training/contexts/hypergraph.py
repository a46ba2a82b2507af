"""The tripartite hypergraph of users, items and contexts, and the similarity of its hyperedges."""

from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...common.arrays import Indexes, pieces, ranks_in_groups, run_starts
from ...model.contexts.steps import items_of
from .limits import Limits
from .sequences import Patterns, Sequences

USER, ITEM, CONTEXT = KINDS = range(3)
SHUFFLES = 3  # each gives a hyperedge two candidates at each of its nodes
NEIGHBOURS = 8
NODES_AT_ONCE = 2**21


class Hypergraph:
    def __init__(self, hyperedges: Indexes) -> None:
        """Each row is a user, an item and a context."""
        self.hyperedges = hyperedges
        names, numbers = np.unique(hyperedges * 3 + KINDS, return_inverse=True)
        self._nodes = nodes = numbers.reshape(-1, 3).astype(np.int32)
        one, other = np.concatenate([nodes[:, pair] for pair in permutations(KINDS, 2)]).T
        self._adjacent = csr_array((np.ones(len(one), bool), (one, other)), shape=(len(names), len(names)))
        self._degrees = np.diff(self._adjacent.indptr)[nodes]

    def __len__(self) -> int:
        return len(self.hyperedges)

    def similarity(self, first: Indexes, second: Indexes) -> NDArray[np.float64]:
        """Neighbourhood Jaccard similarity, for pairs of hyperedges (a, b, c) and (a, q, r).

        S₁, S₂ and S₃ hold nodes of different kinds, and together they are all the neighbours of b and c. So the
        sums of their overlaps and unions are one Jaccard index, with the neighbours of q and r.
        """
        is_common = self._nodes[first] == self._nodes[second]
        total = np.zeros(len(first))
        for kind in KINDS:
            pairs = np.flatnonzero(is_common[:, kind])
            costs = self._cost(first[pairs], kind) + self._cost(second[pairs], kind)
            for piece in pieces(costs, NODES_AT_ONCE):
                some = pairs[piece]
                one, other = self._neighbours(first[some], kind), self._neighbours(second[some], kind)
                shared = np.diff(csr_array(one.multiply(other)).indptr)
                total[some] += shared / (np.diff(one.indptr) + np.diff(other.indptr) - shared)
        return total / np.maximum(is_common.sum(axis=1), 1)

    def _neighbours(self, hyperedges: Indexes, common_kind: int) -> csr_array:
        one, other = np.delete(self._nodes[hyperedges], common_kind, axis=1).T
        return self._adjacent[one] + self._adjacent[other]

    def _cost(self, hyperedges: Indexes, common_kind: int) -> Indexes:
        return np.delete(self._degrees[hyperedges], common_kind, axis=1).sum(axis=1)

    @cached_property
    def _candidates(self) -> tuple[Indexes, Indexes]:
        """Sampled candidate pairs: a few for each hyperedge, from those that share a node with it."""
        random, keys = np.random.default_rng(0), []
        for nodes in self._nodes.T.astype(np.int64):
            for _ in range(SHUFFLES):
                order = np.argsort(nodes * len(self) + random.permutation(len(self)))
                pairs = np.c_[order[:-1], order[1:]][~run_starts(nodes[order])[1:]]
                keys.append(pairs.min(axis=1) * len(self) + pairs.max(axis=1))
        keys = np.sort(np.concatenate(keys))
        return np.divmod(keys[run_starts(keys)], len(self))

    @property
    def cost(self) -> int:
        """How many nodes `neighbour_graph` has to compare."""
        first, second = self._candidates
        is_common = self._nodes[first] == self._nodes[second]
        return sum(
            int(self._cost(side[is_common[:, kind]], kind).sum())
            for side in (first, second)
            for kind in KINDS
        )

    def neighbour_graph(self) -> csr_array:
        """The approximate k-nearest-neighbour graph of the hyperedges. Symmetric, and weighted by similarity."""
        first, second = self._candidates
        similarity = self.similarity(first, second)
        ranks = ranks_in_groups(np.r_[first, second], np.r_[similarity, similarity])
        linked = ranks.reshape(2, -1).min(axis=0) < NEIGHBOURS
        half = csr_array((similarity[linked], (first[linked], second[linked])), shape=(len(self), len(self)))
        return half + half.T


def build_hypergraph(database: Sequences, kept: Patterns, limits: Limits, caps: list[str]) -> Hypergraph:
    """Sample the hypergraph: each item's heaviest contexts, so that bestsellers do not fill it, and a few users."""
    items = np.sort(items_of(kept.steps), axis=1)
    items[:, :-1][items[:, :-1] == items[:, 1:]] = -1
    items[(items >= 0).sum(axis=1) < 2] = -1  # a pattern of one item, however often, links nothing
    contexts, columns = np.nonzero(items >= 0)
    best_ranks = np.full(len(kept), limits.contexts_of_an_item)
    np.minimum.at(best_ranks, contexts, ranks_in_groups(items[contexts, columns], -contexts))
    chosen = np.argsort(best_ranks, kind="stable")[
        : np.count_nonzero(best_ranks < limits.contexts_of_an_item)
    ]

    some = kept.take(chosen)
    owners = np.arange(len(chosen)).repeat(some.sequences)
    users = database.sequences[some.ends[some.is_first]]
    # One draw for all contexts, so that those which have the same users keep the same ones.
    priority = np.random.default_rng(0).permutation(len(database))
    drawn = ranks_in_groups(owners, priority[users]) < limits.users_of_a_context
    users, owners = users[drawn], chosen[owners[drawn]]
    pairs, columns = np.nonzero(items[owners] >= 0)
    hyperedges = np.c_[users[pairs], items[owners[pairs], columns], owners[pairs]]

    bounds = np.r_[np.flatnonzero(run_starts(hyperedges[:, CONTEXT])), len(hyperedges)]
    count = limits.hyperedges
    while True:
        hypergraph = Hypergraph(hyperedges[: bounds[bounds <= count][-1]])
        if (cost := hypergraph.cost) <= limits.compared:
            break
        count = 0.9 * len(hypergraph) * (limits.compared / cost) ** 0.5
    if len(hypergraph) < (whole := int(kept.sequences[contexts].sum())):
        caps.append(
            f"To save time, patterns were grouped by a sample: {len(hypergraph):,} of the {whole:,} links between "
            "a shopper, an item and a pattern."
        )
    return hypergraph
