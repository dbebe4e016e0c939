"""The least time that a case could take on this machine, were memory all that it waited for.

Each model counts what any exact algorithm over flat columns has to touch. bench/workloads/shapes.h gives the sizes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.measurement import Measurement

# An op, two children and a class; and a slot of the hash-cons.
_ROW_BYTES = 16
_SLOT_BYTES = 4
# By the iterations.
_RING_ROWS = {5: 1_468, 9: 340_402, 10: 3_382_762}
_RING_CLASSES = {5: 491, 10: 968_119}
_MATH_ROWS = 641_743 + 345_075


@dataclass(frozen=True)
class Traffic:
    # Read or written in order.
    streamed_bytes: float = 0
    # Accesses to a table of `table_bytes`: those that can overlap, and those that each need the one before.
    scattered: float = 0
    dependent: float = 0
    table_bytes: float = 0

    def seconds(self, copy_bytes_per_second: float, table: Mapping[str, float]) -> float:
        """The three kinds overlap at best. A copy reads each byte that it writes."""
        return max(
            self.streamed_bytes / (2 * copy_bytes_per_second),
            self.scattered * table["scattered_seconds"],
            self.dependent * table["dependent_seconds"],
        )


def _hash_cons(rows: float, probes: float, dependent: float = 0) -> Traffic:
    return Traffic(rows * _ROW_BYTES, probes, dependent, rows * (_ROW_BYTES + _SLOT_BYTES))


def _ac_sum(variables: int, _: Measurement) -> Traffic:
    """Associativity matches each triple of disjoint sums once, and looks up two rows, a slot and a row each."""
    triples = 4**variables - 3 * 3**variables + 3 * 2**variables - 1
    return _hash_cons(3**variables - 2 ** (variables + 1), 4 * triples)


def _search(nodes: int, edges_read: int) -> Traffic:
    """Each node reads some edges, tests the bit of each, and gets a depth."""
    return Traffic(nodes * (edges_read + 1) * 4, nodes * edges_read, table_bytes=nodes / 8)


def _tabulation(_: int, ours: Measurement) -> Traffic:
    """The summaries are written, and read for the result."""
    return Traffic(2 * ours.median("summary_bytes"))


# By the case's shape, from its size and from what Knaster reported.
MODELS: Mapping[str, Callable[[int, Measurement], Traffic]] = {
    # Half of the inner rows find two children, probe, compare, and unite two classes.
    "wide": lambda width, _: _hash_cons(18 * width, 6 * 8 * width),
    # A level's probe needs the class that the one before has found.
    "deep": lambda depth, _: Traffic(dependent=depth, table_bytes=2 * depth * _SLOT_BYTES),
    "edits": lambda width, _: Traffic(scattered=6 * 100, table_bytes=18 * width * _ROW_BYTES),
    "ac-sum": _ac_sum,
    # Each row is looked for, and entered.
    "ring": lambda n, _: _hash_cons(_RING_ROWS[n], 2 * _RING_ROWS[n]),
    "math-microbenchmark.egg": lambda *_: _hash_cons(_MATH_ROWS, 2 * _MATH_ROWS),
    # One pass, with the costs of each row's children and class.
    "ring-to-extract": lambda n, _: Traffic(_RING_ROWS[n] * _ROW_BYTES, 3 * _RING_ROWS[n], 0, _RING_CLASSES[n] * 8),
    "chain-to-extract": lambda depth, _: Traffic(depth * (_ROW_BYTES + 8)),
    "kronecker": lambda scale, _: _search(2**scale, 1),
    "uniform": lambda scale, _: _search(2**scale, 1),
    "grid": lambda side, _: _search(side**2, 4),
    # The bitsets are written, and cross the socket in two copies.
    "kronecker-batch": lambda scale, _: Traffic(5 * 512 * 2**scale / 8),
    "rules": lambda _, ours: Traffic(ours.median("bytes")),
    "taint": _tabulation,
    "taint-few-seeds": _tabulation,
    "stb_image.h": _tabulation,
    "saxpy": lambda length, _: Traffic(12 * length),
    "hash": lambda length, _: Traffic(8 * length),
    "row-sums": lambda length, _: Traffic((8 + 8 * 4) * length, 8 * length, table_bytes=4 * length),
    # The columns are read, and keys are written, split once by their high bits, and read.
    "spans": lambda count, _: Traffic((12 + 4 * 8) * count),
    # About 19 bytes of text, the columns through the socket, and then the same.
    "bed": lambda count, _: Traffic((19 + 5 * 12 + 12 + 4 * 8) * count),
    # Two copies, into the socket and out of it.
    "buffer": lambda mebibytes, _: Traffic(4 * mebibytes * 2**20),
}
