"""From a file of named edges to the names that `main` reaches: PyArrow reads and numbers them, and SciPy searches.

Its time leaves out Python's start, the depths, and the order and the printing of the names.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from bfs_scipy import to_depths
from contender import UNREACHED, Array, Run, digest, report, timed
from pyarrow import csv
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order


def search(path: Path) -> tuple[pa.Array, Array, tuple[Array, Array], pa.Array]:
    has_tabs = path.suffix == ".tsv"
    table = csv.read_csv(
        path,
        csv.ReadOptions(column_names=["from", "to"], skip_rows=0 if has_tabs else 1),
        csv.ParseOptions(delimiter="\t" if has_tabs else ",", quote_char=False),
        csv.ConvertOptions(column_types={"from": pa.string(), "to": pa.string()}),
    )
    encoded = pa.chunked_array(table["from"].chunks + table["to"].chunks).dictionary_encode()
    names = encoded.chunks[-1].dictionary
    ends = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks]).reshape(2, -1)
    graph = csr_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(len(names),) * 2)
    tree = breadth_first_order(graph, names.index("main").as_py(), directed=True)
    return names, ends, tree, names.take(tree[0])


def as_printed(names: pa.Array, ends: Array, depths: Array) -> Array:
    """In order of first appearance."""
    order = np.argsort(np.unique(ends.T.ravel(), return_index=True)[1])
    order = order[depths[order] != UNREACHED]
    rows = zip(names.take(order).to_pylist(), depths[order].tolist(), strict=True)
    return np.frombuffer("".join(f"{name}\t{depth}\n" for name, depth in rows).encode(), np.uint8)


def main() -> None:
    run = Run()
    pa.set_cpu_count(run.threads)
    for number in run.passes():
        (names, ends, tree, _), seconds = timed(search, run.file("edges.*"))
        report(seconds=seconds)
        if number == 0:
            report(query=0, answer=digest(as_printed(names, ends, to_depths(tree))))


if __name__ == "__main__":
    main()
