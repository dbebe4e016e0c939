"""Orders functions from callees to callers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from c_dataflow.program import Function


def bottom_up(callees: Mapping[Function, Sequence[Function]]) -> list[list[Function]]:
    """Groups of mutually recursive functions, each after all that it calls. This is Kosaraju's algorithm."""
    callers: dict[Function, list[Function]] = {function: [] for function in callees}
    for function, called in callees.items():
        for callee in called:
            callers[callee].append(function)
    seen: set[Function] = set()
    order = [each for function in callees for each in _postorder(function, callers, seen)]
    seen.clear()
    return [group for function in reversed(order) if (group := _postorder(function, callees, seen))]


def _postorder(start: Function, edges: Mapping[Function, Sequence[Function]], seen: set[Function]) -> list[Function]:
    if start in seen:
        return []
    seen.add(start)
    order, stack = [], [(start, iter(edges[start]))]
    while stack:
        following = next((function for function in stack[-1][1] if function not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(edges[following])))
    return order
