"""Fit a profile, and say how it does on questions that it was not fitted on."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from think2.errors import UsageError
from think2.evaluation.fitting import risk
from think2.evaluation.fitting.curve import effort_curve, replay_at
from think2.evaluation.fitting.figures import Figures, figures, scores
from think2.evaluation.fitting.gathered import Gathered, Replayed, replay
from think2.evaluation.fitting.ladder import MIN_CONTRAST, Dropped, fit_policy, has_contrast
from think2.evaluation.fitting.matching import Baseline, least_effort, match_note, why_unmatched
from think2.evaluation.fitting.thoughts import Thoughts, as_stopped, rule_for
from think2.reasoning.policy import HeldOut, Policy, Profile, Rung, parse_effort, question_digest
from think2.reasoning.policy.builtin import WEIGHTS
from think2.reasoning.policy.types import Weights
from think2.reasoning.watchers.stop_rule import StopRule

_FOLDS = 4
_FEW = 100


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    """Its `max_error` is `None`, and it never abstains, if the target could not be certified."""
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]
    figures: Figures | None
    """On questions that were not fitted on; `None` only with `score=False`."""
    missed: str | None = None
    """Why the error target or the match was not shown, and what would mend that. It is also the last of the notes."""
    baseline: Baseline | None = None
    matched: str | None = None
    """How the profile compares with the baseline. It is also the last of the notes."""


def fit_profile(
    questions: Sequence[Gathered],
    ladder: Sequence[Rung],
    *,
    effort: float,
    max_error: float | None = None,
    seed: int = 0,
    conditions: Mapping[str, JsonValue] | None = None,
    score: bool = True,
    prior: Weights = WEIGHTS,
    thoughts: Thoughts | None = None,
    baseline: Baseline | None = None,
    token_prices: Mapping[str, float] | None = None,
) -> Calibration:
    """Fit the votes, the stopping rule and the confidence, and drop the rungs that do not pay at this effort.

    Without `max_error`, the profile is fitted on the questions as a whole and scored by cross-validation. With it,
    the profile is fitted on one part, and the other both tests the threshold and gives the scores.
    `score=False` and `prior` are for callers that hold questions out themselves. The rule that stops thinking is
    fitted on `thoughts`, and held out in the same way. With a `baseline`, the profile gets the least effort that
    matches it.
    """
    effort = parse_effort(effort)
    # Sorted first, so that the order in which the attempts arrived does not matter.
    shuffled = _checked(questions, max_error)
    random.Random(seed).shuffle(shuffled)
    split = len(shuffled) if max_error is None else risk.questions_to_fit(len(shuffled))
    thoughts = thoughts or {}
    stop_rule = rule_for(shuffled[:split], thoughts)
    fitted, tested = (as_stopped(part, thoughts, stop_rule) for part in (shuffled[:split], shuffled[split:]))
    policy, dropped = fit_policy(fitted, ladder, effort, prior, seed)
    notes = _notes(policy, fitted) + ([_stopping_note(shuffled, thoughts, stop_rule)] if stop_rule else [])

    held_out = [(policy, question) for question in tested]
    for fold in range(_FOLDS if score and max_error is None else 0):
        others = [question for index, question in enumerate(shuffled) if index % _FOLDS != fold]
        rule = rule_for(others, thoughts)
        others, held = (as_stopped(part, thoughts, rule) for part in (others, shuffled[fold::_FOLDS]))
        theirs = fit_policy(others, ladder, effort, prior, seed)[0]
        held_out += [(theirs, question) for question in held]
    runs = effort_curve(held_out, effort) if score else replay_at(held_out, [effort])

    missed = matched = None
    if max_error is not None:
        threshold, note = _threshold(policy, fitted, runs[effort], effort, max_error)
        policy = policy.model_copy(update={"abstain_below": threshold})
        notes.append(note)
        missed = note if threshold is None else None
    elif baseline:
        before = [baseline.correct[question.id] for _, question in held_out]
        if (least := least_effort(runs, before)) is None:
            notes.append(missed := why_unmatched(runs, before, baseline.strategy))
        else:
            effort = least

    scored = figures(runs, effort, token_prices or {}) if score else None
    if baseline and scored and not missed:
        notes.append(matched := match_note(scored, effort, baseline))
    profile = Profile(
        policy=policy,
        effort=effort,
        max_error=None if policy.abstain_below is None else max_error,
        stop_rule=stop_rule,
        conditions={name: effort if name == "effort" else value for name, value in (conditions or {}).items()},
        held_out=_summary(scored, runs[effort], policy.abstain_below) if scored else None,
        fitted_on=tuple(sorted(question_digest(question.id) for question in shuffled)),
    )
    return Calibration(profile, tuple(dropped), tuple(notes), scored, missed, baseline, matched)


def _checked(questions: Sequence[Gathered], max_error: float | None) -> list[Gathered]:
    usable = sorted((question for question in questions if question.attempts), key=lambda question: question.id)
    needed = risk.questions_needed(max_error)
    if len(usable) < needed:
        purpose = "Calibration" if max_error is None else f"An error target of {max_error * 100:g}%"
        remedy = "Add questions" if max_error is None else "Add questions, or allow more error"
        raise UsageError(f"{purpose} needs at least {needed} graded questions, and there are {len(usable)}. {remedy}.")
    [(commonest, count)] = Counter(question.id for question in usable).most_common(1)
    if count > 1:
        raise UsageError(f"Question {commonest} appears {count} times, so it cannot be held out. Keep one of each.")
    return usable


def _threshold(
    policy: Policy, fitted: Sequence[Gathered], tested: Sequence[Replayed], effort: float, max_error: float
) -> tuple[float | None, str]:
    known = [replay(policy, question, effort) for question in fitted]
    planned = risk.plan_thresholds(*scores(known), len(tested), max_error)
    confidence, correct = scores(tested)
    threshold = risk.certify(planned, confidence, correct, max_error)
    kept = correct[confidence >= (planned[0] if threshold is None else threshold)]
    counts = f"answered {len(kept)} of the {len(tested)} questions kept for the test and got {sum(kept == 0)} wrong"
    target = f"{max_error * 100:g}%"
    if threshold is None:
        otherwise = "allow more error, raise the effort, or use a stronger model."
        remedy = f"More questions are unlikely to help: {otherwise}"
        if needed := risk.questions_to_certify(*scores([*known, *tested]), len(tested), max_error):
            remedy = (
                f"More questions may not help. If new ones go as these did, about {needed:,} in all are likely to "
                f"certify a threshold, though it may answer few of them. Otherwise {otherwise}"
            )
        return None, (
            f"No threshold could be certified for an error of {target}: the most promising one {counts}. "
            f"This profile therefore never abstains and promises no error rate. {remedy}"
        )
    rule = f"abstains below a confidence of {threshold:.3f}" if threshold >= 5e-4 else "abstains if it has no answer"
    return threshold, (
        f"The profile {rule}. It {counts}, so with 95% confidence "
        f"its error among the similar questions that it answers is at most {target}."
    )


def _notes(policy: Policy, questions: Sequence[Gathered]) -> list[str]:
    notes = []
    if not has_contrast(questions):
        kind = "wrong" if sum(any(question.correct) for question in questions) >= MIN_CONTRAST else "right"
        notes.append(
            f"Fewer than {MIN_CONTRAST} of the questions fitted had a {kind} attempt, so they say little of what tells "
            "right from wrong. The ladder is kept whole, and the rule stays near the built-in one."
        )
    elif len(questions) < _FEW:
        notes.append(f"With only {len(questions)} questions fitted, the rule leans on the built-in one.")
    if not policy.repair:
        notes.append("No repairs were gathered for the faulty attempts, so this profile makes none.")
    bounds = ", ".join(f"{rung.max_attempts} on {rung.name}" for rung in policy.ladder)
    notes.append(f"Whatever the effort, it makes no more independent attempts than were gathered: {bounds}.")
    return notes


def _stopping_note(questions: Sequence[Gathered], thoughts: Thoughts, rule: StopRule) -> str:
    probed = [thought for question in questions for thought in thoughts.get(question.id, {}).values()]
    stopped = sum(thought.stop(rule) is not None for thought in probed)
    right, ends_right = sum(t.is_right(rule) for t in probed), sum(t.ends_right for t in probed)
    return (
        f"Of the {len(probed)} thinking calls that were probed, this profile would stop {stopped} early. "
        f"Then {right} are right, against {ends_right} when all think to the end."
    )


def _summary(scored: Figures, runs: Sequence[Replayed], threshold: float | None) -> HeldOut:
    confidence, correct = scores(runs)
    kept = correct[confidence >= (threshold or 0)]
    return HeldOut(
        questions=len(runs),
        accuracy=float(correct.mean()),
        tokens=sum(run.tokens for run in runs) / len(runs),
        ece=scored.ece,
        auroc=scored.auroc,
        coverage=len(kept) / len(runs),
        error=float(1 - kept.mean()) if len(kept) else None,
    )
