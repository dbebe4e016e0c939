"""NetworKit's serial breadth-first search, without paths, on one search object that keeps its buffers."""

import networkit
import numpy as np
from contender import UNREACHED, Array, Run, report, run_searches, timed


def load(run: Run) -> networkit.Graph:
    offsets, targets = run.column("offsets", np.int64), run.column("targets")
    nodes = len(offsets) - 1
    sources = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(offsets))
    once = sources < targets
    graph = networkit.Graph(nodes)
    graph.addEdges((sources[once].astype(np.uint64), targets[once].astype(np.uint64)))
    return graph


def to_depths(search: networkit.distance.BFS) -> Array:
    return np.asarray(np.minimum(search.getDistances(asarray=True), UNREACHED))


def main() -> None:
    run = Run()
    graph, seconds = timed(load, run)
    report(load_seconds=seconds)
    bfs = networkit.distance.BFS(graph, 0, storePaths=False)

    def search(source: int) -> networkit.distance.BFS:
        bfs.setSource(source)
        return bfs.run()

    run_searches(run, search, to_depths)


if __name__ == "__main__":
    main()
