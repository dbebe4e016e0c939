"""E-graphs as columns, and the results of the calls on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._columns import Column, Ids
from .._errors import InvalidArgumentError
from .._settings import StrPath
from .info import ImageResult, Result
from .pairs import ClassPairs, Rewrites


@dataclass(kw_only=True, eq=False)
class Rows:
    """E-nodes, with one entry of each column a row. Only `children`, of class ids, has a length of its own."""

    eclass: Column[np.uint32] = Column(np.uint32)
    op: Column[np.uint32] = Column(np.uint32)
    children_len: Column[np.uint32] = Column(np.uint32)
    children: Column[np.uint32] = Column(np.uint32)
    children_offset: Column[np.uint64] = Column(np.uint64)
    """Empty when the children lie back to back in row order."""
    cost: Column[np.float64] = Column(np.float64)
    """Empty when each is 1."""
    subsumed: Column[np.bool_] = Column(np.bool_)
    signature: Column[np.uint32] = Column(np.uint32)
    names: list[str] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.eclass)

    def _offsets(self) -> NDArray[np.uint64]:
        if len(self.children_offset):
            return self.children_offset
        return np.cumsum(self.children_len, dtype=np.uint64) - self.children_len


@dataclass(kw_only=True, eq=False)
class Classes:
    """Optional names and data of classes."""

    ids: Column[np.uint32] = Column(np.uint32)
    """Empty for 0, 1, 2 and so on."""
    names: list[str] = field(default_factory=list, repr=False)
    data: list[str] = field(default_factory=list, repr=False)

    def _by_id(self, texts: list[str]) -> dict[int, str]:
        ids = self.ids.tolist() if len(self.ids) else range(len(texts))
        return {eclass: text for eclass, text in zip(ids, texts, strict=False) if text}


@dataclass(kw_only=True, eq=False)
class EGraph:
    """An e-graph in this process. In a notebook it draws itself."""

    rows: Rows = field(default_factory=Rows)
    roots: Column[np.uint32] = Column(np.uint32)
    op_names: list[str] = field(default_factory=list, repr=False)
    classes: Classes = field(default_factory=Classes)

    @staticmethod
    def from_json(document: str | bytes | Mapping[str, Any]) -> "EGraph":
        """From the JSON of egraph-serialize, as text or as `json.loads` gives it."""
        from .._formats.egraph_json_reader import parse

        return parse(document)

    @staticmethod
    def read_json(file: StrPath | IO[str] | IO[bytes]) -> "EGraph":
        """From a file of that JSON, which may be gzip, bzip2, xz or zip if it unpacks to at most 1 GiB."""
        from .._formats.egraph_json_reader import read

        return read(file)

    def to_json(self) -> str:
        """The JSON of egraph-serialize."""
        from .._formats.egraph_json_writer import write

        return write(self)

    def to_svg(self, *, max_rows: int = 200) -> str:
        """A drawing. Of more than `max_rows`, it has those that are nearest to the roots."""
        from .._formats.excerpt import Excerpt
        from .._formats.svg import to_svg

        return to_svg(Excerpt(self, max_rows))

    def to_dot(self, *, max_rows: int = 200) -> str:
        """The same for Graphviz, whose layout has fewer crossings."""
        from .._formats.dot import to_dot
        from .._formats.excerpt import Excerpt

        return to_dot(Excerpt(self, max_rows))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        summary = f"An e-graph of {len(self.rows)} rows in {len(np.unique(self.rows.eclass))} classes"
        return {"text/plain": summary, "image/svg+xml": self.to_svg()}

    def _check_rows(self) -> None:
        """For what is done without the daemon, which checks an upload."""
        rows = self.rows
        for name in ("op", "children_len", "children_offset", "cost", "subsumed", "names"):
            size = len(getattr(rows, name))
            if size != len(rows) and (size or name in ("op", "children_len")):
                raise InvalidArgumentError(f"rows.{name} has {size} entries, but there are {len(rows)} rows")
        if len(rows) and (rows._offsets() + rows.children_len).max() > len(rows.children):
            raise InvalidArgumentError(f"rows.children has {len(rows.children)} entries, which is too few for the rows")

    def _op_name(self, op: int) -> str:
        return self.op_names[op] if op < len(self.op_names) else str(op)


@dataclass(kw_only=True, eq=False)
class DownloadedEGraph(EGraph, ImageResult):
    pass


@dataclass(kw_only=True, eq=False)
class CanonicalizeResult(ImageResult):
    rewrites: Rewrites
    """One for each class that lost its id in this call."""
    rewrite_count: int
    rounds: int
    converged: bool


@dataclass(kw_only=True, eq=False)
class FindEquivalencesResult(ImageResult):
    equivalences: ClassPairs


@dataclass(kw_only=True, eq=False)
class CompactUnionsResult(Result):
    pairs: ClassPairs
    affected: Ids
    rewrites: Rewrites
    self_pairs: int
    duplicate_pairs: int


@dataclass(kw_only=True, eq=False)
class FindRepresentativesResult(ImageResult):
    representatives: Ids


@dataclass(kw_only=True, eq=False)
class EqualityResult(ImageResult):
    """It is true if every pair is equal."""

    equal: NDArray[np.bool_]

    def __bool__(self) -> bool:
        return bool(self.equal.all())


@dataclass(kw_only=True, eq=False)
class LookUpRowsResult(ImageResult):
    found: NDArray[np.bool_]
    classes: Ids
    """One for each row that was found."""


@dataclass(kw_only=True, eq=False)
class ListClassesResult(ImageResult):
    rows: Rows
    op_names: list[str]
    """Only if a row is a literal."""
