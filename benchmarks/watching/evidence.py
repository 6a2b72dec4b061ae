"""What the probes' history adds to an attempt's length and to a vote, cross-validated by question."""

import math

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.regulator.intervals import auroc, resamples, show, table
from benchmarks.watching.recordings import is_right
from benchmarks.watching.rules import SEEDS, outcome, unprofiled
from think2.reasoning.watchers.stop_rule import stop_signals

_ACCEPTED = (0.7, 0.85)


def _attempt(trace, rule):
    stop = trace.stop(rule)
    trials = trace.trials if stop is None else trace.trials[: stop + 1]
    answer = trace.answer if stop is None else trials[-1].answer
    right, tokens, _ = outcome(trace, rule)
    signals = stop_signals(trials) if trials else {"changes": 0, "support": 0}
    keeps = bool(trials) and answer is not None and is_right(trials[-1].answer, answer)
    history = [stop is not None, signals["changes"], keeps, keeps * signals["support"]]
    history.append(keeps * rule.settled(trials) if trials else 0)
    return {"right": right, "tokens": tokens, "answer": answer, "history": history}


def _same(first, second):
    return None not in (first["answer"], second["answer"]) and is_right(first["answer"], second["answer"])


def _predicted(signals, right):
    questions = np.arange(len(right)) // SEEDS
    model, signals = LogisticRegression(max_iter=1000), np.array(signals, dtype=float)
    return cross_val_predict(model, signals, right, groups=questions, cv=GroupKFold(5), method="predict_proba")[:, 1]


def _vote(first, second, third):
    """Stop when two agree. With three answers, the first stands."""
    if _same(first, second):
        return first["right"], first["tokens"] + second["tokens"]
    return (second if _same(second, third) else first)["right"], sum(a["tokens"] for a in (first, second, third))


def report(recorded):
    rules, ranking, voting = unprofiled(recorded), [], []
    for model, traces in recorded.items():
        attempts = [_attempt(trace, rules[trace.question]) for trace in traces]
        # Each of a question's traces goes first once.
        turns = [[attempts[n - n % SEEDS + (n + k) % SEEDS] for k in range(SEEDS)] for n in range(len(attempts))]
        right, weights = np.array([a["right"] for a in attempts]), resamples(len(attempts) // SEEDS)
        length = [[math.log(a["tokens"]), a["answer"] is None] for a in attempts]
        agreed = [[*own, _same(*turn[:2])] for own, turn in zip(length, turns, strict=True)]
        scores = {}
        for name, known in {"length": length, "length and a second sample": agreed}.items():
            more = [[*own, *a["history"]] for own, a in zip(known, attempts, strict=True)]
            scores[name] = _predicted(known, right), _predicted(more, right)
            without, added = (auroc(weights, s.reshape(-1, SEEDS), right.reshape(-1, SEEDS)) for s in scores[name])
            ranking.append([model, name, f"{without[0]:.3f}", f"{added[0]:.3f}", show(added - without, "+.3f")])

        alone, voted = np.array([[a["right"], a["tokens"]] for a in attempts]), np.array([_vote(*t) for t in turns])
        choices = {"always": alone, "never": voted}
        for share in _ACCEPTED:
            for name, score in zip(("length", "length and history"), scores["length"], strict=True):
                is_accepted = score >= np.quantile(score, 1 - share)
                choices[f"the surest {share:.0%} by {name}"] = np.where(is_accepted[:, None], alone, voted)
        for name, chosen in choices.items():
            accuracy, tokens = chosen.mean(axis=0)
            voting.append([model, name, f"{100 * accuracy:.1f}", f"{tokens / alone[:, 1].mean():.2f}"])
    table("Telling right from wrong, by AUROC", ["Model", "Known", "Without history", "With it", "Gain"], ranking)
    table("A vote of up to three", ["Model", "First answer accepted", "Right, %", "Tokens, in samples"], voting)
