"""SciPy's serial breadth-first search, on a matrix of the types that it would otherwise convert to on each call."""

import numpy as np
from contender import UNREACHED, Array, Run, report, run_searches, timed
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order


def load(run: Run) -> csr_array:
    offsets, targets = run.column("offsets", np.int64).astype(np.int32), run.column("targets")
    return csr_array((np.ones(len(targets)), targets, offsets), shape=(len(offsets) - 1,) * 2)


def to_depths(tree: tuple[Array, Array]) -> Array:
    """In the order of the search, the positions of the predecessors never fall, so each level is one stretch."""
    order, predecessors = tree
    position = np.empty(len(predecessors), np.int64)
    position[order] = np.arange(len(order))
    predecessor_positions = position[predecessors[order[1:]]]
    depths = np.full(len(predecessors), UNREACHED)
    begin, end, depth = 0, 1, 0
    while begin < end:
        depths[order[begin:end]] = depth
        begin, end, depth = end, 1 + int(np.searchsorted(predecessor_positions, end)), depth + 1
    return depths


def main() -> None:
    run = Run()
    graph, seconds = timed(load, run)
    report(load_seconds=seconds)
    # Both directions are stored, so a directed search is right, and spares SciPy a transpose.
    run_searches(run, lambda source: breadth_first_order(graph, source, directed=True), to_depths)


if __name__ == "__main__":
    main()
