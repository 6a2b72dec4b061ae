"""Fit the confidence to a labelled log or a recording's feedback: a logistic model of the evidence in its run."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from think2.errors import RunError, UsageError
from think2.evaluation.fitting.figures import ReliabilityBin, auroc, calibration_error, reliability
from think2.evaluation.fitting.walks import Array
from think2.evaluation.fitting.weights import CONFIDENCE_PULL, minimize, sigmoid
from think2.evaluation.runs.intake import stable_number
from think2.evaluation.runs.records import Stored
from think2.evaluation.runs.store import reading
from think2.evaluation.runs.worker import question_id
from think2.reasoning.planning import traits
from think2.reasoning.policy import EFFORTS, HeldOut, Policy, Profile, Rung, builtin_policy, question_digest
from think2.reasoning.policy.tally import Tally, scores
from think2.reasoning.policy.types import MONITOR, PROGRAM, REPLY, USUAL_WEIGHTS
from think2.reasoning.policy.verdict import FAULTY_CEILING, evidence_kind
from think2.reasoning.records.steps import JUDGING
from think2.reasoning.records.trace import Answer
from think2.reasoning.solvers.ladder import DRAFT
from think2.reasoning.watchers.stop_rule import BUILTIN_STOP_RULE

MIN_OF_EACH_LABEL = 10
MIN_WRONG_OF_A_KIND = 3
_USES_OF_A_FIXED_PROMPT = 5
_FOLDS = 5


@dataclass(frozen=True)
class LabelFit:
    profile: Profile
    reliability: tuple[ReliabilityBin, ...]
    ece_before: float
    auroc_before: float | None
    notes: tuple[str, ...] = ()


class _Row(NamedTuple):
    signals: dict[str, float]
    ceiling: float
    label: bool
    group: int
    """Answers that share their sources, or else their question, share a fold."""
    confidence: float
    """As it was given."""
    digest: str
    tokens: int
    model: str
    was_doubted: bool
    was_sampled: bool
    evidence: str
    system_prompt: str
    judge: str | None


def fit_labels(folder: Path) -> LabelFit:
    """The figures are cross-validated."""
    with reading(folder) as store:
        used = None if store.is_recording else Profile.model_validate(store.get("check_profile"))
        labelled = (stored for stored in store.results(with_feedback=used is None) if stored.item.label is not None)
        marked = [_row(stored, used.policy if used else None) for stored in labelled]
        is_all_marked = sum(store.item_counts().values()) == len(marked)
    rows = [row for row in marked if row]
    if used is None:
        model = Counter(row.model for row in rows).most_common(1)[0][0] if rows else ""
        rows = [row for row in rows if row.model == model]
        used = _starting_profile(model, rows)
    is_feedback = used.policy.from_feedback
    _require_enough(rows, folder, is_feedback=is_feedback)

    known = used.policy.weights.confidence
    monitors = (name for row in rows for name in row.signals if name.startswith(MONITOR))
    names = list(dict.fromkeys([*known, "supported", *monitors]))
    prior = np.array([known.get(name, USUAL_WEIGHTS["confidence"] * name.startswith(MONITOR)) for name in names])
    features = np.array([[row.signals.get(name, 0) for name in names] for row in rows], float)
    ceiling, correct, old = np.array([(row.ceiling, row.label, row.confidence) for row in rows], float).T
    groups = [row.group for row in rows]
    folds = np.unique(groups if len(set(groups)) >= _FOLDS else range(len(groups)), return_inverse=True)[1] % _FOLDS
    confidence = np.empty(len(correct))
    for held in (folds == fold for fold in range(_FOLDS)):
        weights = _fit(features[~held], ceiling[~held], correct[~held], prior)
        confidence[held] = ceiling[held] * sigmoid(features[held] @ weights)
    if is_feedback:
        confidence = np.where([row.evidence in used.policy.fitted_evidence for row in rows], confidence, old)
    _require_gain((old - correct) ** 2, (confidence - correct) ** 2)

    fitted = dict(zip(names, _fit(features, ceiling, correct, prior).round(3).tolist(), strict=True))
    changes = {"weights": used.policy.weights.model_copy(update={"confidence": fitted}), "fitted": not is_feedback}
    bins, accuracy = reliability(confidence, correct), float(correct.mean())
    profile = Profile(
        policy=used.policy.model_copy(update=changes | {"abstain_below": None}),
        effort=used.effort,
        conditions=used.conditions,
        stop_rule=used.stop_rule if is_feedback else None,
        fitted_on=tuple(row.digest for row in rows),
        held_out=HeldOut(
            questions=len(rows),
            accuracy=accuracy,
            tokens=sum(row.tokens for row in rows) / len(rows),
            ece=calibration_error(bins),
            auroc=auroc(confidence, correct),
            coverage=1,
            error=1 - accuracy,
        ),
    )
    is_chosen = is_feedback and not is_all_marked and 2 * sum(row.was_sampled for row in rows) < len(rows)
    note = "Most marks are not from review's random sample. If they favour wrong answers, the confidence is too low."
    before = calibration_error(reliability(old, correct)), auroc(old, correct)
    return LabelFit(profile, bins, *before, notes=(note,) if is_chosen else ())


def _starting_profile(model: str, rows: list[_Row]) -> Profile:
    """The built-in policy, with the conditions under which a fit to this feedback will hold."""
    wrong = Counter(row.evidence for row in rows if not row.label)
    covered = tuple(sorted(kind for kind, count in wrong.items() if count >= MIN_WRONG_OF_A_KIND))
    policy = builtin_policy([Rung(name=DRAFT, model=model, prompt=REPLY)])
    policy = policy.model_copy(update={"from_feedback": True, "fitted_evidence": covered})
    conditions: dict[str, JsonValue] = {"command": "serve", "models": [model]}
    if judges := {row.judge for row in rows if row.judge}:
        conditions["judge"] = [*sorted(judges)]
    # A system prompt that holds each request's documents is new every time, and says nothing of a change.
    if len(prompts := {row.system_prompt for row in rows}) * _USES_OF_A_FIXED_PROMPT <= len(rows):
        conditions["system_prompts"] = [*sorted(prompts)]
    return Profile(policy=policy, effort=EFFORTS["medium"], conditions=conditions, stop_rule=BUILTIN_STOP_RULE)


def _row(stored: Stored, policy: Policy | None) -> _Row | None:
    """`policy` is `None` for a recording. Its answers count if they were checked and then delivered."""
    item, answer = stored.item, stored.answer
    evidence = [attempt.evidence for attempt in answer.trace.attempts if attempt.evidence] if answer else []
    if answer is None or not evidence:
        return None
    tally = Tally(policy or _policy_of(answer), evidence, "draft" if policy else "reply")
    group, rival = tally.delivered()
    if group is None or not (policy or (evidence_kind(tally, group) and answer.trace.reply_call is not None)):
        return None
    return _Row(
        tally.signals(group, rival) | scores(group.best.results),
        FAULTY_CEILING if group.best.faulty else 1,
        bool(item.label),
        stable_number(item.query.source_texts or item.query.messages),
        0.5 if answer.confidence is None else answer.confidence,
        question_digest(question_id(item)),
        answer.usage.total_tokens,
        answer.trace.calls[0].model if answer.trace.calls else answer.model,
        answer.status == "doubtful",
        bool(stored.feedback and stored.feedback.sampled),
        evidence_kind(tally, group),
        traits(item.query)["system_prompts"],
        next((call.model for call in answer.trace.calls if call.purpose == JUDGING), None),
    )


def _policy_of(answer: Answer) -> Policy:
    """The built-in policy for the attempts that were made."""
    calls = {call.index: call for call in answer.trace.calls}
    made = {each.evidence.rung: calls.get(each.call) for each in answer.trace.attempts if each.evidence}
    return builtin_policy(
        [
            Rung(
                name=name,
                model=call.model if call else answer.model,
                prompt=PROGRAM if name == PROGRAM else REPLY,
                thinking=call.settings.get("thinking") if call else None,
            )
            for name, call in made.items()
        ]
    )


def _require_enough(rows: list[_Row], folder: Path, *, is_feedback: bool) -> None:
    right = sum(row.label for row in rows)
    if min(right, len(rows) - right) < MIN_OF_EACH_LABEL:
        log = "Give rows of the log a `label` of true or false, and run `think2 check` again."
        marks = f"Only replies of one model that had something to check count. Mark more with: think2 review {folder}"
        raise UsageError(
            f"A fit needs {MIN_OF_EACH_LABEL} answers labelled right and as many labelled wrong. The run {folder} has "
            f"{right} and {len(rows) - right}. {marks if is_feedback else log}"
        )
    if is_feedback and sum(not row.was_doubted for row in rows) < MIN_OF_EACH_LABEL:
        raise UsageError(
            "Nearly all the marks are on doubted answers, so a fit would doubt the others too. "
            f"Mark {MIN_OF_EACH_LABEL} or more of the others, from the random sample of: think2 review {folder}"
        )


def _require_gain(before: Array, after: Array) -> None:
    """These are each answer's squared error. The mean gain must exceed its own standard error."""
    gains = before - after
    if gains.mean() <= gains.std(ddof=1) / np.sqrt(len(gains)):
        raise RunError(
            f"The fit is no better than the confidence that these {len(gains):,} answers already have (Brier score "
            f"{after.mean():.3f} against {before.mean():.3f}), so no profile was written. "
            "Label more answers, or go on with none."
        )


def _fit(features: Array, ceiling: Array, correct: Array, prior: Array) -> Array:
    """Logistic regression under the ceiling that the policy puts on the confidence in a faulty answer."""

    def loss(weights: Array) -> tuple[float, Array]:
        share = sigmoid(features @ weights)
        chance = ceiling * share
        value = -(correct @ np.log(chance) + (1 - correct) @ np.log1p(-chance))
        return float(value), ((chance - correct) * (1 - share) / (1 - chance)) @ features

    return minimize(loss, 1, prior, CONFIDENCE_PULL, [prior])
