"""Graphs to and from SciPy and NetworkX."""

from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.graph import Graph
from .._errors import InvalidArgumentError
from .._extras import import_extra

_KIND_BITS = 32


class _SparseMatrix(Protocol):
    def tocsr(self) -> Any: ...


class _NetworkXGraph(Protocol):
    def is_multigraph(self) -> bool: ...


ForeignGraph: TypeAlias = _SparseMatrix | _NetworkXGraph


def to_graph(graph: Any) -> Graph:
    """Tells the libraries' types by their methods, so as to import neither."""
    if isinstance(graph, Graph):
        return graph
    if hasattr(graph, "tocsr"):
        return Graph.from_scipy(graph)
    if hasattr(graph, "is_multigraph"):
        return Graph.from_networkx(graph)
    kind = type(graph).__name__
    raise InvalidArgumentError(f"a graph is a knaster.Graph, a SciPy sparse matrix or a NetworkX graph, not {kind}")


def from_scipy(matrix: Any, kinds: bool) -> Graph:
    if not hasattr(matrix, "tocsr"):
        raise InvalidArgumentError(f"{type(matrix).__name__} is not sparse; scipy.sparse.csr_array makes it so")
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InvalidArgumentError(f"the matrix has the shape {matrix.shape}, but a graph's must be square")
    if matrix.format == "csr":
        edges = {"offsets": matrix.indptr, "targets": matrix.indices[: matrix.nnz]}
    else:
        # CSR would add up repeated entries, and masks must not be added.
        matrix = matrix.tocoo()
        edges = {"sources": matrix.row, "targets": matrix.col}
    return Graph(node_count=int(matrix.shape[0]), kinds=matrix.data[: matrix.nnz] if kinds else (), **edges)


def _node_count(graph: Graph) -> int:
    if graph.node_count is not None:
        return graph.node_count
    if len(graph.offsets):
        return len(graph.offsets) - 1
    if graph.node_names or not len(graph.targets):
        return len(graph.node_names)
    return int(max(graph.sources.max(), graph.targets.max())) + 1


def _sources(graph: Graph) -> NDArray[Any]:
    if not len(graph.offsets):
        return graph.sources
    return np.repeat(np.arange(len(graph.offsets) - 1), np.diff(graph.offsets).astype(np.intp))


def to_scipy(graph: Graph) -> Any:
    count = _node_count(graph)
    kinds = graph.kinds if len(graph.kinds) else np.ones(len(graph.targets), np.uint32)
    # SciPy's graph routines want 32 bits.
    index = np.int32 if max(count, len(graph.targets)) < 2**31 else np.int64
    if len(graph.offsets):
        arrays = kinds.copy(), graph.targets.astype(index), graph.offsets.astype(index)
    else:
        order = np.argsort(graph.sources, kind="stable")
        offsets = np.searchsorted(graph.sources[order], np.arange(count + 1))
        arrays = kinds[order], graph.targets[order].astype(index), offsets.astype(index)
    return import_extra("scipy.sparse").csr_array(arrays, shape=(count, count))


def from_networkx(graph: Any, kind: str | None, site: str | None) -> Graph:
    nodes = list(graph)
    numbered = all(isinstance(node, (int, np.integer)) for node in nodes) and set(nodes) == set(range(len(nodes)))
    ids = {node: int(node) if numbered else place for place, node in enumerate(nodes)}
    names = [] if numbered else [str(node) for node in nodes]
    if len(set(names)) < len(names):
        raise InvalidArgumentError("two nodes have the same str(), so they cannot be told apart by name")
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(target, source, data) for source, target, data in edges if source != target]
    kinds, kind_names = _kinds([data.get(kind) for _, _, data in edges])
    sites = [data.get(site) or 0 for _, _, data in edges]
    return Graph(
        node_count=len(nodes),
        sources=[ids[source] for source, _, _ in edges],
        targets=[ids[target] for _, target, _ in edges],
        kinds=kinds,
        sites=sites if any(sites) else (),
        node_names=names,
        kind_names=kind_names,
    )


def _kinds(values: list[Any]) -> tuple[list[int], list[str]]:
    """An edge without a kind has the mask 1 among masks, and no bit among names."""
    given = [value for value in values if value is not None]
    named = [isinstance(value, Iterable) for value in given]
    if not any(named):
        return [1 if value is None else value for value in values] if given else [], []
    if not all(named):
        raise InvalidArgumentError("some edges' kinds are names and others are masks; use one form, or kind=None")
    bits: dict[str, int] = {}
    groups = ({value} if isinstance(value, str) else set(map(str, value or ())) for value in values)
    masks = [sum(1 << bits.setdefault(name, len(bits)) for name in sorted(group)) for group in groups]
    if len(bits) > _KIND_BITS:
        raise InvalidArgumentError(f"the edges have {len(bits)} kinds, but a graph has at most {_KIND_BITS}")
    return masks, list(bits)


def _kind_attribute(mask: int, names: list[str]) -> Any:
    if not names:
        return mask
    found = tuple(names[bit] if bit < len(names) else str(1 << bit) for bit in range(_KIND_BITS) if mask >> bit & 1)
    return found[0] if len(found) == 1 else found


def to_networkx(graph: Graph) -> Any:
    first = graph.first_node_number
    nodes: Any = graph.node_names or range(first, first + _node_count(graph))
    kinds = {mask: _kind_attribute(mask, graph.kind_names) for mask in np.unique(graph.kinds).tolist()}
    attributes = {"kind": [kinds[mask] for mask in graph.kinds.tolist()], "site": graph.sites.tolist()}
    ends = zip(_sources(graph).tolist(), graph.targets.tolist(), strict=True)
    result = import_extra("networkx").MultiDiGraph()
    result.add_nodes_from(nodes)
    result.add_edges_from(
        (nodes[source], nodes[target], {name: values[edge] for name, values in attributes.items() if values})
        for edge, (source, target) in enumerate(ends)
    )
    return result
