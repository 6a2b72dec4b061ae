"""Which strategy to use, in a sentence that claims no more than the corrected tests support.

How much better another may be than the choice is the highest upper bound of the intervals against it,
Bonferroni-corrected, with every guessed grade counted against the choice.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Literal, NamedTuple

from think2.answers import Outcome
from think2.evaluation.report.caveats import may_run_tests
from think2.evaluation.report.counts import StrategyCounts, TaskCounts, accuracy_of, shared_slots
from think2.evaluation.report.stats import ALPHA, gap_interval
from think2.evaluation.report.types import Advice, Comparison, Split
from think2.evaluation.report.wording import amount, counted, listed, p_value, percent, percent_right

NEGLIGIBLE = 0.02
"""A strategy that is shown to be this close to every other counts as their equal."""
_MANY_FAILED = 0.1
_CANNOT_TELL = "The data cannot tell yet which strategy is best."


class _Price(NamedTuple):
    """Per item. It sorts by money where all have prices, and else by tokens."""

    money: float
    tokens: float
    unit: str

    def __str__(self) -> str:
        money = f", costing {amount(self.money * 1000)} for 1,000 items" if self.money else ""
        return f"{self.tokens:,.0f} {self.unit} an item{money}"


def advise(tasks: Sequence[TaskCounts], comparisons: Sequence[Comparison]) -> Advice:
    graded = list(dict.fromkeys(name for task in tasks for name in task.graded()))
    if not comparisons:
        return Advice(verdict="no_comparison", strategy=None, text=_why_none(graded) + _abstentions(tasks, graded))
    beaten = {_loser(each) for each in comparisons if each.significant}
    # Pairs that rest on different items can beat each other in a circle.
    unbeaten = [name for name in graded if name not in beaten] or graded
    prices = _prices(tasks, unbeaten)
    choice = min(unbeaten, key=prices.__getitem__)
    rivals = [_against(choice, each) for each in comparisons if choice in (each.baseline, each.candidate)]
    met_all = len(rivals) == len(graded) - 1
    doubt = _abstentions(tasks, graded) + _doubt(tasks, choice)

    if met_all and all(each.significant and each.gap < 0 for each in rivals):
        text = _best(choice, rivals, tasks)
        return Advice(verdict="best", strategy=choice, unbeaten=unbeaten, text=text + doubt)

    highs = [gap_interval(each.items, each.best.fixed, each.best.broken, ALPHA / len(rivals))[1] for each in rivals]
    gap = max(0.0, *highs) if met_all else None
    cheapest = _cheapest(choice, prices[choice], unbeaten, [name for name in graded if name not in unbeaten])
    verdict: Literal["equal", "undecided"] = "undecided"
    if gap is None:
        text = f"{_CANNOT_TELL} {cheapest}, but it shares no graded item with one of the others."
    else:
        rival = rivals[highs.index(max(highs))].candidate
        dearer = f"{rival} ({_prices(tasks, [choice, rival])[rival]})"
        if gap > NEGLIGIBLE:
            text = f"{_CANNOT_TELL} {cheapest}, but {dearer} may be up to {_up(gap)} points better."
            text += _guesses(tasks, rivals)
        else:
            others = "" if len(rivals) == 1 else ", and no other is better still"
            verdict, text = "equal", f"Use {choice}, for its cost: none is shown to be the most accurate."
            text += f" {cheapest}; {dearer} is at most {_up(gap)} points better{others}."
    return Advice(verdict=verdict, strategy=choice, unbeaten=unbeaten, possible_gap=gap, text=text + doubt)


def _guesses(tasks: Sequence[TaskCounts], rivals: Sequence[Comparison]) -> str:
    if all(each.worst == each.best for each in rivals):
        return ""
    guessed = sum(len(counts.guesses) for task in tasks for counts in task.strategies.values())
    return f" This allows for {counted(guessed, 'guessed grade')}."


def _cheapest(choice: str, price: _Price, unbeaten: Sequence[str], beaten: Sequence[str]) -> str:
    if len(unbeaten) == 1:
        return f"Only {choice} ({price}) is unbeaten"
    lead = f"The tests rule out {listed(beaten)}. The cheapest of the rest" if beaten else "The cheapest"
    return f"{lead} is {choice} ({price})"


def with_exceptions(overall: Advice, tasks: Sequence[tuple[str, Sequence[Comparison], TaskCounts]]) -> Advice:
    """Pooling can hide a task on which the choice loses, or was never tried."""
    choice, text = overall.strategy, overall.text
    lost, untried = [], []
    for name, comparisons, counts in tasks:
        if any(each.significant and _loser(each) == choice for each in comparisons):
            lost.append(name)
        if choice and counts.graded() and choice not in counts.graded():
            untried.append(name)
    if lost:
        text += f" But {choice} loses on {listed(lost)}."
    if untried:
        text += f" Caution: {choice} has no graded result on {listed(untried)}."
    return overall.model_copy(update={"text": text})


def _why_none(graded: Sequence[str]) -> str:
    if not graded:
        return "Nothing is graded, so no strategy can be advised."
    if len(graded) == 1:
        return f"Only {graded[0]} has graded results. To compare, add a strategy to the run with -s."
    return "The data cannot tell yet: no two strategies share a graded item."


def _best(choice: str, rivals: Sequence[Comparison], tasks: Sequence[TaskCounts]) -> str:
    closest = max(rivals, key=_highest_gap)
    prices = _prices(tasks, [choice, closest.candidate])
    ours, theirs = prices[choice], prices[closest.candidate]
    money = ""
    if ours.money or theirs.money:
        money = f"a cost of {amount(ours.money * 1000)} for 1,000 items against {amount(theirs.money * 1000)}, and "
    beats = f"every other strategy, and the closest, {closest.candidate}," if len(rivals) > 1 else closest.candidate
    p = p_value(closest.p_holm)
    lead = f"{'at least ' * bool(closest.guessed)}{-_highest_gap(closest) * 100:.1f}"
    return (
        f"Use {choice}. It beats {beats} by {lead} points on {counted(closest.items, 'item')} "
        f"(corrected p {p.replace('<', '< ') if '<' in p else f'= {p}'}), "
        f"at {money}{ours.tokens:,.0f} {ours.unit} an item against {theirs.tokens:,.0f}."
    )


def _highest_gap(comparison: Comparison) -> float:
    return (comparison.best.fixed - comparison.best.broken) / comparison.items


def _loser(comparison: Comparison) -> str:
    return comparison.baseline if comparison.gap > 0 else comparison.candidate


def _against(baseline: str, each: Comparison) -> Comparison:
    """The same comparison, with this strategy as its baseline."""
    if each.baseline == baseline:
        return each
    names = {"baseline": each.candidate, "candidate": each.baseline, "fixed": each.broken, "broken": each.fixed}
    worst, best = (Split(fixed=split.broken, broken=split.fixed) for split in (each.best, each.worst))
    return each.model_copy(
        update=names | {"worst": worst, "best": best, "gap": -each.gap, "low": -each.high, "high": -each.low}
    )


def _prices(tasks: Sequence[TaskCounts], names: Sequence[str]) -> dict[str, _Price]:
    """On the items that all of them have, so that none looks cheap for having done only the short ones."""
    whole = [task for task in tasks if task.strategies.keys() >= {*names}]
    masks = {id(task): bytes(shared_slots(task.strategies[name] for name in names)) for task in whole}
    any_shared = any(map(any, masks.values()))
    priced = not any(counts.flags["unpriced"] for name in names for counts in _of(tasks, name))
    # Most of the prompt tokens of `watch` are its probes', which a server has in its cache.
    by_output = "watch" in names
    prices = {}
    for name in names:
        money = tokens = items = 0.0
        for task in whole if any_shared else (task for task in tasks if name in task.strategies):
            counts = task.strategies[name]
            mask = masks[id(task)] if any_shared else counts.grades
            money += sum(compress(counts.costs, mask))
            tokens += sum(compress(counts.output if by_output else counts.tokens, mask))
            items += len(mask) - mask.count(0)
        prices[name] = _Price(
            money / items if priced else 0, tokens / items, "output tokens" if by_output else "tokens"
        )
    return prices


def _of(tasks: Sequence[TaskCounts], name: str) -> list[StrategyCounts]:
    return [task.strategies[name] for task in tasks if name in task.strategies]


def _outcomes(tasks: Sequence[TaskCounts], name: str) -> Counter[Outcome]:
    return sum((counts.outcomes for counts in _of(tasks, name)), Counter())


def _abstentions(tasks: Sequence[TaskCounts], names: Sequence[str]) -> str:
    text = ""
    for name in names:
        outcomes, graded = _outcomes(tasks, name), sum(counts.graded for counts in _of(tasks, name))
        if abstained := outcomes[Outcome.abstained]:
            text += f" Note that {name} abstained on {percent(abstained / graded)}% of items, counted as not correct"
            answered = accuracy_of(_of(tasks, name), of_answered=True)
            text += f"; {percent_right(answered)}% of its answers were right." if answered else "."
    return text


def _doubt(tasks: Sequence[TaskCounts], choice: str) -> str:
    for name in dict.fromkeys(name for task in tasks for name in task.strategies):
        outcomes = _outcomes(tasks, name)
        failed = outcomes[Outcome.error] + sum(counts.flags["refused"] for counts in _of(tasks, name))
        if failed > _MANY_FAILED * outcomes.total():
            return f" Caution: the calls of {name} failed on {failed:,} of {counted(outcomes.total(), 'item')}."
    chosen = _of(tasks, choice)
    if any(may_run_tests(counts.strategy) and counts.flags["saw_all_tests"] for counts in chosen):
        return f" Caution: {choice} could run the very tests that grade it."
    if any(counts.split("fitted", True)[1] for counts in chosen):
        return f" Caution: {choice} was fitted on some of these questions."
    return ""


def _up(gap: float) -> str:
    """A bound is rounded outwards."""
    return f"{math.ceil(round(gap * 1000, 6)) / 10:.1f}"
