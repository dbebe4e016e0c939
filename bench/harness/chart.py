"""The chart of docs/performance.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from harness import units
from harness.page import Bar

_MET, _MISSED = "#2b6cb0", "#dd8a3b"


def draw(setting: Mapping[str, str], bars: Sequence[Bar], path: Path) -> None:
    figure = Figure(figsize=(9, 1.3 + 0.24 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [bar.case for bar in bars],
        [bar.ratio - 1 for bar in bars],
        left=1,
        color=[_MISSED if bar.missed else _MET for bar in bars],
    )
    axes.bar_label(drawn, [f"{units.ratio(bar.ratio)} {bar.peer}" for bar in bars], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    ratios = [bar.ratio for bar in bars]
    limits = (min([0.2, *ratios]) / 2, max([50, *ratios]) * 8)
    axes.set(xscale="log", xlim=limits, ylim=(len(bars), -1), xlabel="Speed against the fastest peer")
    axes.set_xticks([0.1, 1, 10, 100], ["0.1x", "1x", "10x", "100x"])
    axes.minorticks_off()
    axes.set_title(f"Knaster {setting['knaster']}: {setting['processor']}", fontsize=10)
    axes.legend([Patch(color=_MET), Patch(color=_MISSED)], ["no target missed", "a target missed"], loc="lower right")
    # Text stays text, and equal samples give an equal file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "knaster"}):
        figure.savefig(path, metadata={"Creator": None, "Date": None})
