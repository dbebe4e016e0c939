"""Draws the rows of a query's tables."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from cliff_search.queries import Query, Table

_LATE_ROWS = 10
_HUBS = 2

Rows = Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class Facts:
    # Every value is below this.
    values: int
    # By table: the rows of the first run, and those that come before the second.
    early: Sequence[Rows]
    late: Sequence[Rows]


def draw(query: Query, size: int) -> Facts:
    random = Random(f"{query.seed} {size}")
    values = max(size // query.rows_a_value, 8)
    early, late = [], []
    for table in query.tables:
        rows = _rows(query, table, max(size // table.divisor, 2 * _LATE_ROWS), values, random)
        split = len(rows) - min(_LATE_ROWS, len(rows) // 2) * query.again
        early.append(rows[:split])
        late.append(rows[split:])
    return Facts(values, early, late)


def _rows(query: Query, table: Table, count: int, values: int, random: Random) -> Rows:
    """At most `count` rows, since repeats are dropped."""
    weights = list(itertools.accumulate(1 / (rank + 1) for rank in range(values))) if query.spread == "zipf" else None
    columns = [random.choices(range(values), cum_weights=weights, k=count) for _ in range(table.columns)]
    if query.spread == "hub":
        for row in range(0, count, 2):
            random.choice(columns)[row] = random.randrange(_HUBS)
    # Two results for the same children would unite their classes, and soon all classes.
    key_columns = table.columns - (query.storage == "constructor")
    return list({row[:key_columns]: row for row in zip(*columns)}.values())
