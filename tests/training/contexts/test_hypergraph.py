from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from pasbr.training.contexts.aggregation import levels
from pasbr.training.contexts.hypergraph import SHUFFLES, Hypergraph
from pasbr.training.contexts.limits import Limits
from pasbr.training.contexts.mining import mine
from support.sequences import LETTERS, log_of, written


def test_the_worked_example():
    hypergraph = Hypergraph(np.array([(1, 1, 1), (1, 2, 1), (2, 1, 1), (2, 3, 2), (3, 2, 2), (1, 3, 2)]))
    found = hypergraph.similarity(np.array([0, 0, 0]), np.array([5, 1, 4]))
    assert found == pytest.approx([3 / 8, (5 / 7 + 3 / 4) / 2, 0])


def by_definition(hyperedges, one, other):
    def sets(edge, x):
        y, z = (kind for kind in range(3) if kind != x)

        def around(kind, of):
            return {each[kind] for each in hyperedges if each[of] == edge[of]}

        return around(x, y) | around(x, z), around(y, z), around(z, y)

    values = []
    for x in range(3):
        if one[x] == other[x]:
            pairs = list(zip(sets(one, x), sets(other, x), strict=True))
            values.append(sum(len(a & b) for a, b in pairs) / sum(len(a | b) for a, b in pairs))
    return np.mean(values) if values else 0


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=8, unique=True))
def test_similarity_is_as_defined(hyperedges):
    first, second = np.array(list(product(range(len(hyperedges)), repeat=2))).T
    expected = [by_definition(hyperedges, *pair) for pair in product(hyperedges, repeat=2)]
    assert Hypergraph(np.array(hyperedges)).similarity(first, second) == pytest.approx(expected)


def test_links_stay_few_where_every_hyperedge_shares_a_node():
    hypergraph = Hypergraph(np.array([(user, 0, user % 7) for user in range(500)]))
    graph = hypergraph.neighbour_graph()
    assert 0 < np.diff(graph.indptr).min() <= np.diff(graph.indptr).max() <= 2 * 3 * SHUFFLES
    links = graph.tocoo()
    assert links.data == pytest.approx(hypergraph.similarity(links.row, links.col))


def test_levels_gather_cliques_and_then_related_cliques():
    nodes = np.arange(24)
    cliques, halves = nodes // 4, nodes // 12
    weights = (cliques == cliques[:, None]) + 0.02 * (halves == halves[:, None]) + 0.001
    np.fill_diagonal(weights, 0)
    labels, parents = levels(csr_array(weights), 1.0)
    assert ((labels == labels[:, None]) == (cliques == cliques[:, None])).all()
    assert ((parents[labels] == parents[labels][:, None]) == (halves == halves[:, None])).all()


def test_missions_that_share_nothing_share_no_community():
    contexts = mine(log_of(*["a b c", "x y z"] * 10))
    communities = contexts.communities
    for steps, community in zip(contexts.patterns.steps, contexts.patterns.community, strict=True):
        inside = slice(*communities.offsets[community : community + 2])
        mission = set("abc" if written(steps) < "x" else "xyz")
        assert set() < {LETTERS[item] for item in communities.items[inside]} <= mission
        assert communities.shares[inside].sum() == pytest.approx(1)


@pytest.mark.parametrize("limit", [{"hyperedges": 30}, {"compared": 5_000}])
def test_a_cut_hypergraph_is_reported(limit):
    log = log_of(*["a b c d"] * 4)
    whole = mine(log, Limits(contexts_of_an_item=100)).summary
    assert (whole["hyperedges"], whole["caps"]) == (4 * (6 * 2 + 4 * 3 + 4), [])
    cut = mine(log, Limits(contexts_of_an_item=100, **limit)).summary
    assert 0 < cut["hyperedges"] < 112
    assert f"{cut['hyperedges']} of the 112 links" in cut["caps"][0]
