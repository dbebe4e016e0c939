"""The cheapest terms of an e-graph."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._columns import Ids
from .._errors import NotFoundError
from .._wire.decoding import wire
from .._wire.joining import Reply
from .info import ImageResult
from .terms import Term, leaf_spelled

_NO_NODE = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class ExtractionOptions:
    """How `saturate` extracts. `extract` takes the same as keywords."""

    model: Literal["tree", "dag"] = "tree"
    """A subterm counts each time that it occurs, which is solved exactly, or once, which is a heuristic's."""
    op_costs: Mapping[str, float] | Mapping[int, float] | Mapping[str | int, float] | None = None
    """By the op's name or number."""
    variants: int = 0
    """If not 0, each root gets at most this many terms, cheapest first."""
    omit_terms: bool = False

    def _fields(self) -> dict[str, Any]:
        costs = (self.op_costs or {}).items()
        op_costs = [{"name" if isinstance(op, str) else "number": op, "cost": cost} for op, cost in costs]
        return {**vars(self), "op_costs": op_costs}


@dataclass(kw_only=True, eq=False)
class TermDag:
    """Terms that share their subterms, with one entry of the first three a node. Children come before parents."""

    eclass: Ids
    op: Ids
    children_len: NDArray[np.uint32]
    children: NDArray[np.uint32]
    row_names: list[str] = field(repr=False)
    literal_nodes: NDArray[np.uint32]
    literals: list[str] = field(repr=False)

    def to_terms(self) -> list[Term]:
        """One for each node."""
        literals = dict(zip(self.literal_nodes.tolist(), self.literals, strict=True))
        children = iter(self.children.tolist())
        terms: list[Term] = []
        for node, (op, count) in enumerate(zip(self.op.tolist(), self.children_len.tolist(), strict=True)):
            op = literals.get(node, op)
            if count == 0 and isinstance(op, str):
                terms.append(leaf_spelled(op, is_literal=node in literals))
            else:
                terms.append(Term(op, *(terms[child] for child in itertools.islice(children, count))))
        return terms


@dataclass(kw_only=True, eq=False)
class Extraction:
    roots: Ids
    costs: NDArray[np.float64]
    """One for each root, which is infinite if it has no term, or with `variants` one for each term."""
    nodes: NDArray[np.uint32]
    """For each cost, its node in `dag`."""
    variant_counts: NDArray[np.uint32]
    """With `variants`: how many terms each root has."""
    total_cost: float
    dag: TermDag = field(metadata=wire("terms"), repr=False)

    @functools.cached_property
    def terms(self) -> list[Term | None]:
        """One for each cost, or None where there is no term. Ops are numbers if the call had `format="ids"`."""
        terms = self.dag.to_terms()
        return [None if node == _NO_NODE else terms[node] for node in self.nodes.tolist()]

    @property
    def best(self) -> Term:
        """The cheapest term of the first root."""
        term = self.terms[0] if self.terms and self.variant_counts[:1].all() else None
        if term is None:
            raise NotFoundError("there is no root, the first one has no term, or the terms were omitted")
        return term


@dataclass(kw_only=True, eq=False)
class ExtractResult(Extraction, ImageResult):
    pass


def with_packed_costs(reply: Reply) -> Reply:
    """With names, the daemon sends the costs as a list."""
    if costs := reply.message.extraction.cost_values:
        reply.columns["extraction.costs"] = np.array(costs[:], "<f8").view(np.uint8)
    return reply
