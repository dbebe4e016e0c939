"""Merged spans by ruranges, the engine of PyRanges. A slack of 1 makes it merge spans that touch."""

from contender import Array, Run, run_merges
from ruranges import numpy as ruranges


def merge(pattern: Array, start: Array, end: Array) -> tuple[Array, Array, Array]:
    rows, starts, ends, _ = ruranges.merge(starts=start, ends=end, groups=pattern.view("uint32"), slack=1)
    return pattern[rows], starts, ends


if __name__ == "__main__":
    run_merges(Run(), merge)
