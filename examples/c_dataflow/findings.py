"""Solves a problem on the daemon, and turns its witnesses into paths through the source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from c_dataflow.daemon import Client, Pair, Step
from c_dataflow.problem import Check, Note, Numbering, Problem


@dataclass(frozen=True)
class PathStep:
    note: Note
    function: str
    # How many calls deeper it is than the shallowest step of its path.
    depth: int


@dataclass(frozen=True)
class Finding:
    rule: str
    note: Note
    # From the source to the finding itself.
    path: Sequence[PathStep]


def find(problem: Problem, numbering: Numbering, client: Client) -> list[Finding]:
    if not problem.checks:
        return []
    with client.uploaded(numbering.global_count, numbering.columns) as name:
        holding = client.holding(name, sorted({check.node for check in problem.checks}))
        # A macro can put several checks in one place.
        failed: dict[tuple[str, Note], tuple[Check, Pair]] = {}
        for check, pairs in zip(problem.checks, numbering.checked, strict=True):
            for pair in filter(holding.__contains__, pairs):
                failed.setdefault((check.rule, check.note), (check, pair))
        witnesses = client.witnesses(name, [pair for _, pair in failed.values()]) if failed else []
    return [
        Finding(check.rule, check.note, _path(problem, check, witness, numbering.global_count))
        for (check, _), witness in zip(failed.values(), witnesses, strict=True)
    ]


def _path(problem: Problem, check: Check, witness: Sequence[Step], global_count: int) -> list[PathStep]:
    """Keeps the steps at which the fact moves, and the calls and returns between them."""
    steps: list[tuple[Note, int, int]] = []
    depth = 0
    # For each open call that the fact entered, how many steps came before it.
    open_calls: list[int] = []
    if witness[0].fact != 0:
        steps.append((problem.notes[witness[0].node], witness[0].node, depth))
    for before, step in pairwise(witness):
        if step.fact == 0:
            continue
        if step.move == "CALL":
            open_calls.append(len(steps))
            message = f"it goes into {problem.owners[step.node].name}"
            steps.append((Note(problem.call_locations[before.node], message), before.node, depth))
            depth += 1
        elif step.move == "RETURN":
            depth -= 1
            callee = problem.owners[before.node].name
            note = Note(problem.notes[step.node].location, f"it comes back from {callee}")
            is_idle = bool(open_calls) and open_calls.pop() == len(steps) - 1
            # A global passes through every call, whether that uses it or not.
            if is_idle and step.fact == before.fact <= global_count:
                steps.pop()
            else:
                steps.append((note, step.node, depth))
        elif step.fact != before.fact and problem.notes[step.node].message:
            steps.append((problem.notes[step.node], step.node, depth))
    steps.append((check.note, check.node, depth))
    shallowest = min(depth for _, _, depth in steps)
    return [PathStep(note, problem.owners[node].name, depth - shallowest) for note, node, depth in steps]
