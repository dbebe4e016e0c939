"""The chart of docs/performance.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from harness import units
from harness.page import Row

_MET, _MISSED = "#2b6cb0", "#dd8a3b"


def draw(setting: Mapping[str, str], rows: Sequence[Row], path: Path) -> None:
    bars = [(row, row.ratio, peer) for row in rows if row.ratio and (peer := row.result.fastest_peer())]
    figure = Figure(figsize=(9, 1.3 + 0.24 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [row.name for row, _, _ in bars],
        [ratio - 1 for _, ratio, _ in bars],
        left=1,
        color=[_MISSED if row.missed else _MET for row, _, _ in bars],
    )
    axes.bar_label(drawn, [f"{units.ratio(ratio)} {peer.contender}" for _, ratio, peer in bars], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.1, 400), ylim=(len(bars), -1), xlabel="Speed against the fastest peer")
    axes.set_xticks([0.1, 1, 10, 100], ["0.1x", "1x", "10x", "100x"])
    axes.minorticks_off()
    axes.set_title(f"Knaster {setting['knaster']}: {setting['processor']}", fontsize=10)
    axes.legend([Patch(color=_MET), Patch(color=_MISSED)], ["no target missed", "a target missed"], loc="lower right")
    # Text stays text, and equal samples give an equal file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "knaster"}):
        figure.savefig(path, metadata={"Creator": None, "Date": None})
