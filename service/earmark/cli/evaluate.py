"""`earmark eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from earmark.errors import EarmarkError
from earmark.graphs.builder import Precision
from earmark.models.catalogue import DEFAULT_MODEL
from earmark.options import MAX_TERMS, MAX_WEIGHT, Mode, Options
from earmark.recognizer import load, usable_cores

if TYPE_CHECKING:
    from earmark.evaluation.report import Measure, Report

commands = typer.Typer()


def _file(help: str) -> Any:
    return typer.Option(help=help, exists=True, dir_okay=False)


def _sizes(help: str) -> Any:
    return typer.Option(help=help, min=0, max=MAX_TERMS)


@commands.command("eval")
def evaluate(
    sets: Annotated[
        list[Path], typer.Argument(help="Manifests or LibriSpeech folders.", exists=True)
    ],
    out: Annotated[
        Path, typer.Option(help="Where results go. Run again to resume.", file_okay=False)
    ] = Path("eval"),
    boost: Annotated[
        list[float] | None,
        typer.Option(help="A boost to try beside the default. Repeatable.", min=0, max=MAX_WEIGHT),
    ] = None,
    size: Annotated[
        list[int] | None, _sizes("Pad each list to this size; 0 is as given. Repeatable.")
    ] = None,
    control: Annotated[
        list[int] | None, _sizes("A number of absent terms to try (100); 0 is none. Repeatable.")
    ] = None,
    distractors: Annotated[Path | None, _file("Terms to pad with, one a line.")] = None,
    make_lists: Annotated[
        bool, typer.Option("--make-lists", help="Use each clip's rare words, not its keyterms.")
    ] = False,
    seed: int = 0,
    limit: Annotated[int | None, typer.Option(help="The first clips of each set.", min=1)] = None,
    model: Annotated[str, typer.Option(envvar="EARMARK_MODEL")] = DEFAULT_MODEL,
    precision: Annotated[Precision, typer.Option(envvar="EARMARK_PRECISION")] = "int8",
    threads: Annotated[int | None, typer.Option(envvar="EARMARK_THREADS", min=1)] = None,
    language: str | None = None,
    biasing: Mode = "fusion",
    beam_size: int | None = None,
    skip_invalid_keyterms: Annotated[bool, typer.Option("--skip-invalid-keyterms")] = False,
    transcripts: Annotated[
        Path | None, _file('Score these {"id", "text"} lines instead of running a model.')
    ] = None,
    baseline: Annotated[Path | None, _file("The transcripts to compare those with.")] = None,
) -> None:
    """Measure what keyterms mend and what they break, on your own clips."""
    try:
        from earmark.evaluation import clips, lists, plot, report, runs, sweep
    except ModuleNotFoundError as error:
        raise EarmarkError(
            f"`earmark eval` needs {error.name}. In a checkout, run `scripts/setup eval`; "
            "elsewhere, install Earmark with its `eval` extra."
        ) from None

    test_set = clips.read_clips(sets, limit)
    if language:
        test_set = [clip.model_copy(update={"language": language}) for clip in test_set]
    maker = lists.Lists(clips.read_lines(distractors) if distractors else (), seed, make_lists)
    out.mkdir(parents=True, exist_ok=True)
    if transcripts:
        texts, before = map(clips.read_transcripts, (transcripts, baseline or transcripts))
        scored = sweep.score_transcripts(test_set, maker, texts, before)
        result = report.Report(model=transcripts.stem, runs=(scored,))
    else:
        shared = {"biasing": biasing, "beam_size": beam_size}
        options = Options.parse(shared | {"skip_invalid_keyterms": skip_invalid_keyterms})
        boosts = [None, *(boost or ())]
        conditions = [runs.Condition("list", n or None, b) for n in size or [0] for b in boosts]
        for n in filter(None, control or [lists.DEFAULT_SIZE]):
            conditions += [runs.Condition("control", n, b) for b in boosts]
        journal, workers = runs.Journal(out / "journal.jsonl"), threads or usable_cores()
        # Clips run side by side, so each needs only one thread.
        with (
            load(model, precision=precision, threads=1) as recognizer,
            Progress(console=Console(stderr=True), transient=True) as progress,
        ):
            task = progress.add_task(f"{len(test_set)} clips", total=len(test_set))
            swept = sweep.sweep(
                test_set,
                conditions,
                maker,
                recognizer,
                options,
                journal,
                workers,
                on_clip=lambda: progress.advance(task),
            )
        result = report.Report(model=recognizer.card.id, runs=swept)
    (out / "report.json").write_text(result.model_dump_json(indent=1), "utf-8")
    plot.plot(result, out / "tradeoff.png")
    _print(result)
    typer.echo(
        f"Each clip's results are in {out / 'report.json'}, the plot in {out / 'tradeoff.png'}."
    )


_LABELS = {
    "wer": "WER %",
    "listed": "errors on listed words %",
    "other": "errors on other words %",
    "recall": "terms recalled %",
    "exact": "terms spelt exactly %",
    "false_alarms": "false alarms per 1,000 words",
}


def _print(report: "Report") -> None:
    table = Table(box=None)
    for heading in ("", "no list", "with it", "change (95% interval)"):
        table.add_column(heading, justify="right" if heading else "left")
    for run in report.runs:
        table.add_row(run.name, style="bold")
        for name in _LABELS if run.kind == "list" else ("wer", "false_alarms"):
            table.add_row(f"  {_LABELS[name]}", *_cells(run.measures[name]))
        if run.kind == "list" and (cut := run.listed_errors_cut) is not None:
            table.add_row("  listed errors cut by", "", f"{cut:.1f}%")
        if run.emptied:
            table.add_row("  clips emptied", "", str(run.emptied))
    Console(highlight=False).print(table)


def _cells(measure: "Measure") -> list[str]:
    if measure.interval is None:
        return ["-", "-"]
    low, high = measure.interval
    change = f"{measure.change:+.2f} ({low:+.2f} to {high:+.2f})"
    return [f"{measure.unbiased:.2f}", f"{measure.biased:.2f}", change]
