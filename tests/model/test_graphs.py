import pytest
from hypothesis import given

from pasbr.model.network.graphs import build_graphs
from support.models import padded, some_sessions

A, B, C = 7, 3, 5


def incoming_items(graphs, node):
    return graphs.node_keys[graphs.incoming[node, : graphs.in_degrees[node]]].tolist()


def test_the_worked_example():
    graphs = build_graphs(padded([[A, B, A, C, B]], width=7))
    keys = graphs.node_keys.tolist()
    assert {keys[node]: incoming_items(graphs, node) for node in range(3)} == {A: [B], B: [A, C], C: [A]}
    edges = zip(graphs.shortcuts.sources.tolist(), graphs.shortcuts.targets.tolist(), strict=True)
    everything = [(u, v) for u in (A, B, C) for v in (A, B, C)]
    assert sorted((keys[u], keys[v]) for u, v in edges) == sorted(set(everything) - {(C, A)})


@pytest.mark.parametrize("fixed_shapes", [False, True])
@given(sessions=some_sessions)
def test_a_session_can_be_rebuilt_from_its_multigraph(sessions, fixed_shapes):
    graphs = build_graphs(padded(sessions), fixed_shapes=fixed_shapes)
    unused = [
        edges[:degree]
        for edges, degree in zip(graphs.incoming.tolist(), graphs.in_degrees.tolist(), strict=True)
    ]
    for row, session in enumerate(sessions):
        path = [graphs.nodes[row, len(session) - 1].item()]
        while unused[path[-1]]:
            path.append(unused[path[-1]].pop())
        assert graphs.node_keys[path[::-1]].tolist() == session
