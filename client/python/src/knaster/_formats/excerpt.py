"""The part of an e-graph that a drawing shows: a box for each class, with its rows inside."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._data.egraph import EGraph

_MOST_CHARACTERS = 60
_MOST_CHILDREN = 8
_MOST_ROOTS = 20
_MOST_ROWS_OF_A_CLASS = 12


@dataclass
class Row:
    number: int
    label: str
    children: list[int]
    subsumed: bool


@dataclass
class Box:
    label: str
    is_root: bool
    rows: list[Row] = field(default_factory=list)
    note: str = ""
    """Stands for the rows that are left out, or says that there are none."""


def _shown(text: str) -> str:
    """Short, and without the control characters that SVG cannot hold."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_MOST_CHARACTERS])
    return shown + ("..." if len(text) > _MOST_CHARACTERS else "")


class Excerpt:
    """Of more than `max_rows`, it has those that are nearest to the roots."""

    def __init__(self, egraph: EGraph, max_rows: int) -> None:
        egraph._check_rows()
        self._egraph = egraph
        self._rows = egraph.rows
        self._offsets = egraph.rows._offsets()
        self._order = np.argsort(egraph.rows.eclass, kind="stable")
        self._sorted_classes = egraph.rows.eclass[self._order]
        self._roots = egraph.roots[:_MOST_ROOTS].tolist()
        self._names = egraph.classes._by_id(egraph.classes.names)
        count = len(self._rows)
        drawn = list(range(count) if count <= max_rows else itertools.islice(self._from_the_roots(), max_rows))
        self.caption = f"{len(drawn)} of {count} rows" if len(drawn) < count else ""
        self.boxes: dict[int, Box] = {}
        for root in self._roots:
            self._box(root)
        for row in map(self._row, drawn):
            self._box(int(self._rows.eclass[row.number])).rows.append(row)
            for child in row.children:
                self._box(child)
        for eclass, box in self.boxes.items():
            hidden = len(self._rows_of(eclass)) - len(box.rows)
            box.note = f"{hidden} not shown" if hidden else "" if box.rows else "no rows"

    def _box(self, eclass: int) -> Box:
        return self.boxes.setdefault(eclass, Box(_shown(self._names.get(eclass, str(eclass))), eclass in self._roots))

    def _row(self, row: int) -> Row:
        label, count = _shown(self._egraph._op_name(int(self._rows.op[row]))), int(self._rows.children_len[row])
        label += f" ({count} children)" if count > _MOST_CHILDREN else ""
        return Row(row, label, self._children(row), bool(len(self._rows.subsumed) and self._rows.subsumed[row]))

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
