"""Writes the JSON of egraph-serialize as the `knaster` command does."""

import json
import math

from .._data.egraph import EGraph
from .._errors import FailedPreconditionError

# egraph-serialize reads only finite costs, so this one stands for infinity.
INFINITE_COST = 1e300


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _take_free(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "'"
    taken.add(name)
    return name


class _ClassNames(dict[int, str]):
    """A class without a name goes by its id."""

    def __init__(self, egraph: EGraph) -> None:
        self._taken: set[str] = set()
        for eclass, name in egraph.classes._by_id(egraph.classes.names).items():
            self[eclass] = _take_free(name, self._taken)

    def __missing__(self, eclass: int) -> str:
        return self.setdefault(eclass, _take_free(str(eclass), self._taken))


def _node_names(egraph: EGraph, eclasses: list[int], classes: _ClassNames) -> list[str]:
    """The first row that has a name keeps it. The others are named after their class."""
    owners = {name: row for row, name in reversed(list(enumerate(egraph.rows.names))) if name}
    kept, taken = {row: name for name, row in owners.items()}, set(owners)
    return [kept.get(row) or _take_free(f"{classes[eclass]}.{row}", taken) for row, eclass in enumerate(eclasses)]


def _nodes(egraph: EGraph, classes: _ClassNames) -> list[str]:
    rows = egraph.rows
    eclasses, children = rows.eclass.tolist(), rows.children.tolist()
    spans = zip(rows._offsets().tolist(), rows.children_len.tolist(), strict=True)
    owned = [children[offset : offset + count] for offset, count in spans]
    # A child without a row gets a node that nobody would choose, under the name that egglog gives it. So does a root,
    # unless its name shows that it came from a file that way.
    with_rows, named = set(eclasses), egraph.classes._by_id(egraph.classes.names)
    used = [child for own in owned for child in own] + [root for root in egraph.roots.tolist() if root not in named]
    empty = list(dict.fromkeys(eclass for eclass in used if eclass not in with_rows))
    eclasses += empty
    owned += [[]] * len(empty)
    ops = [egraph._op_name(op) for op in rows.op.tolist()] + ["[...]"] * len(empty)
    costs = (rows.cost.tolist() or [1.0] * len(rows)) + [math.inf] * len(empty)
    flags = (rows.subsumed.tolist() or [False] * len(rows)) + [False] * len(empty)
    names = [_string(name) for name in _node_names(egraph, eclasses, classes)]
    first_nodes = dict(zip(reversed(eclasses), reversed(names), strict=True))
    lines = []
    for name, eclass, op, own, cost, subsumed in zip(names, eclasses, ops, owned, costs, flags, strict=True):
        if cost == -math.inf or math.isnan(cost):
            raise FailedPreconditionError(f"JSON cannot hold node {name}: its cost is {cost}")
        node = (
            f'"op": {_string(op)}, "children": [{", ".join(first_nodes[child] for child in own)}], '
            f'"eclass": {_string(classes[eclass])}, "cost": {INFINITE_COST if cost == math.inf else cost}, '
            f'"subsumed": {"true" if subsumed else "false"}'
        )
        lines.append(f"\n    {name}: {{{node}}}")
    return lines


def _refuse(word: str) -> None:
    raise ValueError(word)


def _class_data(text: str) -> str:
    # Other clients may have stored any text.
    try:
        json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return f'{{"text": {_string(text)}}}'
    return text


def write(egraph: EGraph) -> str:
    egraph._check_rows()
    classes = _ClassNames(egraph)
    nodes = ",".join(_nodes(egraph, classes))
    roots = ", ".join(_string(classes[root]) for root in egraph.roots.tolist())
    texts = egraph.classes._by_id(egraph.classes.data)
    data = ",".join(f"\n    {_string(classes[eclass])}: {_class_data(text)}" for eclass, text in texts.items())
    data += "\n  " if data else ""
    return f'{{\n  "nodes": {{{nodes}\n  }},\n  "root_eclasses": [{roots}],\n  "class_data": {{{data}}}\n}}\n'
