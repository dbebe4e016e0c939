"""Draws an e-graph with Graphviz: a box for each class, with its rows inside."""

import itertools
import subprocess
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .._data.egraph import EGraph
from .._extras import import_extra

_MOST_CHARACTERS = 60
_MOST_CHILDREN = 8
_MOST_ROOTS = 20
_MOST_ROWS_OF_A_CLASS = 12


def _label(text: str) -> str:
    """Graphviz would read a backslash as an escape and an ampersand as an entity, and SVG has no control characters."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_MOST_CHARACTERS])
    shown += "..." if len(text) > _MOST_CHARACTERS else ""
    return '"' + shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


class _Drawing:
    def __init__(self, egraph: EGraph, max_rows: int) -> None:
        self._egraph = egraph
        self._rows = egraph.rows
        self._offsets = egraph.rows._offsets()
        self._order = np.argsort(egraph.rows.eclass, kind="stable")
        self._sorted_classes = egraph.rows.eclass[self._order]
        self._roots = egraph.roots[:_MOST_ROOTS].tolist()
        whole = len(self._rows) <= max_rows
        self._drawn = list(range(len(self._rows)) if whole else itertools.islice(self._from_the_roots(), max_rows))
        self._boxes: dict[int, list[int]] = {root: [] for root in self._roots}
        for row in self._drawn:
            self._boxes.setdefault(int(self._rows.eclass[row]), []).append(row)
            for child in self._children(row):
                self._boxes.setdefault(child, [])

    def _rows_of(self, eclass: int) -> NDArray[np.intp]:
        key = np.uint32(eclass)
        return self._order[self._sorted_classes.searchsorted(key) : self._sorted_classes.searchsorted(key, "right")]

    def _children(self, row: int) -> list[int]:
        start, count = int(self._offsets[row]), min(int(self._rows.children_len[row]), _MOST_CHILDREN)
        return [int(child) for child in self._rows.children[start : start + count]]

    def _from_the_roots(self) -> Iterator[int]:
        """Breadth first. Without roots, it starts from the newest rows."""
        seen = set()
        for starts in [self._roots] if self._roots else ([int(eclass)] for eclass in self._rows.eclass[::-1]):
            pending = deque(starts)
            while pending:
                eclass = pending.popleft()
                if eclass not in seen:
                    seen.add(eclass)
                    for row in self._rows_of(eclass)[:_MOST_ROWS_OF_A_CLASS].tolist():
                        yield row
                        pending += self._children(row)

    def lines(self) -> Iterator[str]:
        yield 'digraph egraph {\n  compound=true;\n  node [shape=box, style="rounded,filled", fillcolor=white];'
        if len(self._drawn) < len(self._rows):
            yield f'  label="{len(self._drawn)} of {len(self._rows)} rows";'
        names = self._egraph.classes._by_id(self._egraph.classes.names)
        for eclass, rows in self._boxes.items():
            yield f"  subgraph cluster_{eclass} {{\n    label={_label(names.get(eclass, str(eclass)))};"
            yield f'    style="{"bold" if eclass in self._roots else "dashed"},rounded";'
            yield from map(self._node, rows)
            # Stands for the rows that are left out. Graphviz draws no box without a node.
            hidden = len(self._rows_of(eclass)) - len(rows)
            if hidden or not rows:
                yield f'    c{eclass} [shape=plaintext, label="{f"{hidden} not shown" if hidden else "no rows"}"];'
            yield "  }"
        for row in self._drawn:
            yield from self._edges(row)
        yield "}\n"

    def _node(self, row: int) -> str:
        count = int(self._rows.children_len[row])
        note = f', xlabel="{count} children"' if count > _MOST_CHILDREN else ""
        fill = ", fillcolor=lightgray" if len(self._rows.subsumed) and self._rows.subsumed[row] else ""
        return f"    r{row} [label={_label(self._egraph._op_name(int(self._rows.op[row])))}{note}{fill}];"

    def _edges(self, row: int) -> Iterator[str]:
        """DOT has no edges to boxes, so an edge aims at a node within and is cut off at the border."""
        children = self._children(row)
        for place, child in enumerate(children, 1):
            target = f"r{self._boxes[child][0]}" if self._boxes[child] else f"c{child}"
            number = f"taillabel={place} " if len(children) > 1 else ""
            end = "style=dotted" if child == self._rows.eclass[row] else f"lhead=cluster_{child}"
            yield f"  r{row} -> {target} [{number}{end}];"


def to_dot(egraph: EGraph, max_rows: int) -> str:
    return "\n".join(_Drawing(egraph, max_rows).lines())


def notebook_views(egraph: EGraph) -> dict[str, str]:
    summary = f"An e-graph of {len(egraph.rows)} rows in {len(np.unique(egraph.rows.eclass))} classes"
    try:
        svg = import_extra("graphviz").Source(egraph.to_dot()).pipe(format="svg", encoding="utf-8", quiet=True)
    # The package raises a RuntimeError when the program is missing.
    except (ImportError, RuntimeError):
        return {"text/plain": f"{summary}. To draw it, install Graphviz and the Python package graphviz."}
    except subprocess.CalledProcessError as error:
        return {"text/plain": f"{summary}, which Graphviz could not draw: {error}"}
    return {"text/plain": summary, "image/svg+xml": svg}
