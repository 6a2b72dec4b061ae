"""The least effort at which `auto` is shown to be no worse than the strategy that the user runs today."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from think2.evaluation.fitting.curve import Runs
from think2.evaluation.fitting.figures import Figures
from think2.evaluation.report.stats import gap_interval

MARGIN = 0.03
"""No data can show two accuracies equal, so a loss of this size must be ruled out, and none may be measured."""

_ONE_SIDED_ALPHA = 0.05
_MOST_QUESTIONS = 1_000_000


@dataclass(frozen=True)
class Baseline:
    strategy: str
    correct: Mapping[str, bool]
    """By the question's id."""
    tokens: float
    """A mean per question, like the two below."""
    calls: float
    money: float | None

    @property
    def accuracy(self) -> float:
        return sum(self.correct.values()) / len(self.correct)


def least_effort(runs: Runs, baseline: Sequence[bool]) -> float | None:
    """Efforts are tested from the most accurate downwards, up to the first failure, so many tests add little luck."""
    efforts = sorted(runs)
    best = max(efforts, key=lambda effort: sum(run.correct for run in runs[effort]))
    least = None
    for effort in reversed(efforts[: efforts.index(best) + 1]):
        if not _is_no_worse(len(baseline), *_changes(runs, effort, baseline)):
            break
        least = effort
    return least


def why_unmatched(runs: Runs, baseline: Sequence[bool], strategy: str) -> str:
    count = len(baseline)
    fixed, broken = max((_changes(runs, effort, baseline) for effort in runs), key=lambda pair: pair[0] - pair[1])
    remedy = f"Keep {strategy}, or try more --samples or a stronger model with --escalate-to."
    if fixed >= broken:
        sizes = (round(count * 1.2**step) for step in range(1, 100))
        enough = (n for n in sizes if n > _MOST_QUESTIONS or _is_no_worse(n, fixed * n // count, broken * n // count))
        remedy = (
            f"About {next(enough):,} questions like these would show it; there are {count:,}. "
            "That holds only if auto does as well on the new ones, which may instead show a loss."
        )
    return (
        f"These questions do not show that auto is as accurate as {strategy} at any effort. "
        f"At its best it mends {fixed} of {strategy}'s answers and spoils {broken}. {remedy}"
    )


def match_note(figures: Figures, effort: float, baseline: Baseline) -> str:
    [point] = [each for each in figures.efforts if each.effort == effort]
    ours, theirs, unit = point.tokens, baseline.tokens, "tokens"
    if point.money is not None and baseline.money:
        ours, theirs, unit = point.money, baseline.money, "cost"
    share = ours / theirs if theirs else 1
    advice = "" if share < 1 else " It saves nothing here, so use it only for its accuracy or its verdicts."
    return (
        f"Effort {effort:g} is the least that is shown to match {baseline.strategy}: "
        f"{point.accuracy:.1%} right against {baseline.accuracy:.1%}, for {share:.0%} of its {unit}. "
        f"With 95% confidence it is not worse by as much as {MARGIN * 100:g} points.{advice}"
    )


def _changes(runs: Runs, effort: float, baseline: Sequence[bool]) -> tuple[int, int]:
    pairs = [(run.correct, before) for run, before in zip(runs[effort], baseline, strict=True)]
    return pairs.count((True, False)), pairs.count((False, True))


def _is_no_worse(questions: int, fixed: int, broken: int) -> bool:
    return fixed >= broken and gap_interval(questions, fixed, broken, 2 * _ONE_SIDED_ALPHA)[0] > -MARGIN
