"""Draws a random conjunctive query, with its tables and its action. Variables are numbers from 0."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

SHAPES = ("path", "star", "tree", "cycle", "clique", "parts")
# Relations of i64, relations over a datatype, and constructors, whose last column is their result.
STORAGES = ("i64", "datatype", "constructor")
ACTIONS = ("fact", "row", "min")
SPREADS = ("uniform", "zipf", "hub")


@dataclass(frozen=True)
class Table:
    columns: int
    # It has the case's size divided by this many rows.
    divisor: int


@dataclass(frozen=True)
class Atom:
    table: int
    variables: Sequence[int]


@dataclass(frozen=True)
class Comparison:
    operator: str
    left: int
    # None stands for a constant in the middle of the values.
    right: int | None


@dataclass(frozen=True)
class Query:
    seed: int
    shape: str
    storage: str
    action: str
    spread: str
    # How often a value occurs in a column of a full table, on average.
    rows_a_value: int
    # Whether the rule runs a second time, after a few new facts.
    again: bool
    tables: Sequence[Table]
    atoms: Sequence[Atom]
    comparisons: Sequence[Comparison]
    # The columns of what the action writes.
    used: Sequence[int]
    # What a `min` action sets. None stands for a constant.
    value: int | None

    def describe(self) -> str:
        words = [f"{self.shape}-{len(self.atoms)}", self.storage, f"{self.spread}/{self.rows_a_value}"]
        words.append(f"{self.action}({len(self.used)})")
        words += ["repeat"] * any(len(set(atom.variables)) < len(atom.variables) for atom in self.atoms)
        words += [comparison.operator for comparison in self.comparisons]
        return " ".join(words + ["again"] * self.again)


def draw(seed: int) -> Query:
    random = Random(seed)
    shape, storage, action = random.choice(SHAPES), random.choice(STORAGES), random.choice(ACTIONS)
    edges = _edges(shape, random.randint(2, 6), random)
    # Fewer tables than atoms make self-joins. A small table beside large ones tempts a planner.
    tables = [
        Table(
            columns=3 if storage == "constructor" or random.random() < 0.2 else 2,
            divisor=100 if index > 0 and random.random() < 0.2 else 1,
        )
        for index in range(random.randint(1, len(edges)))
    ]
    atoms = _atoms(edges, tables, random)
    variables = sorted({variable for atom in atoms for variable in atom.variables})
    return Query(
        seed=seed,
        shape=shape,
        storage=storage,
        action=action,
        spread=random.choice(SPREADS),
        rows_a_value=random.choice((1, 4, 16)),
        again=random.random() < 0.4,
        tables=tables,
        atoms=atoms,
        comparisons=[_comparison(variables, random) for _ in range(random.choice((0, 0, 0, 1, 1, 2)))],
        used=random.sample(variables, min(random.choice((0, 1, 1, 2, 2, 3, 4, 6)), len(variables))),
        value=random.choice([*variables, None]) if action == "min" else None,
    )


def _edges(shape: str, count: int, random: Random) -> list[tuple[int, int]]:
    """The two variables by which each atom joins the others."""
    if shape == "path":
        return [(i, i + 1) for i in range(count)]
    if shape == "star":
        return [(0, i + 1) for i in range(count)]
    if shape == "tree":
        return [(random.randint(0, i), i + 1) for i in range(count)]
    if shape == "cycle":
        return [(i, (i + 1) % count) for i in range(count)]
    if shape == "clique":
        # Four atoms are a triangle with a tail, and five lack one edge of the clique of four.
        return sorted(itertools.combinations(range(4), 2), key=max)[: max(count, 3)]
    first_count = random.randint(1, count - 1)
    first, second = (
        _edges(random.choice(("tree", "cycle")) if part > 1 else "path", part, random)
        for part in (first_count, count - first_count)
    )
    offset = max(map(max, first)) + 1
    return first + [(left + offset, right + offset) for left, right in second]


def _atoms(edges: Sequence[tuple[int, int]], tables: Sequence[Table], random: Random) -> list[Atom]:
    fresh = itertools.count(max(map(max, edges)) + 1)
    atoms = []
    for index, edge in enumerate(edges):
        table = index if index < len(tables) else random.randrange(len(tables))
        variables = list(edge)
        if tables[table].columns == 3:
            variables.append(random.choice(edge) if random.random() < 0.15 else next(fresh))
        elif index > 0 and random.random() < 0.05:
            variables[1] = variables[0]
        random.shuffle(variables)
        atoms.append(Atom(table, variables))
    # The order in which a rule is written must not matter.
    random.shuffle(atoms)
    return atoms


def _comparison(variables: Sequence[int], random: Random) -> Comparison:
    left, right = random.sample(variables, 2)
    return Comparison(random.choice(("<", "!=")), left, None if random.random() < 0.25 else right)
