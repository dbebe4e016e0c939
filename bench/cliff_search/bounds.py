"""Keeps a query's output small, without running it, so that a seed gives the same program to every engine."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from cliff_search.facts import Facts
from cliff_search.queries import Query


def within(query: Query, facts: Facts, most_rows: int) -> Query:
    """The query, with as many of its action's variables as are sure to give at most that many rows."""
    while query.used and output_bound(query, facts) > most_rows:
        query = replace(query, used=query.used[:-1])
    return query


def output_bound(query: Query, facts: Facts) -> int:
    """Counts the matches of a forest that connects the used variables. The rest of the query can only remove some."""
    seen: set[int] = set()
    bound = 1
    for root in query.used:
        if root not in seen:
            bound *= sum(_matches_below(root, _spanning_tree(query, root, seen), query, facts))
    return min(bound, math.prod(facts.values for _ in query.used))


# For each variable, its children: (child, table, the parent's column, the child's column).
_Tree = dict[int, list[tuple[int, int, int, int]]]


def _spanning_tree(query: Query, root: int, seen: set[int]) -> _Tree:
    """Breadth first, since short paths have few matches. Branches without a used variable are cut."""
    tree: _Tree = {}
    seen.add(root)
    order = [root]
    for parent in order:
        tree[parent] = []
        for atom in query.atoms:
            for (here, variable), (there, child) in itertools.permutations(enumerate(atom.variables), 2):
                if variable == parent and child not in seen:
                    seen.add(child)
                    order.append(child)
                    tree[parent].append((child, atom.table, here, there))
    for parent in reversed(order):
        tree[parent] = [edge for edge in tree[parent] if edge[0] in query.used or tree[edge[0]]]
    return tree


def _matches_below(variable: int, tree: _Tree, query: Query, facts: Facts) -> list[int]:
    """For each value of the variable, the matches of its subtree."""
    matches = [1] * facts.values
    for child, table, here, there in tree[variable]:
        below = _matches_below(child, tree, query, facts)
        sums = [0] * facts.values
        for row in itertools.chain(facts.early[table], facts.late[table]):
            sums[row[here]] += below[row[there]]
        matches = [left * right for left, right in zip(matches, sums)]
    return matches
