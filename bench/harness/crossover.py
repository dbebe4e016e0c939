"""Times each kind of work on both back ends over a range of sizes, which shows from where the GPU wins."""

from __future__ import annotations

from harness import units
from harness.daemon import private_daemon
from harness.measurement import measure
from harness.runner import Runner

# The driver's operation, the shape, and its sizes.
_SWEEPS = (
    ("rebuild", "wide", (300, 1_000, 3_000, 10_000)),
    ("saturate", "ac-sum", (6, 7, 8, 9, 10)),
    ("saturate", "ring", (6, 7, 8, 9)),
    ("extract", "ring-to-extract", (6, 7, 8, 9)),
    ("reach", "kronecker", (10, 12, 14, 16, 18)),
    ("merge-regions", "spans", (3_000, 10_000, 30_000, 100_000, 300_000)),
    ("explode", "rules", (2, 8, 32)),
    ("solve", "taint", (10_000, 100_000)),
    ("saturate-batch", "small-problems", (20, 200)),
)


def run(runner: Runner) -> None:
    knasterd, driver, threads = runner.programs["knasterd"], runner.programs["driver"], runner.thread_counts[-1]
    with private_daemon(knasterd, "cpu", threads) as cpu, private_daemon(knasterd, "cuda", threads) as gpu:
        print(f"{'operation':16}{'shape':17}{'size':>8}{'image':>12}{'cpu':>10}{'cuda':>10}")
        for operation, shape, sizes in _SWEEPS:
            for size in sizes[:1] if runner.quick else sizes:
                folder = runner.workloads.folder(shape, size)
                both = [
                    measure(name, [driver, daemon.address, name, operation], folder, runner.repetitions, 1, threads)
                    for name, daemon in (("cpu", cpu), ("cuda", gpu))
                ]
                image = f"{both[0].median('image_bytes') / 1024:.0f} KiB" if "image_bytes" in both[0].samples else ""
                times = "".join(f"{units.duration(measurement.seconds):>10}" for measurement in both)
                print(f"{operation:16}{shape:17}{size:8}{image:>12}{times}")
