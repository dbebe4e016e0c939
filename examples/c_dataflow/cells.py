"""Abstract memory. Places that one pointer may point to are merged into one cell, as in Steensgaard's analysis."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

# Beside a struct's name, the layouts of a cell: loaded and stored whole, or used in ways that disagree.
SCALAR = "scalar"
MIXED = "mixed"


@dataclass(eq=False)
class Cell:
    """Only a root's attributes count."""

    layout: str | None = None
    # How many variables it stands for. Memory of unknown origin counts as several.
    owners: int = 0
    is_array: bool = False
    # A global variable leads to it.
    is_global: bool = False
    fields: dict[int, Cell] = field(default_factory=dict, repr=False)
    pointee: Cell | None = field(default=None, repr=False)
    _parent: Cell | None = field(default=None, repr=False)

    def root(self) -> Cell:
        cell = self
        while cell._parent is not None:
            cell._parent = cell._parent._parent or cell._parent
            cell = cell._parent
        return cell

    def field_at(self, index: int) -> Cell:
        cell = self.root()
        if cell.layout == MIXED:
            return cell
        return cell.fields.setdefault(index, Cell(is_global=cell.is_global)).root()

    def target(self) -> Cell:
        cell = self.root()
        cell.pointee = cell.pointee or Cell(is_global=cell.is_global)
        return cell.pointee.root()

    def children(self) -> list[Cell]:
        return [*self.fields.values(), *([self.pointee] if self.pointee else [])]

    def extent(self) -> list[Cell]:
        """It and its fields, at any depth."""
        return _closure([self], lambda cell: cell.fields.values())

    def contents(self) -> list[Cell]:
        """What a pointer to it hands to a library function: the extent, and the strings of an array of pointers."""
        cell = self.root()
        if cell.layout in (None, SCALAR) and cell.pointee is not None:
            return [cell, *(part for part in cell.pointee.extent() if part is not cell)]
        return cell.extent()


def reachable(cells: Iterable[Cell]) -> list[Cell]:
    return _closure(cells, Cell.children)


def _closure(cells: Iterable[Cell], following: Callable[[Cell], Iterable[Cell]]) -> list[Cell]:
    found: dict[Cell, None] = {}
    work = list(cells)
    while work:
        cell = work.pop().root()
        if cell not in found:
            found[cell] = None
            work += following(cell)
    return list(found)


def unify(first: Cell, second: Cell) -> None:
    work, merged = [(first, second)], []
    while work:
        kept, gone = (cell.root() for cell in work.pop())
        if kept is gone:
            continue
        gone._parent = kept
        merged.append(kept)
        kept.owners = min(2, kept.owners + gone.owners)
        kept.is_array |= gone.is_array
        kept.is_global |= gone.is_global
        if gone.layout is not None:
            kept.layout = gone.layout if kept.layout in (None, gone.layout) else MIXED
        if gone.pointee is not None:
            kept.pointee = kept.pointee or gone.pointee
            work.append((kept.pointee, gone.pointee))
        work += [(kept.fields.setdefault(index, cell), cell) for index, cell in gone.fields.items()]
        if kept.layout == MIXED:
            work += [(kept, cell) for cell in kept.fields.values()]
            kept.fields = {}
    _spread_global_mark([cell.root() for cell in merged])


def _spread_global_mark(work: list[Cell]) -> None:
    work = [cell for cell in work if cell.is_global]
    while work:
        for child in map(Cell.root, work.pop().children()):
            if not child.is_global:
                child.is_global = True
                work.append(child)
