"""IFDS problems and their solutions. docs/dataflow.md defines them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._columns import Column
from .info import ImageInfo, ImageResult, Result
from .pairs import NodeFacts


@dataclass(kw_only=True, eq=False)
class ExplodeRules:
    """Fact f at block b of procedure p is node `(p * blocks_per_proc + b) * facts_per_proc + f`."""

    num_procs: int = 0
    blocks_per_proc: int = 0
    facts_per_proc: int = 0
    intra_edges: Column[np.uint32] = Column(np.uint32, 3)
    """Rows of (p, src, dst)."""
    inter_edges: Column[np.uint32] = Column(np.uint32, 4)
    """Rows of (src_p, src_b, dst_p, dst_b)."""
    flow_gen: Column[np.uint32] = Column(np.uint32, 3)
    """Rows of (p, b, f)."""
    flow_kill: Column[np.uint32] = Column(np.uint32, 3)
    """Rows of (p, b, f)."""


@dataclass(kw_only=True, eq=False)
class ExplodeResult(Result):
    node_count: int
    edge_count: int
    row_ptr: NDArray[np.uint64]
    col_idx: NDArray[np.uint32]
    kept: ImageInfo | None


@dataclass(kw_only=True, eq=False)
class DataflowProblem:
    """Nodes are numbered through all procedures. In each, fact 0 is the zero fact, then come the globals."""

    global_count: int = 0
    backward: bool = False
    unbalanced_returns: bool = False
    node_counts: Column[np.uint32] = Column(np.uint32)
    local_fact_counts: Column[np.uint32] = Column(np.uint32)
    entries: Column[np.uint32] = Column(np.uint32)
    exits: Column[np.uint32] = Column(np.uint32)
    edges: Column[np.uint32] = Column(np.uint32, 3)
    """Rows of (from, to, function)."""
    calls: Column[np.uint32] = Column(np.uint32, 5)
    """Rows of (site, callee, return node, function in, function out)."""
    flows: Column[np.uint32] = Column(np.uint32, 3)
    """Rows of (function, from fact, to fact)."""
    kills: Column[np.uint32] = Column(np.uint32, 2)
    """Rows of (function, fact)."""
    seeds: Column[np.uint32] = Column(np.uint32, 2)
    """Rows of (node, fact)."""
    procedure_names: list[str] = field(default_factory=list, repr=False)
    node_names: list[str] = field(default_factory=list, repr=False)
    global_names: list[str] = field(default_factory=list, repr=False)
    local_fact_names: list[str] = field(default_factory=list, repr=False)


@dataclass(kw_only=True, eq=False)
class DownloadedProblem(DataflowProblem, ImageResult):
    pass


@dataclass(kw_only=True, eq=False)
class Witnesses:
    """Paths from a seed to each pair of `explain`, back to back."""

    step_counts: list[int]
    """0 for a pair that does not hold."""
    steps: NodeFacts
    moves: list[str]
    """How each step came about: `seed`, `edge`, `call`, `return` or `folded_call`."""

    def paths(self) -> list[list[tuple[int | str, int | str, str]]]:
        """For each pair, its steps as (node, fact, move)."""
        steps = ((node, fact, move) for (node, fact), move in zip(self.steps, self.moves, strict=True))
        return [[next(steps) for _ in range(count)] for count in self.step_counts]


@dataclass(kw_only=True, eq=False)
class SolveResult(ImageResult):
    pairs: NodeFacts
    rows: NDArray[np.uint32]
    """With the format "bitset": for each node in turn, the words of a bitset of its procedure's facts."""
    pair_count: int
    reached_contexts: int
    new_contexts: int
    witnesses: Witnesses
