"""Merged spans by NumPy. Starts and ends are sorted apart: a cluster ends where the next start lies past the end."""

import numpy as np
from contender import Array, Run, run_merges


def halves(pattern: Array, position: Array) -> Array:
    """Each row as the two halves of a sorted u64, the position first."""
    keys = np.empty((len(pattern), 2), np.uint32)
    keys[:, 0], keys[:, 1] = position, pattern
    keys.view(np.uint64).ravel().sort()
    return keys


def merge(pattern: Array, start: Array, end: Array) -> tuple[Array, Array, Array]:
    starts, ends = (halves(pattern, column).view(np.uint64).ravel() for column in (start, end))
    is_edge = np.ones(len(starts) + 1, bool)
    np.greater(starts[1:], ends[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    firsts, lasts = starts[edges[:-1]].view(np.uint32), ends[edges[1:] - 1].view(np.uint32)
    return firsts[1::2], firsts[::2], lasts[::2]


if __name__ == "__main__":
    run_merges(Run(), merge)
