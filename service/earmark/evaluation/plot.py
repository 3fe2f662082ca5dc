"""The trade-off: what a list mends against what it breaks."""

from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure

from earmark.evaluation.report import Report


def plot(report: Report, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    gain, harm = figure.subplots(1, 2)
    for (kind, _), group in groupby(report.runs, lambda run: (run.kind, run.size)):
        runs = sorted(group, key=lambda run: (run.boost is None, run.boost))
        label = runs[0].name.partition(",")[0]
        axes, x, y = (gain, "other", "listed") if kind == "list" else (harm, "false_alarms", "wer")
        points = [(run.measures[x].biased or 0, run.measures[y].biased or 0) for run in runs]
        swept = [point for point, run in zip(points, runs, strict=True) if run.boost is not None]
        dots = axes.scatter(*zip(*points, strict=True), label=label)
        if swept:
            axes.plot(*zip(*swept, strict=True), color=dots.get_facecolor()[0])
        for point, run in zip(points, runs, strict=True):
            note = "default" if run.boost is None else f"{run.boost:g}"
            axes.annotate(note, point, xytext=(5, 4), textcoords="offset points", fontsize=8)
        unbiased = runs[0].measures[x].unbiased or 0, runs[0].measures[y].unbiased or 0
        axes.scatter(*unbiased, marker="x", color="black")
    gain.set(title="With the list", xlabel="Errors on other words (%)")
    gain.set(ylabel="Errors on listed words (%)", ylim=(0, None))
    harm.set(title="With absent terms", xlabel="False alarms per 1,000 words", ylabel="WER (%)")
    for axes in (gain, harm):
        axes.grid(alpha=0.3)
        axes.margins(x=0.12)
        if axes.collections:
            axes.legend()
    figure.suptitle(f"{report.model}: points are boosts, × is no list", parse_math=False)
    figure.savefig(path, dpi=110)
