"""Every case: its size, peers and targets. bench/workloads/shapes.h defines the shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from harness import service, small_calls
from harness.targets import (
    Target,
    bytes_a_fact,
    faster,
    faster_in_the_mean,
    growth_over,
    keeps_up,
    leaner,
    memory_follows_contexts,
    resident_level_within,
    resident_within,
    second_core_gain,
    share_of_copy_bandwidth,
    within,
)


@dataclass(frozen=True)
class Case:
    # ROW/VARIANT
    name: str
    # What the driver is asked to do.
    operation: str
    # Or the name of a public program or of a C library, which have one size.
    shape: str
    size: int
    quick_size: int
    peers: Sequence[str] = ()
    cpu_targets: Sequence[Target] = ()
    h100_targets: Sequence[Target] = ()

    @property
    def row(self) -> str:
        return self.name.partition("/")[0]


_GAINS_FROM_SECOND_CORE = second_core_gain(1.6)
# Two equal timings differ by a few percent.
_LOSES_NOTHING_TO_SECOND_CORE = second_core_gain(0.95)
_WIDE = (faster(8), leaner(3), faster(8, than="egg"), leaner(3, than="egg"), _GAINS_FROM_SECOND_CORE)
_DEEP = (faster(1), _LOSES_NOTHING_TO_SECOND_CORE)
_SEARCHERS = ("python-graphblas", "scipy", "networkit")


def _after_smaller(case: Case, name: str, size: int, times: float = 10) -> tuple[Case, Case]:
    """The case, and before it one with that much less work and no peers, which only shows the growth."""
    smaller = replace(case, name=name, size=size, peers=(), cpu_targets=(), h100_targets=())
    return smaller, _growing(case, name, times)


def _growing(case: Case, smaller: str, times: float) -> Case:
    return replace(case, cpu_targets=(*case.cpu_targets, growth_over(smaller, 1.3 * times)))


def _saturation(name: str, shape: str, size: int, quick_size: int, on_cpu: float, on_h100: float) -> Case:
    cpu_targets = (faster(on_cpu), leaner(2), _GAINS_FROM_SECOND_CORE)
    h100_targets = (faster(on_h100, quantity="device_seconds"),)
    return Case(name, "saturate", shape, size, quick_size, ("egg", "egglog"), cpu_targets, h100_targets)


def _small_problems(name: str, count: int, quick_count: int) -> Case:
    cpu_targets = (faster(4), _GAINS_FROM_SECOND_CORE)
    peers = ("egg-per-core",)
    return Case(name, "saturate-batch", "small-problems", count, quick_count, peers, cpu_targets, (faster(3),))


def _small_calls(variant: str, rows: int, durable: bool, judged: bool) -> Case:
    calls = small_calls.CALLS if judged else ()
    return Case(
        f"{small_calls.ROW}/{variant}{'-durable' if durable else ''}",
        small_calls.DURABLE if durable else small_calls.IN_MEMORY,
        "small-calls",
        rows,
        240 + rows // 10_000,
        ("egglog",),
        cpu_targets=[small_calls.near_an_empty_call(call, durable) for call in calls],
        h100_targets=[small_calls.call_within(call, 1e-3) for call in calls if not durable],
    )


def _shapes(sizes: Mapping[str, tuple[int, int]]) -> list[Case]:
    """Each shape has its full size and its quick one."""
    *others, last = cases = [
        Case(f"shapes/{shape}", "run-program", shape, size, quick_size, ("egglog",), (faster(1),))
        for shape, (size, quick_size) in sizes.items()
    ]
    mean = faster_in_the_mean(3, [case.name for case in cases])
    return [*others, replace(last, cpu_targets=(*last.cpu_targets, mean))]


def _load_facts(variant: str, shape: str) -> Case:
    return Case(f"load-facts/{variant}", "run-on-facts", shape, 10_000_000, 2_000, ("egglog",), (faster(3),))


def _datalog(shape: str, size: int, quick_size: int, *more: Target, on_h100: Sequence[Target] = ()) -> Case:
    peers = ("egglog", "ascent", "flowlog")
    cpu_targets = (faster(4, than="egglog"), faster(4, than="ascent"), faster(2, than="flowlog"), *more)
    return Case(f"datalog/{shape}", "run-on-facts", shape, size, quick_size, peers, cpu_targets, on_h100)


def _public(name: str, program: str, on_cpu: float, on_h100: float, second_core: Target) -> Case:
    h100_targets = (faster(on_h100, quantity="device_seconds"),)
    return Case(name, "run-program", program, 0, 0, ("egglog",), (faster(on_cpu), second_core), h100_targets)


def _search(shape: str, scale: int, h100_targets: Sequence[Target] = ()) -> Case:
    cpu_targets = (faster(6), _GAINS_FROM_SECOND_CORE)
    return Case(f"bfs/{shape}-{scale}", "reach", shape, scale, scale - 10, _SEARCHERS, cpu_targets, h100_targets)


def _batch(name: str, operation: str) -> Case:
    cpu_targets = (faster(4), _GAINS_FROM_SECOND_CORE)
    h100_targets = (faster(4, quantity="resident_seconds", theirs="device_seconds"),)
    return Case(name, operation, "kronecker-batch", 20, 8, ("single-searches",), cpu_targets, h100_targets)


def _dataflow(variant: str, shape: str, nodes: int, *more: Target) -> Case:
    cpu_targets = (faster(20), *more)
    h100_targets = (faster(100, quantity="device_seconds"),)
    return Case(f"dataflow/{variant}", "solve", shape, nodes, nodes // 200, ("ascent",), cpu_targets, h100_targets)


def _dispatch(shape: str, length: int) -> Case:
    cpu_targets = (faster(1 / 3, than="g++"), _GAINS_FROM_SECOND_CORE)
    h100_targets = (faster(1 / 1.2, than="plain-cuda", quantity="device_seconds"),)
    return Case(f"dispatch/{shape}", "dispatch", shape, length, 1_000, ("g++", "plain-cuda"), cpu_targets, h100_targets)


def _file_to_answer(variant: str, shape: str, edges: int) -> Case:
    return Case(
        f"file-to-answer/{variant}", "reach-file", shape, edges, edges // 2_000, ("pyarrow+scipy",), (faster(2),)
    )


def _sdks(direction: str) -> Case:
    sdks = ("python-sdk", "rust-sdk")
    targets = [keeps_up(sdk, 0.5) for sdk in sdks]
    return Case(f"sdks/{direction}", direction, "buffer", 1024, 8, sdks, targets, targets)


def _service(variant: str, operation: str, size: int, quick_size: int, *targets: Target) -> Case:
    return Case(f"{service.ROW}/{variant}", operation, "", size, quick_size, (), targets, targets)


CASES = (
    Case("rebuild-wide/1x", "rebuild", "wide", 100_000, 200, ("egg", "egglog"), _WIDE),
    Case(
        "rebuild-wide/10x",
        "rebuild",
        "wide",
        1_000_000,
        2_000,
        ("egg", "egglog"),
        cpu_targets=(*_WIDE, growth_over("rebuild-wide/1x", 13)),
        h100_targets=(resident_within(25e-3),),
    ),
    Case("rebuild-deep/1x", "rebuild", "deep", 100_000, 100, ("egg",), _DEEP, (resident_level_within(5e-6),)),
    Case(
        "rebuild-deep/10x",
        "rebuild",
        "deep",
        1_000_000,
        1_000,
        ("egg",),
        cpu_targets=(*_DEEP, growth_over("rebuild-deep/1x", 13)),
        h100_targets=(resident_level_within(5e-6),),
    ),
    Case(
        "rebuild-small-edit",
        "edit",
        "edits",
        1_000_000,
        200,
        cpu_targets=(within(1e-3), _LOSES_NOTHING_TO_SECOND_CORE),
        h100_targets=(within(1e-3, "device_seconds"),),
    ),
    _saturation("ac-sum/11", "ac-sum", 11, 4, on_cpu=6, on_h100=50),
    # A further variable gives 4.2 times the matches.
    _growing(_saturation("ac-sum/12", "ac-sum", 12, 5, on_cpu=6, on_h100=50), "ac-sum/11", 4.2),
    *_after_smaller(_saturation("ring", "ring", 10, 5, on_cpu=8, on_h100=100), "ring/tenth", 9),
    *_after_smaller(_small_problems("small-problems", 2_000, 3), "small-problems/tenth", 200),
    _growing(_small_problems("small-problems/20k", 20_000, 5), "small-problems", 10),
    *(
        _small_calls(variant, rows, durable, judged=variant == "10m")
        for durable in (False, True)
        for variant, rows in (("10k", 10_000), ("1m", 1_000_000), ("10m", 10_000_000))
    ),
    *_shapes(
        {
            "one-union-an-iteration": (1_200_000, 2_400),
            "one-growing-class": (400_000, 800),
            "many-iterations": (300_000, 600),
            "idle-rules": (50_000, 100),
            "one-rising-value": (2_000_000, 4_000),
            "wave-of-values": (1_000_000, 2_000),
            "small-prints": (1_000_000, 2_000),
            "small-extractions": (20_000, 40),
            "three-exist": (600_000, 60),
            "unused-variable": (500_000, 300),
            "cyclic-join": (500_000, 300),
            "common-factor": (200_000, 300),
            "no-match": (8, 5),
            "closure": (2_000, 50),
            "shortest-paths": (650, 20),
            "triangles": (50_000, 200),
            "unconnected-atoms": (6_500, 200),
            "dead-ends": (350_000, 200),
            "trickle": (550_000, 1_000),
        }
    ),
    _load_facts("integers", "integer-facts"),
    _load_facts("wide-integers", "wide-integer-facts"),
    _load_facts("few-strings", "few-string-facts"),
    _load_facts("distinct-strings", "distinct-string-facts"),
    # The closure of a mesh grows with the fourth power of its side: 8.1M facts at 75, and 79M at 133.
    *_after_smaller(
        _datalog("mesh-closure", 133, 12, bytes_a_fact(24), on_h100=(within(0.15, "device_seconds"),)),
        "datalog/mesh-closure-tenth",
        75,
    ),
    _datalog("mesh-same-generation", 80, 10),
    _datalog("graph-closure", 39_994, 1_000, bytes_a_fact(24)),
    _datalog("graph-same-generation", 39_994, 150),
    _datalog("points-to", 2_000, 3),
    _datalog("value-alias", 100, 1),
    Case("one-line", "run-file", "one-line", 21, 21, cpu_targets=(within(0.1),)),
    _public("math", "math-microbenchmark.egg", 6, 30, _GAINS_FROM_SECOND_CORE),
    *(
        _public(f"real-programs/{name}", f"{name}.egg", 1, 1, _LOSES_NOTHING_TO_SECOND_CORE)
        for name in ("llama", "paged_llama", "luminal-llama", "qwen", "whisper")
    ),
    Case(
        "extract/ring",
        "extract",
        "ring-to-extract",
        10,
        5,
        ("egg", "egglog"),
        cpu_targets=(faster(10), _GAINS_FROM_SECOND_CORE),
        h100_targets=(faster(100, quantity="device_seconds"),),
    ),
    Case(
        "extract/chain-1x", "extract-uploaded", "chain-to-extract", 100_000, 100, (), (_LOSES_NOTHING_TO_SECOND_CORE,)
    ),
    Case(
        "extract/chain-10x",
        "extract-uploaded",
        "chain-to-extract",
        1_000_000,
        1_000,
        cpu_targets=(growth_over("extract/chain-1x", 13), _LOSES_NOTHING_TO_SECOND_CORE),
        h100_targets=(growth_over("extract/chain-1x", 13),),
    ),
    _search("kronecker", 20),
    _growing(_search("kronecker", 22, h100_targets=(resident_within(2e-3),)), "bfs/kronecker-20", 4),
    _search("uniform", 20),
    _growing(_search("uniform", 22, h100_targets=(resident_within(2e-3),)), "bfs/uniform-20", 4),
    Case(
        "bfs/grid",
        "reach",
        "grid",
        1024,
        32,
        _SEARCHERS,
        cpu_targets=(faster(1.5), _LOSES_NOTHING_TO_SECOND_CORE),
        h100_targets=(resident_level_within(5e-6),),
    ),
    _batch("bfs-batch/unlimited", "batch"),
    _batch("bfs-batch/by-levels", "limited-batch"),
    *_after_smaller(
        Case(
            "explode",
            "explode",
            "rules",
            2_000,
            4,
            ("numpy+scipy",),
            cpu_targets=(faster(5), share_of_copy_bandwidth(3), _GAINS_FROM_SECOND_CORE),
            h100_targets=(share_of_copy_bandwidth(2, "device_seconds"),),
        ),
        "explode/tenth",
        200,
    ),
    _dataflow("stb-image", "stb_image.h", 0, _LOSES_NOTHING_TO_SECOND_CORE),
    _dataflow("100k", "taint", 100_000, _LOSES_NOTHING_TO_SECOND_CORE),
    _dataflow("1m", "taint", 1_000_000, _GAINS_FROM_SECOND_CORE, growth_over("dataflow/100k", 13)),
    _dataflow("1m-few-seeds", "taint-few-seeds", 1_000_000, memory_follows_contexts("dataflow/1m", 1.5)),
    _dispatch("saxpy", 2**24),
    _dispatch("hash", 2**24),
    _dispatch("row-sums", 2**21),
    # So small that it shows only the cost of a call: cached, and as the first query uncached.
    Case("dispatch/overhead", "dispatch", "saxpy", 256, 256),
    *_after_smaller(
        Case(
            "regions/resident",
            "merge-regions",
            "spans",
            10_000_000,
            5_000,
            ("numpy", "ruranges"),
            cpu_targets=(faster(1.5, than="numpy"), _GAINS_FROM_SECOND_CORE),
            h100_targets=(resident_within(5e-3),),
        ),
        "regions/tenth",
        1_000_000,
    ),
    Case("regions/file-to-file", "merge-file", "bed", 10_000_000, 5_000, ("bedtools",), (faster(20),)),
    _file_to_answer("symbols-1m", "symbol-edges", 1_000_000),
    _file_to_answer("symbols", "symbol-edges", 10_000_000),
    _file_to_answer("short-names", "short-name-edges", 10_000_000),
    Case("transport/upload", "upload", "buffer", 1024, 8, ("flight-put",), (faster(1),)),
    Case("transport/download", "download", "buffer", 1024, 8, ("flight-get",), (faster(1),)),
    Case("transport/empty-call", "empty-call", "calls", 2_000, 20, ("health-check",), (faster(1 / 1.5),)),
    _sdks("upload"),
    _sdks("download"),
    # bench/driver/operations.h gives the units of these sizes.
    _service("beside-long-job", "query-beside-long-jobs", 10_000, 200, service.p99_within(10)),
    _service("large-image", service.LARGE_IMAGE, 2304, 8),
    _service("soak", service.SOAK, 600, 2, service.memory_stays_flat(1.1)),
)
