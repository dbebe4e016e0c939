"""Directed graphs as columns, and the results of the calls on them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._columns import Column, Ids, IdsColumn
from .._wire.decoding import wire
from .info import ImageInfo, ImageResult


@dataclass(kw_only=True, eq=False)
class Graph:
    """An edge list (`sources` and `targets`) or CSR (`offsets` and `targets`). The rest is optional."""

    node_count: int | None = None
    offsets: Column[np.uint64] = Column(np.uint64)
    sources: Column[np.uint32] = Column(np.uint32)
    targets: Column[np.uint32] = Column(np.uint32)
    kinds: Column[np.uint32] = Column(np.uint32)
    """A mask for each edge, whose bits `kind_names` names."""
    sites: Column[np.int32] = Column(np.int32)
    """For each edge, k for a call at site k, -k for a return to it, and 0 for neither."""
    node_names: list[str] = field(default_factory=list, repr=False)
    kind_names: list[str] = field(default_factory=list)
    site_names: list[str] = field(default_factory=list, repr=False)
    first_node_number: int = 0

    @staticmethod
    def from_scipy(matrix: Any, *, kinds: bool = False) -> "Graph":
        """Each stored entry of a square sparse matrix is an edge from row to column. With `kinds`, it is its mask."""
        from .._formats.graphs import from_scipy

        return from_scipy(matrix, kinds)

    def to_scipy(self) -> Any:
        """A `csr_array` of the edges' kinds, which are 1 by default. Parallel edges stay separate entries."""
        from .._formats.graphs import to_scipy

        return to_scipy(self)

    @staticmethod
    def from_networkx(graph: Any, *, kind: str | None = "kind", site: str | None = "site") -> "Graph":
        """Nodes that are exactly 0 to n - 1 are their own ids, and any others are named by `str`.

        An undirected edge goes both ways. The edge attribute `kind` holds a mask, a name or a collection of names,
        and `site` holds a number as in `sites`.
        """
        from .._formats.graphs import from_networkx

        return from_networkx(graph, kind, site)

    def to_networkx(self) -> Any:
        """A `MultiDiGraph`, with the attributes `kind` and `site` if the edges have them."""
        from .._formats.graphs import to_networkx

        return to_networkx(self)


@dataclass(kw_only=True, eq=False)
class DownloadedGraph(Graph, ImageResult):
    pass


@dataclass(eq=False)
class EdgeList:
    """Edges to add or remove, between ids or names. The other fields are optional, and as in `Graph`."""

    sources: IdsColumn = IdsColumn()
    targets: IdsColumn = IdsColumn()
    kinds: Column[np.uint32] = Column(np.uint32)
    sites: Column[np.int32] = Column(np.int32)
    kind_names: list[str] = field(default_factory=list)
    site_names: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Bitset:
    """A set of nodes as ceil(nodes / 32) words, low bit first."""

    words: Column[np.uint32] = Column(np.uint32)

    @staticmethod
    def from_mask(mask: ArrayLike) -> "Bitset":
        packed = np.packbits(np.asarray(mask, bool), bitorder="little")
        return Bitset(np.pad(packed, (0, -len(packed) % 4)).view("<u4"))

    def to_mask(self, node_count: int) -> NDArray[np.bool_]:
        packed = np.ascontiguousarray(self.words, "<u4").view(np.uint8)
        return np.unpackbits(packed, count=node_count, bitorder="little").view(np.bool_)


@dataclass(kw_only=True, eq=False)
class NodeSetResult(ImageResult):
    nodes: Ids = field(metadata=wire("nodes.ids"))
    """In ascending order of id. Empty with the formats "bitset" and "count"."""
    bitset: NDArray[np.uint32] = field(metadata=wire("nodes.bitset"))
    """With the format "bitset": the words of a `Bitset`."""
    node_count: int
    kept: ImageInfo | None


@dataclass(kw_only=True, eq=False)
class StepResult(NodeSetResult):
    method: str
    """`push` or `pull`."""


@dataclass(kw_only=True, eq=False)
class ReachResult(NodeSetResult):
    depths: NDArray[np.uint32]
    """With `with_depths`: one for each reached node."""
    max_depth: int


@dataclass(kw_only=True, eq=False)
class FindPathResult(ImageResult):
    """It is true if there is a path."""

    found: bool
    nodes: Ids

    def __bool__(self) -> bool:
        return self.found


@dataclass(kw_only=True, eq=False)
class BatchReachResult(ImageResult):
    counts: NDArray[np.uint64]
    """How many of the sinks each search reaches."""
    nodes: Ids
    """Those of the first search, then those of the second, and so on."""
    table: NDArray[np.uint32]
    """With the format "bitset": a row of words for each search, with a bit for each sink."""

    def split(self) -> list[Ids]:
        """`nodes` as one array for each search."""
        return np.split(self.nodes, np.cumsum(self.counts, dtype=np.intp))[:-1]


@dataclass(kw_only=True, eq=False)
class EditGraphResult(ImageResult):
    removed_edges: int
    added_edges: int
    added_nodes: int
