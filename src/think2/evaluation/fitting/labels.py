"""Fit the confidence of `check` to a labelled log: a logistic model of the evidence that its run holds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from think2.errors import UsageError
from think2.evaluation.fitting.figures import ReliabilityBin, auroc, calibration_error, reliability
from think2.evaluation.fitting.walks import Array
from think2.evaluation.fitting.weights import CONFIDENCE_PULL, minimize, sigmoid
from think2.evaluation.runs.intake import stable_number
from think2.evaluation.runs.store import reading
from think2.evaluation.runs.worker import question_id
from think2.reasoning.policy import HeldOut, Profile, question_digest
from think2.reasoning.policy.tally import Tally, scores
from think2.reasoning.policy.types import MONITOR, USUAL_WEIGHTS
from think2.reasoning.policy.verdict import FAULTY_CEILING

MIN_OF_EACH_LABEL = 10
_FOLDS = 5


@dataclass(frozen=True)
class LabelFit:
    profile: Profile
    reliability: tuple[ReliabilityBin, ...]
    ece_before: float
    auroc_before: float | None


def fit_labels(folder: Path) -> LabelFit:
    """The figures are cross-validated. Answers that share their sources, or else their question, share a fold."""
    signals, ceilings, labels, groups, before, digests, tokens = [], [], [], [], [], [], 0
    with reading(folder) as store:
        used = Profile.model_validate(store.get("check_profile"))
        for stored in store.results():
            item, answer = stored.item, stored.answer
            if item.label is None or answer is None:
                continue
            tally = Tally(
                used.policy, [attempt.evidence for attempt in answer.trace.attempts if attempt.evidence], "draft"
            )
            group, rival = tally.delivered()
            if group is None:
                continue
            signals.append(tally.signals(group, rival) | scores(group.best.results))
            ceilings.append(FAULTY_CEILING if group.best.faulty else 1)
            labels.append(item.label)
            groups.append(stable_number(item.query.source_texts or item.query.messages))
            before.append(0.5 if answer.confidence is None else answer.confidence)
            digests.append(question_digest(question_id(item)))
            tokens += answer.usage.total_tokens
    right, wrong = sum(labels), len(labels) - sum(labels)
    if min(right, wrong) < MIN_OF_EACH_LABEL:
        raise UsageError(
            f"A fit needs {MIN_OF_EACH_LABEL} answers labelled right and as many labelled wrong. The run {folder} has "
            f"{right} and {wrong}. Give rows of the log a `label` of true or false, and run `think2 check` again."
        )

    known = used.policy.weights.confidence
    monitors = (name for row in signals for name in row if name.startswith(MONITOR))
    names = list(dict.fromkeys([*known, "supported", *monitors]))
    prior = np.array([known.get(name, USUAL_WEIGHTS["confidence"] * name.startswith(MONITOR)) for name in names])
    features = np.array([[row.get(name, 0) for name in names] for row in signals], float)
    ceiling, correct, old = np.array(ceilings, float), np.array(labels, float), np.array(before)
    folds = np.unique(groups if len(set(groups)) >= _FOLDS else range(len(groups)), return_inverse=True)[1] % _FOLDS
    confidence = np.empty(len(correct))
    for held in (folds == fold for fold in range(_FOLDS)):
        weights = _fit(features[~held], ceiling[~held], correct[~held], prior)
        confidence[held] = ceiling[held] * sigmoid(features[held] @ weights)

    fitted = dict(zip(names, _fit(features, ceiling, correct, prior).round(3).tolist(), strict=True))
    changes = {"weights": used.policy.weights.model_copy(update={"confidence": fitted}), "fitted": True}
    bins, accuracy = reliability(confidence, correct), right / len(labels)
    profile = Profile(
        policy=used.policy.model_copy(update=changes | {"abstain_below": None}),
        effort=used.effort,
        conditions=used.conditions,
        fitted_on=tuple(digests),
        held_out=HeldOut(
            questions=len(labels),
            accuracy=accuracy,
            tokens=tokens / len(labels),
            ece=calibration_error(bins),
            auroc=auroc(confidence, correct),
            coverage=1,
            error=1 - accuracy,
        ),
    )
    return LabelFit(profile, bins, calibration_error(reliability(old, correct)), auroc(old, correct))


def _fit(features: Array, ceiling: Array, correct: Array, prior: Array) -> Array:
    """Logistic regression under the ceiling that the policy puts on the confidence in a faulty answer."""

    def loss(weights: Array) -> tuple[float, Array]:
        share = sigmoid(features @ weights)
        chance = ceiling * share
        value = -(correct @ np.log(chance) + (1 - correct) @ np.log1p(-chance))
        return float(value), ((chance - correct) * (1 - share) / (1 - chance)) @ features

    return minimize(loss, 1, prior, CONFIDENCE_PULL, [prior])
