"""Terms and patterns as values. Nothing here recurses, since a term may be very deep."""

from __future__ import annotations

import contextlib
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeAlias

import numpy as np

from .._errors import InvalidArgumentError

Literal: TypeAlias = bool | int | float | str

_MOST_UNSHARED_NODES = 100_000
_MOST_REPR_PIECES = 400
_I64 = range(-(2**63), 2**63)
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)
_NUMBER = re.compile(r"-?[0-9]{1,400}(\.[0-9]+)?")


def _operator(op: str, *, reflected: bool = False) -> Callable[[Term, TermLike], Term]:
    return lambda term, other: Term(op, other, term) if reflected else Term(op, term, other)


class Term:
    """An op with children, a literal or a pattern's variable. It is immutable, and `==` compares structure.

    Calling a term without children applies its op, and an operator applies the op that is spelled like it.
    """

    __slots__ = ("_children", "_hash", "_is_variable", "_op", "_size", "_value")
    # Keeps NumPy's scalars from taking an operator over.
    __array_ufunc__ = None

    def __init__(self, op: str | int, *children: TermLike) -> None:
        """`op` is a name, or the number of an op of the e-graph."""
        if not isinstance(op, (str, int, np.integer)):
            raise InvalidArgumentError(f"an op is a name or a number, not {type(op).__name__}")
        self._op = op if isinstance(op, str) else int(op)
        self._children = tuple(map(as_term, children))
        self._value: Literal | None = None
        self._is_variable = False
        self._hash = hash((self._op, self._children))
        self._size: int = min(1 + sum(child._size for child in self._children), _MOST_UNSHARED_NODES + 1)

    @staticmethod
    def literal(value: Literal) -> Term:
        value = value.item() if isinstance(value, np.generic) else value
        term = Term(_spell(value))
        term._value = value
        return term

    @staticmethod
    def variable(name: str) -> Term:
        term = Term(name)
        term._is_variable = True
        return term

    @property
    def op(self) -> str | int:
        """The op, a variable's name, or a literal as egglog prints it."""
        return self._op

    @property
    def children(self) -> tuple[Term, ...]:
        return self._children

    @property
    def value(self) -> Literal | None:
        """None unless it is a literal."""
        return self._value

    @property
    def is_variable(self) -> bool:
        return self._is_variable

    __match_args__ = ("op", "children")

    def __call__(self, *children: TermLike) -> Term:
        if self._children or self._is_variable or self._value is not None:
            raise InvalidArgumentError(f"only an op without children can be applied, and {self!r} is none")
        return Term(self._op, *children)

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", reflected=True)
    __matmul__, __rmatmul__ = _operator("@"), _operator("@", reflected=True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", reflected=True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", reflected=True)

    def __neg__(self) -> Term:
        return Term("-", self)

    def __invert__(self) -> Term:
        return Term("~", self)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Term):
            return NotImplemented
        pending, seen = [(self, other)], set()
        while pending:
            left, right = pending.pop()
            if left is right or (id(left), id(right)) in seen:
                continue
            if left._shape() != right._shape():
                return False
            seen.add((id(left), id(right)))
            pending += zip(left._children, right._children, strict=True)
        return True

    def _shape(self) -> tuple[object, ...]:
        return self._hash, self._op, self._is_variable, len(self._children)

    def __reduce__(self) -> tuple[Any, ...]:
        # Flat, for depth, and rebuilt, since another process hashes strings in its own way.
        terms = list(self.subterms())
        places = {id(term): place for place, term in enumerate(terms)}
        return _rebuild, ([(t._op, t._value, t._is_variable, [places[id(c)] for c in t._children]) for t in terms],)

    def subterms(self) -> Iterator[Term]:
        """Itself and all below it, children first. A shared object comes once."""
        return children_first(self)

    def __str__(self) -> str:
        """An s-expression. One of more than 100,000 nodes labels what it shares, as in `(f #1=(g x) #1#)`."""
        return "".join(self._pieces(share=self._size > _MOST_UNSHARED_NODES))

    def __repr__(self) -> str:
        pieces = self._pieces(share=False)
        return "".join(itertools.islice(pieces, _MOST_REPR_PIECES)) + ("..." if next(pieces, None) else "")

    def _pieces(self, *, share: bool) -> Iterator[str]:
        uses = Counter(id(child) for term in self.subterms() for child in term._children) if share else {}
        labels: dict[int, int] = {}
        pending: list[Term | str] = [self]
        while pending:
            term = pending.pop()
            if isinstance(term, str):
                yield term
            elif not term._children:
                yield f"?{term._op}" if term._is_variable else _token(term._op)
            elif id(term) in labels:
                yield f"#{labels[id(term)]}#"
            else:
                if uses.get(id(term), 0) > 1:
                    yield f"#{labels.setdefault(id(term), len(labels) + 1)}="
                yield f"({_token(term._op)}"
                pending.append(")")
                for child in reversed(term._children):
                    pending += (child, " ")


TermLike: TypeAlias = Term | Literal
"""A Python value is a literal, so a `str` is a string and not an op."""


def symbols(names: str) -> tuple[Term, ...]:
    """An op for each word. It is a constant by itself, and takes children when called: `f, a = symbols("f a")`."""
    return tuple(map(Term, names.replace(",", " ").split()))


def variables(names: str) -> tuple[Term, ...]:
    """A variable of patterns for each word."""
    return tuple(map(Term.variable, names.replace(",", " ").split()))


def as_term(value: TermLike) -> Term:
    return value if isinstance(value, Term) else Term.literal(value)


def children_first(root: Term, known: Container[int] = ()) -> Iterator[Term]:
    """Leaves out the objects whose ids are `known`, and what is below them."""
    pending, seen = [(root, False)], set()
    while pending:
        term, expanded = pending.pop()
        if expanded:
            yield term
        elif id(term) not in seen and id(term) not in known:
            seen.add(id(term))
            pending.append((term, True))
            pending += ((child, False) for child in reversed(term.children))


def leaf_spelled(text: str, *, is_literal: bool) -> Term:
    """In an e-graph without egglog's declarations, a literal is the op that is spelled like it."""
    values: list[Literal] = [True, False]
    if string := _STRING.fullmatch(text):
        values = [re.sub(r"\\(.)", r"\1", string[1], flags=re.DOTALL)]
    elif _NUMBER.fullmatch(text):
        values = [float(text)] if "." in text else [int(text), float(text)]
    elif is_literal and text in ("inf", "-inf", "NaN"):
        values = [float(text)]
    for value in values:
        with contextlib.suppress(InvalidArgumentError):
            if _spell(value) == text:
                return Term.literal(value)
    return Term(text)


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, int):
        if int(value) not in _I64:
            raise InvalidArgumentError(f"the literal {value} does not fit in 64 signed bits")
        return str(int(value))
    if isinstance(value, float):
        if math.isnan(value):
            return "NaN"
        # egglog writes ".0" only where the digits would read back as an i64.
        text = np.format_float_positional(value, trim="0")
        return text[:-2] if text.endswith(".0") and int(text[:-2]) not in _I64 else text
    raise InvalidArgumentError(f"a term is a Term, a number, a bool or a string, not {type(value).__name__}")


def _token(op: str | int) -> str:
    text = str(op)
    is_label = text.startswith("#") and (text.endswith("#") or "=" in text)
    is_atom = text and not is_label and not re.search(r'[\s()"]', text)
    return text if is_atom or text == "()" or _STRING.fullmatch(text) else _spell(text)


def _rebuild(nodes: list[tuple[Any, Literal | None, bool, list[int]]]) -> Term:
    terms: list[Term] = []
    for op, value, is_variable, children in nodes:
        term = Term(op, *(terms[child] for child in children))
        term._value, term._is_variable = value, is_variable
        terms.append(term)
    return terms[-1]
