"""A whole evaluation: every clip under every condition."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from earmark.errors import InvalidRequest
from earmark.evaluation.clips import Clip
from earmark.evaluation.lists import Lists
from earmark.evaluation.report import RunReport
from earmark.evaluation.runs import ClipRun, Condition, Journal, Outcome, compare
from earmark.options import Options
from earmark.recognizer import Recognizer


def sweep(
    clips: Sequence[Clip],
    conditions: Sequence[Condition],
    lists: Lists,
    recognizer: Recognizer,
    options: Options,
    journal: Journal,
    workers: int,
    on_clip: Callable[[], None],
) -> tuple[RunReport, ...]:
    def run(clip: Clip) -> list[Outcome]:
        clip_run = ClipRun(clip, recognizer, options, journal)
        outcomes = [clip_run.outcome(condition, lists) for condition in conditions]
        on_clip()
        return outcomes

    with ThreadPoolExecutor(workers) as pool:
        by_clip = list(pool.map(run, clips))
    ids = [clip.id for clip in clips]
    return tuple(
        RunReport.of(condition, dict(zip(ids, outcomes, strict=True)))
        for condition, *outcomes in zip(conditions, *by_clip, strict=True)
    )


def score_transcripts(
    clips: Sequence[Clip], lists: Lists, texts: Mapping[str, str], baseline: Mapping[str, str]
) -> RunReport:
    """Score another system's transcripts, made with each clip's list, against a baseline's."""
    if missing := [clip.id for clip in clips if clip.id not in texts or clip.id not in baseline]:
        raise InvalidRequest(f"{len(missing)} clips have no transcript; the first is {missing[0]}.")
    condition = Condition("list", None, None)
    outcomes = {
        clip.id: compare(clip, condition.terms(clip, lists), texts[clip.id], baseline[clip.id])
        for clip in clips
    }
    return RunReport.of(condition, outcomes)
