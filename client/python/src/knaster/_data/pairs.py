"""Lists of pairs, held as two columns of ids or names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from .._columns import IdsColumn
from .._errors import InvalidArgumentError

PairsLike: TypeAlias = NDArray[Any] | Iterable[Iterable[Any]]
"""An array of shape (n, 2), a list of pairs of ids or names, a dict, or one of the classes that hold two columns."""


class _Pairs:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        left, right = vars(self).values()
        return zip(left.tolist(), right.tolist(), strict=True)

    @classmethod
    def _of(cls, pairs: PairsLike | None, what: str) -> Self | None:
        if pairs is None:
            return None
        if isinstance(pairs, _Pairs):
            return cls(*vars(pairs).values())
        if hasattr(pairs, "__array__"):
            table = np.asarray(pairs)
        else:
            table = np.array(list(pairs.items() if isinstance(pairs, dict) else pairs), dtype=object)
        if table.shape[1:] != (2,) and table.shape != (0,):
            raise InvalidArgumentError(f"{what} has the shape {table.shape}, but must be a list of pairs")
        return cls(*table.reshape(-1, 2).T)


@dataclass(eq=False)
class ClassPairs(_Pairs):
    """Iterating gives the pairs."""

    left: IdsColumn = IdsColumn()
    right: IdsColumn = IdsColumn()


@dataclass(eq=False)
class Rewrites(_Pairs):
    """`eclass[i]` becomes `representative[i]`. `dict(rewrites)` works."""

    eclass: IdsColumn = IdsColumn()
    representative: IdsColumn = IdsColumn()


@dataclass(eq=False)
class NodeFacts(_Pairs):
    """Each fact is numbered or named within the procedure of its node. Iterating gives the pairs."""

    nodes: IdsColumn = IdsColumn()
    facts: IdsColumn = IdsColumn()
