"""The tables of docs/performance.md."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness import service, units
from harness.cases import CASES
from harness.measurement import Measurement
from harness.results import Result
from harness.targets import Verdict

_BEGIN, _END = "<!-- bench/publish writes the {} table from here -->", "<!-- to here -->"
_GPU_HEADINGS = ("Case", "The client waits", "Device time", "Fastest peer", "Target", "Measured")
_HEADINGS = ("Case", "Knaster", "Floor", "Fastest peer", "Ratio", "Second thread", "Peak RSS, and the peer's", "Missed")


@dataclass(frozen=True)
class Row:
    name: str
    result: Result
    verdicts: Sequence[Verdict]

    @property
    def missed(self) -> list[str]:
        return [verdict.target for verdict in self.verdicts if verdict.met is False]

    @property
    def ratio(self) -> float | None:
        peer = self.result.fastest_peer()
        return peer.seconds / self.result.ours.seconds if peer else None


def read(runs: Sequence[Mapping[str, Any]]) -> tuple[dict[str, str], list[Row]]:
    """What the runs were made on, and their cases in the benchmark's order. The service has tables of its own."""
    setting = dict(runs[-1]["setting"])
    for key in ("processor", "knaster", "workloads"):
        if len(values := {run["setting"][key] for run in runs}) > 1:
            raise ValueError(f"the runs differ in {key}: {'; '.join(sorted(values))}")
    if not setting["workloads"].startswith("full"):
        raise ValueError("tiny sizes say nothing about speed")
    peers = {peer for run in runs for peer in run["setting"]["peers"].split(", ")}
    setting["peers"] = ", ".join(sorted(peers - {"none"}))
    cases = {name: case for run in runs for name, case in run["cases"].items()}
    if failed := [name for name, case in cases.items() if case["errors"]]:
        raise ValueError(f"these cases failed: {', '.join(failed)}")
    names = [case.name for case in CASES if case.row != service.ROW and cases.get(case.name, {}).get("knaster")]
    return setting, [_row(name, cases[name]) for name in names]


def is_gpu(setting: Mapping[str, str]) -> bool:
    return " on cuda " in setting["knaster"]


def with_table(document: str, setting: Mapping[str, str], rows: Sequence[Row]) -> str:
    about = (
        f"Knaster {setting['knaster']}; {setting['processor']}, {setting['memory']}; {setting['workloads']}. "
        f"Peers: {setting['peers']}. A star marks a single sample."
    )
    headings, cells_of = (_GPU_HEADINGS, _gpu_cells) if is_gpu(setting) else (_HEADINGS, _cells)
    table = [f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *map(cells_of, rows))]
    begin = _BEGIN.format("GPU" if is_gpu(setting) else "CPU")
    before = document[: document.index(begin)]
    after = document[document.index(_END, len(before)) :]
    return "\n".join([before + begin, "", textwrap.fill(about, 120, break_on_hyphens=False), "", *table, "", after])


def _row(name: str, case: Mapping[str, Any]) -> Row:
    knaster, peers = ([Measurement(**fields) for fields in case[side]] for side in ("knaster", "peers"))
    verdicts = [Verdict(**fields) for fields in case["targets"]]
    return Row(name, Result(knaster, peers, floor_seconds=case["floor_seconds"]), verdicts)


def _time(measurement: Measurement) -> str:
    return units.duration(measurement.seconds) + ("\\*" if len(measurement.samples["seconds"]) == 1 else "")


def _cells(row: Row) -> list[str]:
    ours, peer, floor = row.result.ours, row.result.fastest_peer(), row.result.floor_seconds
    seconds = {measurement.threads: measurement.seconds for measurement in row.result.knaster}
    return [
        row.name,
        _time(ours),
        units.duration(floor) if floor else "",
        f"{peer.contender} {_time(peer)}" if peer else "",
        units.ratio(row.ratio) if row.ratio else "",
        units.ratio(seconds[1] / seconds[2]) if {1, 2} <= seconds.keys() else "",
        ", ".join(units.mebibytes(each.peak_rss_bytes) for each in (ours, peer) if each),
        "; ".join([*row.missed, *(f"not judged: {each.target}" for each in row.verdicts if each.met is None)]),
    ]


def _gpu_cells(row: Row) -> list[str]:
    ours, peer = row.result.ours, row.result.fastest_peer()
    on_device = next((each for each in ("resident_seconds", "device_seconds") if each in ours.samples), None)
    return [
        row.name,
        _time(ours),
        units.duration(ours.median(on_device)) if on_device else "",
        f"{peer.contender} {_time(peer)}" if peer else "",
        "; ".join(each.target for each in row.verdicts),
        "; ".join(each.measured + (", **missed**" if each.met is False else "") for each in row.verdicts),
    ]
