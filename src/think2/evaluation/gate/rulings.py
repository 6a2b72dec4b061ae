"""Whether a strategy passes a gate on a task, and why."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from think2.answers import Outcome
from think2.errors import GateError
from think2.evaluation.gate.suites import Case, Suite
from think2.evaluation.report.stats import ALPHA, mcnemar
from think2.evaluation.report.wording import counted, p_value, percent

log = logging.getLogger("think2")

_NAMED = 10
_JUDGE = "--judge MODEL, with a new --out,"


class Ruling(NamedTuple):
    gate: str
    suite: Suite
    passed: bool
    reason: str
    broken: frozenset[int] = frozenset()
    """The keys of the items that went from right to wrong."""

    def __str__(self) -> str:
        verb = "passes" if self.passed else "fails"
        return f"{self.suite.strategy} on {self.suite.task} {verb} {self.gate}: {self.reason}"


def enforce(rulings: Sequence[Ruling]) -> None:
    """Log those that passed, which may rest on stored replies or too few items, and raise those that failed."""
    for ruling in rulings:
        if ruling.passed:
            log.warning("%s", ruling)
    if failed := [str(ruling) for ruling in rulings if not ruling.passed]:
        raise GateError("\n".join(failed))


def fail_under(suite: Suite, least: float) -> Ruling:
    """The share is of all items, so one with no grade counts as not right."""
    right, total = suite.count(lambda case: case.is_right), len(suite.cases)
    fault, is_enough = _incomplete(suite), right / total >= least
    reason = fault or f"{right:,} of {total:,} are right ({percent(right / total)}%)."
    notes = [*_ungraded(suite, "as not right"), *_guesses(suite), stored_notice(suite)]
    return Ruling(f"--fail-under {least:g}", suite, is_enough and not fault, _sentences(reason, *notes))


def against_baseline(suite: Suite, shared: Sequence[tuple[Case, Case]], name_of: Callable[[Case], str]) -> Ruling:
    """`shared` pairs the baseline's result with the new one. Each suite is tested alone, at the same level."""
    shared = [(was, now) for was, now in shared if not now.has_no_gold]
    known = [(was, now) for was, now in shared if None not in (was.is_right, now.is_right)]
    broken = [now for was, now in known if was.is_right and not now.is_right]
    fixed = sum(bool(now.is_right and not was.is_right) for was, now in known)
    at_worst = sum(was.is_right is not False and not now.is_right for was, now in shared)
    changes = (
        f"of {counted(len(known), 'shared item')}, {len(broken):,} went from right to wrong and {fixed:,} from wrong "
        f"to right (p = {p_value(mcnemar(fixed, len(broken)))})."
    ).replace("= <", "< ")
    unknown = f"{len(shared) - len(known):,} of {counted(len(shared), 'shared item')} lack a grade in one of the runs"
    passed, notes = False, []
    if fault := _incomplete(suite):
        reason = fault
    elif not known:
        reason = "no item has a grade in both runs, so nothing was compared."
    elif _is_drop(fixed, len(broken)):
        reason = f"accuracy dropped: {changes}"
    elif _is_drop(fixed, at_worst):
        reason = f"{unknown}, enough to hide a drop. Besides those, {changes}"
    else:
        passed, reason = True, f"no significant drop: {changes}"
        notes = [_power(sum(bool(was.is_right) for was, _ in known), fixed, len(broken))]
        notes += [f"{unknown}."] if len(known) < len(shared) else []
    if unshared := len(suite.cases) - suite.count(lambda case: case.has_no_gold) - len(shared):
        notes.append(f"Not in the baseline, and so not compared: {counted(unshared, 'item')}.")
    if any(was.needs_judge for was, _ in shared):
        notes.append("The baseline has replies that its judge did not grade. Make it again with --judge MODEL.")
    notes += [*_ungraded(suite, "as a possible drop"), *_guesses(suite), stored_notice(suite)]
    changed = [*broken, *(now for was, now in shared if was.is_right and now.needs_judge)]
    named = (f"  Right to {'ungraded' if case.needs_judge else 'wrong'}: {name_of(case)}" for case in changed[:_NAMED])
    lines = [_sentences(reason, *notes), *named]
    if len(changed) > _NAMED:
        lines.append(f"  And {len(changed) - _NAMED:,} more, which --junit lists.")
    return Ruling("--baseline", suite, passed, "\n".join(lines), frozenset(case.key for case in broken))


def stored_notice(suite: Suite) -> str:
    """Empty if every reply is new."""
    if suite.asked_nothing:
        return "Nothing was asked: the replies were stored by an earlier command. To ask again, give a new --out."
    if suite.stored:
        return (
            f"{suite.stored:,} of {counted(len(suite.cases), 'item')} were not asked again: their replies were stored "
            "by an earlier command. To ask them all, give a new --out."
        )
    return ""


def _is_drop(fixed: int, broken: int) -> bool:
    return broken > fixed and mcnemar(fixed, broken) < ALPHA


def _power(were_right: int, fixed: int, broken: int) -> str:
    least = next(number for number in count() if _is_drop(0, number))
    if were_right < least:
        return (
            f"There are too few items to see a drop: that takes {least} going from right to wrong, "
            f"and the baseline has {were_right} right. Add items, or use --fail-under."
        )
    return "Too few items changed to tell this drop from chance." if broken > fixed else ""


def _incomplete(suite: Suite) -> str | None:
    total = counted(len(suite.cases), "item")
    if errors := suite.count(lambda case: case.outcome is Outcome.error):
        return f"calls failed for {errors:,} of {total}. The same command retries them."
    if missing := suite.count(lambda case: case.outcome is None):
        return f"the run stopped with {missing:,} of {total} unanswered."
    if all(case.is_right is None for case in suite.cases):
        return "no item was graded."
    return None


def _ungraded(suite: Suite, counts_as: str) -> Iterator[str]:
    if prose := suite.count(lambda case: case.needs_judge):
        yield (
            f"Not graded, and counted {counts_as}: {counted(prose, 'item')} on which the judge gave no verdict. "
            f"{_JUDGE} names another."
        )
    if no_gold := suite.count(lambda case: case.has_no_gold):
        yield f"With no gold answer, and so never right: {counted(no_gold, 'item')}."


def _guesses(suite: Suite) -> Iterator[str]:
    if guesses := suite.count(lambda case: case.is_guess):
        yield (
            f"Graded on a guess at which part of the reply is the answer: {counted(guesses, 'item')}. "
            f"{_JUDGE} has a model read such replies."
        )


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
