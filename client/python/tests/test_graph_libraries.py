import sys

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import knaster


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
def test_a_sparse_matrix_has_scipys_depths(client: knaster.Client, form: type) -> None:
    dense = np.random.default_rng(2).random((60, 60)) < 0.04
    graph = client.upload_graph("g", form(dense))
    back = graph.download().to_scipy()
    assert np.array_equal(back.toarray(), dense)
    depths = csgraph.shortest_path(back, unweighted=True, indices=0)
    reached = graph.reach(0, with_depths=True)
    assert reached.nodes.tolist() == np.flatnonzero(np.isfinite(depths)).tolist()
    assert reached.depths.tolist() == depths[np.isfinite(depths)].tolist() and reached.max_depth > 2


def test_entries_as_kinds_are_not_added_up(client: knaster.Client) -> None:
    matrix = sparse.coo_array(([1, 1, 2], ([0, 0, 0], [1, 1, 2])), shape=(4, 4))
    graph = knaster.Graph.from_scipy(matrix, kinds=True)
    assert client.upload_graph("g", graph).step(0, kinds=2).nodes.tolist() == [2]
    assert (graph.to_scipy().shape, graph.to_scipy().data.tolist()) == ((4, 4), [1, 1, 2])


def test_networkx_keeps_names_kinds_and_sites(client: knaster.Client) -> None:
    calls = nx.MultiDiGraph()
    calls.add_node("alone")
    calls.add_edge("main", "f", kind="call", site=1)
    calls.add_edge("main", "f", kind=("call", "tail"), site=2)
    calls.add_edge("f", "after", kind="ret", site=-1)
    graph = client.upload_graph("g", calls)
    assert graph.reach("main", kinds="call", format="names").nodes.tolist() == ["main", "f"]
    assert nx.utils.graphs_equal(graph.download().to_networkx(), calls)


def test_numbered_nodes_are_their_own_ids_and_undirected_edges_go_both_ways(client: knaster.Client) -> None:
    graph = client.upload_graph("g", nx.Graph([(2, 0), (1, 1)]))
    assert sorted(graph.download().to_networkx().edges()) == [(0, 2), (1, 1), (2, 0)]
    from_one = client.upload_graph("h", nx.DiGraph([(1, 2)]))
    assert from_one.step("1", format="names").nodes.tolist() == ["2"]
    assert client.upload_graph("empty", nx.DiGraph()).download().to_scipy().shape == (0, 0)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (sparse.csr_array((2, 3)), "square"),
        (np.eye(2), "not ndarray"),
        (nx.DiGraph([(1, "1")]), "same str"),
        (nx.DiGraph([(0, 1, {"kind": "call"}), (1, 0, {"kind": 2})]), "one form"),
        (nx.DiGraph([(0, n, {"kind": f"k{n}"}) for n in range(33)]), "at most 32"),
    ],
)
def test_what_is_no_graph_is_refused(client: knaster.Client, graph: object, message: str) -> None:
    with pytest.raises(knaster.InvalidArgumentError, match=message):
        client.upload_graph("g", graph)


def test_a_missing_library_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match="pip install networkx"):
        knaster.Graph().to_networkx()
