"""Direction-optimizing breadth-first search in python-graphblas, after LAGraph's method and with its thresholds.

The matrix is iso-valued and symmetric, so it is its own transpose. A push is `q A` with a sparse frontier, and a pull
is `A q` with a bitmap frontier, where the ANY monoid lets each row stop at its first hit.
"""

import graphblas as gb
import numpy as np
from contender import UNREACHED, Array, Run, report, run_searches, timed

# Pull once a growing frontier has this share of the unexplored edges or, after a first pull, of the nodes.
PULL_SHARE = 1 / 8
# Push again once a shrinking frontier has no more than this share of the nodes.
PUSH_SHARE = 1 / 512


class Searcher:
    def __init__(self, run: Run) -> None:
        offsets = run.column("offsets", np.uint64)
        self.nodes = len(offsets) - 1
        self.degrees = gb.Vector.from_dense(np.diff(offsets).astype(np.int64))
        self.matrix = gb.Matrix.ss.import_csr(
            nrows=self.nodes,
            ncols=self.nodes,
            indptr=offsets,
            col_indices=run.column("targets").astype(np.uint64),
            values=np.array([True]),
            is_iso=True,
            sorted_cols=True,
            take_ownership=True,
        )
        self.max_degree = int(self.degrees.reduce(gb.monoid.max).value)

    def search(self, source: int) -> gb.Vector:
        any_pair = gb.semiring.any_pair[bool]
        depths = gb.Vector(np.int32, self.nodes)
        depths.ss.config["sparsity_control"] = "bitmap"
        frontier = gb.Vector(bool, self.nodes)
        frontier[source] = True
        unexplored = self.matrix.nvals
        depth, size, last_size = 0, 1, 0
        pulling = has_pulled = False
        while size:
            depths(frontier.S) << depth
            was_pulling = pulling
            if pulling:
                pulling = size >= last_size or size > self.nodes * PUSH_SHARE
            elif has_pulled:
                pulling = size > max(last_size, self.nodes * PULL_SHARE)
            elif size * self.max_degree > unexplored * PULL_SHARE:
                # Counted only where it might matter, which spares the grid two calls a level.
                edges = self.degrees.dup(mask=frontier.S).reduce(allow_empty=False).value
                unexplored -= edges
                pulling = size > last_size and edges > unexplored * PULL_SHARE
            has_pulled |= pulling
            if pulling != was_pulling or depth == 0:
                frontier.ss.config["sparsity_control"] = "bitmap" if pulling else "sparse"
            step = self.matrix.mxv(frontier, any_pair) if pulling else frontier.vxm(self.matrix, any_pair)
            frontier(~depths.S, replace=True) << step
            depth, size, last_size = depth + 1, frontier.nvals, size
        return depths.wait()


def to_depths(depths: gb.Vector) -> Array:
    return np.asarray(depths.to_dense(UNREACHED, np.int64))


def main() -> None:
    run = Run()
    gb.ss.config["nthreads"] = run.threads
    searcher, seconds = timed(Searcher, run)
    report(load_seconds=seconds)
    # Untimed: the first search loads operators and kernels.
    searcher.search(int(run.column("sources")[0]))
    run_searches(run, searcher.search, to_depths)


if __name__ == "__main__":
    main()
