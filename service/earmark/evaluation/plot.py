"""The trade-off: what a list mends against what it breaks."""

from itertools import groupby
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.evaluation.report import Report, RunReport

# For each kind of run: its title, and the measures across and up.
_PANELS = {
    "list": ("With the list", "other", "listed"),
    "control": ("With absent terms", "false_alarms", "wer"),
}
_LABELS = {
    "other": "Errors on other words (%)",
    "listed": "Errors on listed words (%)",
    "false_alarms": "False alarms per 1,000 words",
    "wer": "WER (%)",
}


def plot(report: Report, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplot_mosaic([list(dict.fromkeys(run.kind for run in report.runs))])
    for (kind, _), runs in groupby(report.runs, lambda run: (run.kind, run.size)):
        axes, (title, x, y) = panels[kind], _PANELS[kind]
        _draw(axes, list(runs), x, y)
        axes.set(title=title, xlabel=_LABELS[x], ylabel=_LABELS[y])
        axes.grid(alpha=0.3)
        axes.margins(0.1)
        axes.legend()
    key = "numbers are boosts, ★ is the default, × is no list"
    figure.suptitle(f"{report.model}: {key}", parse_math=False)
    figure.savefig(path, dpi=110)


def _draw(axes: Axes, runs: list[RunReport], x: str, y: str) -> None:
    """One list size: its run at the default boost, then those at other boosts."""
    default, *swept = sorted(runs, key=lambda run: (run.boost is not None, run.boost))
    across, up = ([run.measures[name].biased or 0 for run in (default, *swept)] for name in (x, y))
    [line] = axes.plot(across[1:], up[1:], marker="o", markersize=4, label=default.name)
    axes.scatter(across[0], up[0], marker="*", s=150, color=line.get_color())
    for at, run in enumerate(swept, 1):
        axes.annotate(f"{run.boost:g}", (across[at], up[at]), (5, 4), textcoords="offset points")
    unbiased = default.measures[x].unbiased or 0, default.measures[y].unbiased or 0
    axes.scatter(*unbiased, marker="x", color="black")
