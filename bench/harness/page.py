"""The tables of docs/performance.md."""

from __future__ import annotations

import re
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
_NOT_JUDGED = "not judged: "
_MUST_AGREE = ("processor", "knaster", "workloads")
_ABOUT = re.compile(
    r"Knaster (?P<knaster>.+?); (?P<processor>.+?), \d+ GiB; (?P<workloads>.+?)\. Peers: (?P<peers>.*?)\. A star"
)


@dataclass(frozen=True)
class Bar:
    case: str
    peer: str
    ratio: float
    missed: bool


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
    for key in _MUST_AGREE:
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


def with_table(document: str, setting: Mapping[str, str], rows: Sequence[Row], alone: bool = False) -> str:
    """The table keeps its rows for other cases, unless these are to stand `alone`."""
    before, block, after = _split(document, is_gpu(setting))
    headings, cells_of = (_GPU_HEADINGS, _gpu_cells) if is_gpu(setting) else (_HEADINGS, _cells)
    new = {row.name: cells_of(row) for row in rows}
    old = {} if alone else _table(block)
    cells = {case.name: found for case in CASES if (found := new.get(case.name) or old.get(case.name))}
    peers = set(setting["peers"].split(", "))
    if cells.keys() - new.keys():
        peers |= _peers_of_kept_rows(block, setting)
    about = (
        f"Knaster {setting['knaster']}; {setting['processor']}, {setting['memory']}; {setting['workloads']}. "
        f"Peers: {', '.join(sorted(peers - {''}))}. A star marks a single sample."
    )
    table = [f"| {' | '.join(line)} |" for line in (headings, ["---"] * len(headings), *cells.values())]
    return "\n".join([before, "", textwrap.fill(about, 120, break_on_hyphens=False), "", *table, "", after])


def bars(document: str) -> list[Bar]:
    """The chart follows the CPU's table, because the samples of a partial run lack most rows."""
    rows = [dict(zip(_HEADINGS, cells, strict=True)) for cells in _table(_split(document, gpu=False)[1]).values()]
    return [
        Bar(
            row["Case"],
            row["Fastest peer"].split()[0],
            float(row["Ratio"].removesuffix("x")),
            any(each and not each.startswith(_NOT_JUDGED) for each in row["Missed"].split("; ")),
        )
        for row in rows
        if row["Ratio"]
    ]


def _split(document: str, gpu: bool) -> tuple[str, str, str]:
    """What comes before a table's block, the block, and what comes after it."""
    marker = _BEGIN.format("GPU" if gpu else "CPU")
    begin = document.index(marker) + len(marker)
    end = document.index(_END, begin)
    return document[:begin], document[begin:end], document[end:]


def _table(block: str) -> dict[str, list[str]]:
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines() if line.startswith("|")]
    return {cells[0]: cells for cells in lines[2:]}


def _peers_of_kept_rows(block: str, setting: Mapping[str, str]) -> set[str]:
    """One line describes all of a table's rows, so the new ones must come from the same kind of run."""
    about = _ABOUT.match(" ".join(block.split()))
    if about is None:
        raise ValueError("the table does not say what it was made on; --alone replaces all of it")
    for key in _MUST_AGREE:
        if about[key] != setting[key]:
            raise ValueError(f"the table's other rows differ in {key}: {about[key]}; --alone drops them")
    return set(about["peers"].split(", "))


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
        "; ".join([*row.missed, *(_NOT_JUDGED + each.target for each in row.verdicts if each.met is None)]),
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
