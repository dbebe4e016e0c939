"""Writes a query and its facts as a workload: `program.egg`, `question.egg` and the files that `input` reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from cliff_search.facts import Facts, Rows
from cliff_search.queries import Atom, Query

_PRIME = 1_000_000_007


def write(query: Query, facts: Facts, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"; Seed {query.seed}: {query.describe()}", *_declarations(query), _rule(query, facts.values // 2)]
    for batch, tables in [("early", facts.early), ("late", facts.late)][: 1 + query.again]:
        for index, rows in enumerate(tables):
            _write_rows(rows, folder / f"{batch}{index}.tsv")
            lines.append(f'(input {_loaded(query, index)} "{batch}{index}.tsv")')
        lines += ["(run fill 1)"] * (query.storage != "i64") + ["(run 1)"]
    (folder / "program.egg").write_text("\n".join(lines) + "\n")
    (folder / "question.egg").write_text(_question(query))


def _write_rows(rows: Rows, path: Path) -> None:
    line = "\t".join(["%d"] * len(rows[0])) + "\n"
    path.write_text("".join([line % row for row in rows]))


def _call(head: str, arguments: Iterable[str]) -> str:
    return f"({' '.join([head, *arguments])})"


def _names(variables: Iterable[int]) -> list[str]:
    return [f"x{variable}" for variable in variables]


def _loaded(query: Query, table: int) -> str:
    """`input` reads only numbers, so a rule fills the tables over a datatype from tables of numbers."""
    return f"R{table}" if query.storage == "i64" else f"Numbers{table}"


def _declarations(query: Query) -> list[str]:
    lines = [] if query.storage == "i64" else ["(datatype T (V i64))", "(ruleset fill)"]
    for index, table in enumerate(query.tables):
        names = _names(range(table.columns))
        terms = [f"(V {name})" for name in names]
        lines.append(f"(relation {_loaded(query, index)} ({' '.join(['i64'] * table.columns)}))")
        if query.storage == "i64":
            continue
        if query.storage == "datatype":
            lines.append(f"(relation R{index} ({' '.join(['T'] * table.columns)}))")
            action = _call(f"R{index}", terms)
        else:
            lines.append(f"(constructor R{index} (T T) T)")
            action = f"(union {_call(f'R{index}', terms[:-1])} {terms[-1]})"
        lines.append(f"(rule ({_call(_loaded(query, index), names)}) ({action}) :ruleset fill)")
    sorts = " ".join(["i64" if query.storage == "i64" else "T"] * len(query.used))
    output = {
        "fact": f"(relation Out ({sorts}))",
        "row": f"(sort Made)\n(constructor Out ({sorts}) Made)",
        "min": f"(function Out ({sorts}) i64 :merge (min old new))",
    }
    return [*lines, output[query.action]]


def _atom(query: Query, atom: Atom) -> str:
    names = _names(atom.variables)
    if query.storage == "constructor":
        return f"(= {names[-1]} {_call(f'R{atom.table}', names[:-1])})"
    return _call(f"R{atom.table}", names)


def _number(query: Query, variable: int, body: list[str]) -> str:
    """The variable's value as an i64. Over a datatype that takes a further atom, which is added to `body`."""
    if query.storage == "i64":
        return f"x{variable}"
    if (atom := f"(= x{variable} (V n{variable}))") not in body:
        body.append(atom)
    return f"n{variable}"


def _rule(query: Query, constant: int) -> str:
    body = [_atom(query, atom) for atom in query.atoms]
    for comparison in query.comparisons:
        if comparison.right is None:
            sides = [_number(query, comparison.left, body), str(constant)]
        elif comparison.operator == "!=":
            sides = _names((comparison.left, comparison.right))
        else:
            sides = [_number(query, variable, body) for variable in (comparison.left, comparison.right)]
        body.append(_call(comparison.operator, sides))
    action = _call("Out", _names(query.used))
    if query.action == "min":
        action = f"(set {action} {constant if query.value is None else _number(query, query.value, body)})"
    return f"(rule ({' '.join(body)})\n      ({action}))"


def _hash(numbers: Sequence[str]) -> str:
    text = "1"
    for number in numbers:
        text = f"(% (* (+ {text} {number}) 48271) {_PRIME})"
    return text


def _question(query: Query) -> str:
    """Engines print rows in different orders, so this prints their count and a fingerprint that ignores the order.

    The fingerprint is the number and the largest of the rows' hashes that are multiples of 8. Only an eighth of the
    rows write anything, which keeps it cheap beside the query. A small output might have none, so the smallest value of
    a `min` function is printed too.
    """
    row = _call("Out", _names(query.used))
    body = [f"(= value {row})" if query.action == "min" else row]
    lowest = f"(rule ({body[0]}) ((set (Lowest) value)) :ruleset question)\n" * (query.action == "min")
    numbers = [_number(query, variable, body) for variable in query.used] + ["value"] * (query.action == "min")
    return f"""(ruleset question)
(relation Sample (i64))
(function Largest () i64 :merge (max old new))
(function Lowest () i64 :merge (min old new))
(set (Largest) -1)
(set (Lowest) {_PRIME})
(rule ({" ".join(body)} (= hash {_hash(numbers)}) (= 0 (% hash 8)))
      ((Sample hash) (set (Largest) hash)) :ruleset question)
{lowest}(run question 1)
(print-size Out)
(print-size Sample)
(extract (Largest))
(extract (Lowest))
"""
