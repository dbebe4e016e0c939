"""Rules, patterns and terms as the lists of nodes that travel, and the functions that make them from `Term`s."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from .._columns import as_list
from .._errors import InvalidArgumentError
from .terms import Term, TermLike, as_term, children_first


@dataclass(kw_only=True, slots=True)
class TermNode:
    """One field but `children` is set. Children are places of earlier nodes in the same list."""

    op: str | None = None
    op_number: int | None = None
    variable: str | None = None
    i64: int | None = None
    f64: float | None = None
    boolean: bool | None = None
    text: str | None = None
    children: Sequence[int] | None = None


@dataclass(frozen=True, slots=True)
class NodePair:
    left: int = 0
    right: int = 0


@dataclass(kw_only=True)
class Query:
    terms: list[int] = field(default_factory=list)
    equal: list[NodePair] = field(default_factory=list)
    different: list[NodePair] = field(default_factory=list)


@dataclass(kw_only=True)
class Pattern:
    """The flat form of facts, for callers that already have lists of nodes."""

    nodes: list[TermNode] = field(default_factory=list)
    query: Query = field(default_factory=Query)


@dataclass(kw_only=True)
class Terms:
    """The flat form of terms to add, and of pairs to unite."""

    nodes: list[TermNode] = field(default_factory=list)
    roots: list[int] = field(default_factory=list)
    unions: list[NodePair] = field(default_factory=list)


@dataclass(kw_only=True)
class Rule:
    """What `rewrite` and `rule` make."""

    name: str = ""
    nodes: list[TermNode] = field(default_factory=list)
    query: Query = field(default_factory=Query)
    additions: list[int] = field(default_factory=list)
    unions: list[NodePair] = field(default_factory=list)
    subsumptions: list[int] = field(default_factory=list)
    sets: list[NodePair] = field(default_factory=list)
    deletions: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    """What `equal` and `different` make."""

    left: Term
    right: Term
    equal: bool


Fact: TypeAlias = Term | Comparison
"""A term that the e-graph has, or a comparison of two."""
Facts: TypeAlias = Fact | Iterable[Fact]
TermsLike: TypeAlias = TermLike | Comparison | Iterable[TermLike | Comparison] | Terms
TermPairs: TypeAlias = Iterable[tuple[TermLike, TermLike]]


def equal(left: TermLike, right: TermLike) -> Comparison:
    """The fact that both terms are in one class. Among the terms of `saturate`, it unites them."""
    return Comparison(as_term(left), as_term(right), equal=True)


def different(left: TermLike, right: TermLike) -> Comparison:
    """The fact that the e-graph has both terms, in different classes."""
    return Comparison(as_term(left), as_term(right), equal=False)


def rewrite(left: TermLike, right: TermLike, *, when: Facts = (), subsume: bool = False, name: str = "") -> Rule:
    """Unites each match of `left`, for which the facts `when` hold, with `right`. `subsume` retires the match."""
    left = as_term(left)
    return rule([left, *as_list(when)], unite=[(left, right)], subsume=[left] if subsume else (), name=name)


def rule(
    when: Facts,
    *,
    add: Iterable[TermLike] = (),
    unite: TermPairs = (),
    subsume: Iterable[Term] = (),
    set: TermPairs = (),
    delete: Iterable[Term] = (),
    name: str = "",
) -> Rule:
    """Takes these actions for each match of the facts. `set` pairs a function's row with its new value."""
    table = _NodeTable()
    return Rule(
        name=name,
        nodes=table.nodes,
        query=table.query(when),
        additions=[table.add(term) for term in as_list(add)],
        unions=[table.pair(*pair) for pair in unite],
        subsumptions=[table.add(term) for term in as_list(subsume)],
        sets=[table.pair(*pair) for pair in set],
        deletions=[table.add(term) for term in as_list(delete)],
    )


def to_pattern(facts: Facts | Pattern) -> Pattern:
    if isinstance(facts, Pattern):
        return facts
    table = _NodeTable()
    return Pattern(nodes=table.nodes, query=table.query(facts))


def to_terms(terms: TermsLike) -> Terms:
    if isinstance(terms, Terms):
        return terms
    table = _NodeTable()
    query = table.query(terms)
    if query.different:
        raise InvalidArgumentError("`different` is a fact to match, and cannot be added to an e-graph")
    return Terms(nodes=table.nodes, roots=query.terms, unions=query.equal)


class _NodeTable:
    def __init__(self) -> None:
        self.nodes: list[TermNode] = []
        self._places: dict[int, int] = {}
        # Their ids stay theirs only while they live.
        self._roots: list[Term] = []

    def add(self, value: TermLike) -> int:
        root = as_term(value)
        self._roots.append(root)
        for term in children_first(root, self._places):
            self._places[id(term)] = len(self.nodes)
            self.nodes.append(self._node(term))
        return self._places[id(root)]

    def pair(self, left: TermLike, right: TermLike) -> NodePair:
        return NodePair(self.add(left), self.add(right))

    def query(self, facts: object) -> Query:
        query = Query()
        for fact in as_list(facts):
            if isinstance(fact, Comparison):
                (query.equal if fact.equal else query.different).append(self.pair(fact.left, fact.right))
            elif isinstance(fact, (bool, np.bool_)):
                raise InvalidArgumentError(f"{fact} is no fact; `==` compares terms in Python, so use knaster.equal")
            elif isinstance(fact, str):
                raise InvalidArgumentError(f"{fact!r:.80} is text, not a Term; run_egglog takes egglog's text")
            else:
                query.terms.append(self.add(fact))
        return query

    def _node(self, term: Term) -> TermNode:
        value = term.value
        if isinstance(value, bool):
            return TermNode(boolean=value)
        if isinstance(value, int):
            return TermNode(i64=value)
        if isinstance(value, float):
            return TermNode(f64=value)
        if isinstance(value, str):
            return TermNode(text=value)
        if term.is_variable:
            return TermNode(variable=str(term.op))
        children = [self._places[id(child)] for child in term.children] or None
        if isinstance(term.op, int):
            return TermNode(op_number=term.op, children=children)
        return TermNode(op=term.op, children=children)
