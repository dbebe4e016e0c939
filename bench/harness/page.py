"""The table of docs/performance.md."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness import service, units
from harness.cases import CASES
from harness.measurement import Measurement
from harness.results import Result

_BEGIN, _END = "<!-- bench/publish writes from here -->", "<!-- to here -->"
_HEADINGS = ("Case", "Knaster", "Floor", "Fastest peer", "Ratio", "Second thread", "Peak RSS, and the peer's", "Missed")


@dataclass(frozen=True)
class Row:
    name: str
    result: Result
    missed: Sequence[str]
    not_judged: Sequence[str]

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


def with_table(document: str, setting: Mapping[str, str], rows: Sequence[Row]) -> str:
    about = (
        f"Knaster {setting['knaster']}; {setting['processor']}, {setting['memory']}; {setting['workloads']}. "
        f"Peers: {setting['peers']}. A star marks a single sample."
    )
    table = [f"| {' | '.join(cells)} |" for cells in (_HEADINGS, ["---"] * len(_HEADINGS), *map(_cells, rows))]
    before, after = document[: document.index(_BEGIN)], document[document.index(_END) :]
    return "\n".join([before + _BEGIN, "", textwrap.fill(about, 120, break_on_hyphens=False), "", *table, "", after])


def _row(name: str, case: Mapping[str, Any]) -> Row:
    knaster, peers = ([Measurement(**fields) for fields in case[side]] for side in ("knaster", "peers"))
    missed, not_judged = ([each["target"] for each in case["targets"] if each["met"] is met] for met in (False, None))
    return Row(name, Result(knaster, peers, floor_seconds=case["floor_seconds"]), missed, not_judged)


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
        "; ".join([*row.missed, *(f"not judged: {target}" for target in row.not_judged)]),
    ]
