"""Fit the rule that stops thinking, on thinking that was probed and left to run to its end."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from think2.evaluation.fitting.gathered import Gathered
from think2.evaluation.fitting.weights import _logistic
from think2.reasoning.policy import Evidence
from think2.reasoning.watchers.stop_rule import BUILTIN_STOP_RULE, StopRule, StopSignal, Trial, stop_signals

SIGNALS: tuple[StopSignal, ...] = get_args(StopSignal)
MAX_LOSS = 0.005
"""The share of answers that stopping may cost, net of those it saves."""

_PULL = 1.0
_THRESHOLDS = (0.97, 0.975, 0.98, 0.985, 0.99, 0.995, 0.999)


@dataclass(frozen=True, kw_only=True)
class Thought:
    """One thinking call."""

    question: str
    trials: Sequence[Trial]
    right: Sequence[bool]
    """Whether each trial's answer is."""
    ends_right: bool
    if_stopped: Sequence[Evidence] = ()
    """The attempt as it would have been, stopped at each trial."""

    def stop(self, rule: StopRule) -> int | None:
        """The trial at which the rule ends the thinking."""
        return next((n for n in range(len(self.trials)) if rule.stops(self.trials[: n + 1])), None)

    def is_right(self, rule: StopRule) -> bool:
        stop = self.stop(rule)
        return self.ends_right if stop is None else self.right[stop]


Thoughts = Mapping[str, Mapping[int, Thought]]
"""By a question's id, and then by the index of its attempt."""


def rule_for(questions: Sequence[Gathered], thoughts: Thoughts) -> StopRule | None:
    """`None` if no thinking at all was probed."""
    own = [thought for question in questions for thought in thoughts.get(question.id, {}).values()]
    return fit_stop_rule(own) if own else BUILTIN_STOP_RULE if any(thoughts.values()) else None


def as_stopped(questions: Sequence[Gathered], thoughts: Thoughts, rule: StopRule | None) -> list[Gathered]:
    """The attempts that a live run would get under this rule. The policy must be fitted and scored on those."""
    stopped = []
    for question in questions:
        attempts, correct = list(question.attempts), list(question.correct)
        for index, thought in thoughts.get(question.id, {}).items():
            if rule and (stop := thought.stop(rule)) is not None:
                attempts[index], correct[index] = thought.if_stopped[stop], thought.right[stop]
        stopped.append(replace(question, attempts=attempts, correct=correct))
    return stopped


def fit_stop_rule(thoughts: Sequence[Thought], prior: StopRule = BUILTIN_STOP_RULE) -> StopRule:
    """The weights leave the prior's as questions add up."""
    # Only thinking that ends right has anything to lose by a stop.
    useful = [thought for thought in thoughts if thought.ends_right]
    repeats = Counter(thought.question for thought in useful)
    signals, labels, shares = [], [], []
    for thought in useful:
        answered = [n for n, trial in enumerate(thought.trials) if trial.answer is not None]
        for n in answered:
            known = stop_signals(thought.trials[: n + 1])
            signals.append([known[name] for name in SIGNALS])
            labels.append(thought.right[n])
            # A question counts once, however often and however long it was thought about.
            shares.append(1 / len(answered) / repeats[thought.question])
    weights = prior.weights
    if signals:
        start = np.array([prior.weights.get(name, 0.0) for name in SIGNALS])
        fitted = _logistic(np.array(signals), np.array(labels, dtype=float), np.array(shares), start, _PULL)
        weights = {name: round(float(weight), 3) for name, weight in zip(SIGNALS, fitted, strict=True)}
    return boldest_rule(weights, thoughts)


def boldest_rule(weights: dict[StopSignal, float], thoughts: Sequence[Thought]) -> StopRule:
    """With the lowest threshold that keeps the accuracy."""
    to_the_end = sum(thought.ends_right for thought in thoughts)
    for threshold in _THRESHOLDS:
        rule = StopRule(weights=weights, threshold=threshold)
        if to_the_end - sum(thought.is_right(rule) for thought in thoughts) <= MAX_LOSS * len(thoughts):
            return rule
    return StopRule(weights=weights, threshold=1)
