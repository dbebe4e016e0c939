"""Datalog workloads on a public graph, which is not part of this repository."""

from __future__ import annotations

import itertools
from pathlib import Path

# The generator's shapes that find their graph in the folder. Their size is a number of edges.
PUBLIC_GRAPH_SHAPES = ("graph-closure", "graph-same-generation")


def source_of(data: Path) -> Path:
    return data / "graphs/data_39994.txt"


def place_edges(edges: int, data: Path, folder: Path) -> None:
    """Links `edge.tsv` to the graph. A smaller size, as in a quick run, gets only the first edges."""
    source, target = source_of(data), folder / "edge.tsv"
    with source.open() as lines:
        first = list(itertools.islice(lines, edges + 1))
    if len(first) <= edges:
        target.symlink_to(source.resolve())
    else:
        target.write_text("".join(first[:edges]))
