# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""The handle of a directed graph."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from .._columns import IdsLike, as_list, to_column
from .._data.graph import (
    BatchReachResult,
    Bitset,
    DownloadedGraph,
    EdgeList,
    EditGraphResult,
    FindPathResult,
    ReachResult,
    StepResult,
)
from .._data.named import Named
from .._data.pairs import ClassPairs, PairsLike
from .._options import CallOptions, ChangeOptions, IdFormat, SetFormat, format_word
from .._wire.decoding import column, decode
from .images import BufferImage, Image

NodeSet: TypeAlias = IdsLike | Bitset | BufferImage
"""Ids, names, a boolean array with an entry for each node, a bitset, or a buffer that holds one."""

Kinds: TypeAlias = int | str | Iterable[int | str]
"""Masks or names. An edge passes if its kind has any of their bits."""


class GraphImage(Image):
    """A resident graph. `keep` makes a result a buffer that holds its bitset, which later queries can start from."""

    def download(self, *, omit_names: bool = False, **options: Unpack[CallOptions]) -> DownloadedGraph:
        """Always in CSR form."""
        return decode(DownloadedGraph, self._read("DownloadGraph", options, omit_names=omit_names), "graph")

    def step(
        self,
        frontier: NodeSet,
        *,
        kinds: Kinds | None = None,
        dense_threshold_pct: int | None = None,
        format: SetFormat = "ids",
        keep: str | None = None,
        accumulate: bool = False,
        **options: Unpack[ChangeOptions],
    ) -> StepResult:
        """The targets of the edges that leave the frontier. `accumulate` adds them to what `keep` holds."""
        reply = self._session.read_and_keep(
            "Step",
            keep,
            options,
            name=self._name,
            frontier=_node_set(frontier),
            filter=_filter(kinds),
            dense_threshold_pct=dense_threshold_pct,
            format=format_word(format, bitset="bitset"),
            accumulate=accumulate,
        )
        return decode(StepResult, reply)

    def reach(
        self,
        sources: NodeSet,
        *,
        kinds: Kinds | None = None,
        backward: bool = False,
        max_depth: int | None = None,
        with_depths: bool = False,
        matched_calls: bool = False,
        format: SetFormat = "ids",
        keep: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> ReachResult:
        """The sources and all that they reach. `matched_calls` follows only paths whose returns match their calls."""
        reply = self._session.read_and_keep(
            "Reach",
            keep,
            options,
            name=self._name,
            sources=_node_set(sources),
            filter=_filter(kinds),
            backward=backward,
            max_depth=max_depth,
            with_depths=with_depths,
            narrow_depths=with_depths,
            matched_calls=matched_calls,
            format=format_word(format, bitset="bitset"),
        )
        depths = column(reply.columns, "depths", f"u{reply.message.depth_bytes or 4}")
        return decode(ReachResult, reply, depths=depths.astype(np.uint32, copy=False))

    def find_path(
        self,
        sources: NodeSet,
        target: IdsLike,
        *,
        kinds: Kinds | None = None,
        format: IdFormat = "ids",
        **options: Unpack[CallOptions],
    ) -> FindPathResult:
        """A shortest path from any source to the one target."""
        reply = self._read(
            "FindPath",
            options,
            sources=_node_set(sources),
            target=target,
            filter=_filter(kinds),
            id_format=format_word(format),
        )
        return decode(FindPathResult, reply)

    def batch_reach(
        self,
        sources: IdsLike,
        *,
        source_offsets: ArrayLike = (),
        sinks: IdsLike | None = None,
        kinds: Kinds | None = None,
        backward: bool = False,
        max_depth: int | None = None,
        matched_calls: bool = False,
        format: SetFormat = "ids",
        **options: Unpack[CallOptions],
    ) -> BatchReachResult:
        """A search from each source, or from each group between two `source_offsets`, reporting on `sinks` or all."""
        reply = self._read(
            "BatchReach",
            options,
            sources=sources,
            source_offsets=to_column(source_offsets, np.uint64, "source_offsets"),
            sinks=sinks,
            filter=_filter(kinds),
            backward=backward,
            max_depth=max_depth,
            matched_calls=matched_calls,
            format=format_word(format, bitset="bitset"),
        )
        result = decode(BatchReachResult, reply)
        result.table = result.table.reshape(len(result.counts), len(result.table) // max(len(result.counts), 1))
        return result

    def edit(
        self,
        *,
        remove: EdgeList | PairsLike | None = None,
        add: EdgeList | PairsLike | None = None,
        ignore_missing: bool = False,
        new_node_names: Sequence[str] = (),
        new_node_count: int = 0,
        **options: Unpack[ChangeOptions],
    ) -> EditGraphResult:
        """Removes edges and then adds others, given as pairs or as an `EdgeList`. A new name makes a new node."""
        reply = self._change(
            "EditGraph",
            options,
            remove=_edges(remove, "remove"),
            add=_edges(add, "add"),
            ignore_missing=ignore_missing,
            new_node_names=new_node_names,
            new_node_count=new_node_count,
        )
        return decode(EditGraphResult, reply)


def _node_set(nodes: NodeSet) -> dict[str, Any]:
    if isinstance(nodes, Named):
        return {"buffer": nodes.name}
    if isinstance(nodes, np.ndarray) and nodes.dtype == np.bool_:
        nodes = Bitset.from_mask(nodes)
    return {"bitset": nodes.words} if isinstance(nodes, Bitset) else {"ids": nodes}


def _filter(kinds: Kinds | None) -> dict[str, Any] | None:
    if kinds is None:
        return None
    listed = as_list(kinds)
    masks = to_column([kind for kind in listed if not isinstance(kind, str)], np.uint32, "kinds")
    return {"allow_mask": np.bitwise_or.reduce(masks), "allow_names": [k for k in listed if isinstance(k, str)]}


def _edges(edges: EdgeList | PairsLike | None, what: str) -> EdgeList | None:
    if isinstance(edges, EdgeList):
        return edges
    ends = ClassPairs._of(edges, what)
    return None if ends is None else EdgeList(ends.left, ends.right)
