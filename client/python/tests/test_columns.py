"""What columns, ids and pairs take, and what the SDK refuses by itself."""

from typing import Any

import numpy as np
import pytest

import knaster

CHAIN = knaster.Graph(sources=[0, 1, 2], targets=[1, 2, 3], node_names=["a", "b", "c", "d"])


@pytest.mark.parametrize(
    "values",
    [
        [3, 0, 2**32 - 1],
        iter([3, 0, 2**32 - 1]),
        np.array([3, 0, 2**32 - 1], np.int64),
        np.array([3, 0, 2**32 - 1], ">u4"),
        np.array([3, 0, 2**32 - 1], np.float64),
        np.array([3, 0, 2**32 - 1], object),
        np.array([3, 9, 0, 9, 2**32 - 1], np.uint32)[::2],
        np.array([[3], [0], [2**32 - 1]]),
    ],
)
def test_any_exact_form_of_a_column_arrives(client: knaster.Client, values: Any) -> None:
    regions = client.upload_regions("r", knaster.Regions(pattern=[0, 0, 0], start=[0, 0, 0], end=values)).download()
    assert regions.end.tolist() == [3, 0, 2**32 - 1]
    assert regions.end.dtype == np.uint32 and regions.end.flags.writeable


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, -1], r"targets\[1\] is -1"),
        ([2**32], r"targets\[0\] is 4294967296"),
        ([2**70], r"targets\[0\] is 1180591620717411303424"),
        ([1, 1.5], r"targets\[1\] is 1.5"),
        (np.array([np.nan]), r"targets\[0\] is nan"),
        (np.array([2**32], np.float32), r"targets\[0\] is 4294967296"),
        (["1"], "targets must hold numbers"),
        ([1, None], "targets must hold only numbers"),
        ([[1, 2], [3]], "targets is not an array"),
        ([[1, 2], [3, 4]], r"targets has the shape \(2, 2\)"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(values: Any, message: str) -> None:
    with pytest.raises(knaster.InvalidArgumentError, match=message):
        knaster.Graph(targets=values)


def test_an_assignment_is_checked_and_the_right_type_is_not_copied() -> None:
    targets = np.arange(4, dtype=np.uint32)
    graph = knaster.Graph(targets=targets)
    assert np.shares_memory(graph.targets, targets)
    with pytest.raises(ValueError, match="sources"):
        graph.sources = [-1]


def test_large_integers_stay_exact() -> None:
    assert knaster.Graph(offsets=[1, 2**64 - 1]).offsets.tolist() == [1, 2**64 - 1]


def test_tuples_may_be_flat_or_rows() -> None:
    for edges in ([0, 1, 2, 3, 4, 5], [(0, 1, 2), (3, 4, 5)]):
        assert knaster.DataflowProblem(edges=edges).edges.tolist() == [[0, 1, 2], [3, 4, 5]]
    for edges in ([0, 1], [(0, 1), (2, 3), (4, 5)]):
        with pytest.raises(knaster.InvalidArgumentError, match=r"must have \(n, 3\)"):
            knaster.DataflowProblem(edges=edges)


@pytest.mark.parametrize(
    "sources",
    [2, np.int64(2), "c", ["c"], {2}, range(2, 4), np.array(["c"]), np.arange(4) == 2, knaster.Bitset([4])],
)
def test_every_form_of_a_set_of_nodes(client: knaster.Client, sources: Any) -> None:
    assert client.upload_graph("g", CHAIN).reach(sources).nodes.tolist() == [2, 3]


def test_results_feed_the_next_call(client: knaster.Client) -> None:
    graph = client.upload_graph("g", CHAIN)
    names = graph.step("a", format="names", keep="front").nodes
    assert graph.step(names).nodes.tolist() == graph.step(client.buffer("front")).nodes.tolist() == [2]
    assert knaster.Bitset(graph.reach(2, format="bitset").bitset).to_mask(4).tolist() == [False, False, True, True]
    assert [nodes.tolist() for nodes in graph.batch_reach([3, 2]).split()] == [[3], [2, 3]]
    assert graph.batch_reach([3, 2], format="bitset").table.tolist() == [[8], [12]]
    assert graph.find_path("a", "d") and not graph.find_path("d", "a")


@pytest.mark.parametrize("pairs", [[(5, 1), (7, 5)], {5: 1, 7: 5}, np.array([[5, 1], [7, 5]]), zip([5, 7], [1, 5])])  # noqa: B905
def test_every_form_of_pairs(client: knaster.Client, pairs: Any) -> None:
    assert dict(client.compact_unions(pairs).rewrites) == {5: 1, 7: 1}


def test_a_witness_is_a_list_of_steps(client: knaster.Client) -> None:
    problem = knaster.DataflowProblem(
        node_counts=[2], local_fact_counts=[1], entries=[0], exits=[1], edges=[(0, 1, 0)], flows=[(0, 0, 1)]
    )
    solved = client.upload_problem("p", problem).solve([(0, 0)], explain=[(1, 1), (0, 1)])
    assert list(solved.pairs) == [(1, 1)]
    assert solved.witnesses.paths() == [[(0, 0, "seed"), (1, 1, "edge")], []]


def test_the_calls_of_a_handle_of_regions(client: knaster.Client) -> None:
    regions = client.upload_regions("r", knaster.Regions(pattern=[0, 0, 0], start=[9, 2, 0], end=[10, 5, 3]))
    assert regions.merge().regions.end.tolist() == [5, 10]
    assert regions.sort(with_permutation=True, keep="r").permutation.tolist() == [2, 1, 0]
    assert regions.cluster().survivor.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.reach([True, False]), "holds booleans"),
        (lambda graph: graph.reach(["a", 1]), "sources.ids.names"),
        (lambda graph: graph.reach(0, max_depth=-1), "max_depth cannot be -1"),
        (lambda graph: graph.reach(0, format="list"), "must be one of ids, names, bitset, count"),
        (lambda graph: graph.reach(0, durable=True), "`keep`, which is not set"),
        (lambda graph: graph.reach(0, timeout=float("nan")), "NaN"),
        (lambda graph: graph.edit(add=[(0, 1, 2)]), "must be a list of pairs"),
        (lambda graph: graph.edit(new_node_names="abc"), "not one string"),
    ],
)
def test_a_bad_argument_is_refused_before_any_call(tmp_path: Any, call: Any, message: str) -> None:
    with knaster.connect(f"unix:{tmp_path}/none") as client, pytest.raises(knaster.InvalidArgumentError, match=message):
        call(client.graph("g"))


def test_mistaken_types_and_keywords(client: knaster.Client) -> None:
    with pytest.raises(TypeError, match="timeuot"):
        client.info(timeuot=1)
    with pytest.raises(knaster.InvalidArgumentError, match=r"must be a knaster\.EGraph, not Graph"):
        client.upload_egraph("e", CHAIN)
    with pytest.raises(knaster.InvalidArgumentError, match=r"must be a knaster\.EGraph, not dict"):
        client.upload_egraph("e", {"nodes": {}})
    with pytest.raises(knaster.InvalidArgumentError, match="not empty"):
        client.egraph("")
    with pytest.raises(LookupError, match="missing"):
        client.graph("missing").describe()
