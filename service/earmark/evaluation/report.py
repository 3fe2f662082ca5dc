"""Rates over a test set, with paired bootstrap intervals for what the terms changed."""

from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from earmark.evaluation.runs import Condition, Outcome
from earmark.evaluation.scoring import Counts
from earmark.results import Result

_RESAMPLES = 2_000


class Measure(Result):
    """Percentages, but for `false_alarms`, which is per 1,000 words. Null where nothing counts."""

    unbiased: float | None
    biased: float | None
    change: float | None
    interval: tuple[float, float] | None
    """95% of the change's values when clips are drawn again, the same for both runs."""


class ClipReport(Result):
    id: str
    text: str
    counts: dict[str, int]
    unbiased_text: str
    unbiased_counts: dict[str, int]


_Ratio = Callable[[Counts], tuple[float, float]]
_RATIOS: dict[str, _Ratio] = {
    "wer": lambda c: (c.listed_errors + c.other_errors, c.listed_words + c.other_words),
    "listed": lambda c: (c.listed_errors, c.listed_words),
    "other": lambda c: (c.other_errors, c.other_words),
    "recall": lambda c: (c.recalled, c.occurrences),
    "exact": lambda c: (c.spelt_exactly, c.occurrences),
    "false_alarms": lambda c: (10 * c.false_alarms, c.listed_words + c.other_words),
}


class RunReport(Result):
    name: str
    kind: str
    size: int | None
    boost: float | None
    measures: dict[str, Measure]
    emptied: int
    """Clips that had text with no list, and none with it."""
    clips: tuple[ClipReport, ...]

    @classmethod
    def of(cls, condition: Condition, outcomes: Mapping[str, Outcome], seed: int = 0) -> Self:
        return cls(
            name=condition.name,
            **condition._asdict(),
            measures={name: _measure(ratio, outcomes, seed) for name, ratio in _RATIOS.items()},
            emptied=sum(bool(each.unbiased_text and not each.text) for each in outcomes.values()),
            clips=tuple(
                ClipReport(
                    id=id,
                    text=each.text,
                    counts=each.counts._asdict(),
                    unbiased_text=each.unbiased_text,
                    unbiased_counts=each.unbiased_counts._asdict(),
                )
                for id, each in outcomes.items()
            ),
        )

    @property
    def listed_errors_cut(self) -> float | None:
        listed = self.measures["listed"]
        return -100 * (listed.change or 0) / listed.unbiased if listed.unbiased else None


class Report(Result):
    model: str
    runs: tuple[RunReport, ...]


def _measure(ratio: _Ratio, outcomes: Mapping[str, Outcome], seed: int) -> Measure:
    rows = np.array([(ratio(o.unbiased_counts)[0], *ratio(o.counts)) for o in outcomes.values()])
    before, after, total = rows.sum(axis=0).tolist()
    if not total:
        return Measure(unbiased=None, biased=None, change=None, interval=None)
    generator = np.random.default_rng(seed)
    draws = np.array([generator.choice(rows, len(rows)).sum(axis=0) for _ in range(_RESAMPLES)])
    draws = draws[draws[:, 2] > 0]
    low, high = np.percentile(100 * (draws[:, 1] - draws[:, 0]) / draws[:, 2], [2.5, 97.5])
    return Measure(
        unbiased=100 * before / total,
        biased=100 * after / total,
        change=100 * (after - before) / total,
        interval=(low, high),
    )
