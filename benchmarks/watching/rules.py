"""Stop rules on every trace, each question scored by weights that were fitted without it."""

import numpy as np

from benchmarks.regulator.intervals import resamples, show, table
from benchmarks.regulator.recordings import folds
from benchmarks.watching.recordings import PROMPT_TOKENS
from think2.evaluation.fitting.thoughts import boldest_rule, fit_stop_rule
from think2.reasoning.watchers.stop_rule import StopRule

PROMPT_PRICES = (0.025, 0.25)
"""Relative to a generated token: about what hosts charge for a cached prompt token, and for a fresh one."""
SEEDS = 3
_FOLDS = 5
_BLANK = StopRule(weights={}, threshold=1)
_DEER_THRESHOLDS = 1 - np.geomspace(0.3, 1e-6, 60)


def derive(recorded):
    """The built-in rule, as these models' traces would give it. Its threshold keeps the accuracy of each."""
    pooled = [trace for traces in recorded.values() for trace in traces]
    # A fit is pulled towards its prior. A second fit undoes most of the blank rule's pull.
    weights = fit_stop_rule(pooled, fit_stop_rule(pooled, _BLANK)).weights
    return max((boldest_rule(weights, traces) for traces in recorded.values()), key=lambda rule: rule.threshold)


def held_out(recorded, fit):
    """By question, the rule that `fit` makes of each model's traces on the questions of the other folds."""
    questions = sorted({trace.question for traces in recorded.values() for trace in traces})
    rules = {}
    for fold in folds(len(questions), _FOLDS, seed=0):
        held = {questions[index] for index in fold}
        rule = fit({model: [t for t in traces if t.question not in held] for model, traces in recorded.items()})
        rules |= dict.fromkeys(held, rule)
    return rules


def unprofiled(recorded):
    return held_out(recorded, derive)


def outcome(trace, rule):
    """Whether it is right, and its generated and prompt tokens."""
    stop = trace.stop(rule)
    return (trace.ends_right, *trace.costs[-1]) if stop is None else (trace.right[stop], *trace.costs[stop])


def means(values):
    """Over the questions, and then over each resample of them. A question's traces stand side by side."""
    by_question = np.array(values, dtype=float).reshape(-1, SEEDS).mean(axis=1)
    return resamples(len(by_question)) @ by_question


def deer_at(traces, tokens):
    """DEER's accuracy at this many generated tokens, between the two nearest of its thresholds."""
    curve = []
    for threshold in _DEER_THRESHOLDS:
        stops = (next((t[1:] for t in each.deer if t[0] > threshold), None) for each in traces)
        ends = [stop or (each.ends_right, each.deer_tokens) for stop, each in zip(stops, traces, strict=True)]
        curve.append([means(column) for column in zip(*ends, strict=True)])
    right, spent = np.array(curve).transpose(1, 2, 0)
    return np.array([np.interp(*each) for each in zip(tokens, spent, right, strict=True)])


def report(recorded, priced):
    built_in, body, bills = unprofiled(recorded), [], []
    for model, traces in recorded.items():
        [other] = recorded.keys() - {model}

        def fitted(known, model=model):
            return fit_stop_rule(known[model], derive(known))

        whole, length = means([t.ends_right for t in traces]), means([t.tokens for t in traces])
        body.append([model, "to the end", f"{100 * whole[0]:.1f}", "", "100", ""])
        for name, rules in {
            "no profile": built_in,
            f"rule from {other} alone": held_out(recorded, lambda known, other=other: derive({other: known[other]})),
            "fitted": held_out(recorded, fitted),
        }.items():
            right, tokens, _ = map(means, zip(*(outcome(t, rules[t.question]) for t in traces), strict=True))
            change, lead = (show(100 * (right - each), "+.1f") for each in (whole, deer_at(traces, tokens)))
            body.append([model, name, f"{100 * right[0]:.1f}", change, show(100 * tokens / length, ".0f"), lead])
        for price, each in {0: traces, **priced[model]}.items():
            right, tokens, prompts = map(means, zip(*(outcome(t, built_in[t.question]) for t in each), strict=True))
            bill = (tokens + price * prompts) / (length + price * PROMPT_TOKENS)
            counts = [f"{100 * (tokens / length)[0]:.0f}", f"{prompts[0]:,.0f}", show(100 * bill, ".0f")]
            bills.append([model, str(price), show(100 * (right - whole), "+.1f"), *counts])
    header = ["Model", "Rule", "Right, %", "Change", "Generated tokens, %", "Lead over DEER at equal tokens"]
    table("Cross-validated by question", header, body)
    header = ["Model", "Prompt price", "Change in accuracy", "Generated tokens, %", "Prompt tokens", "Bill, %"]
    table("By the price of a prompt token, relative to a generated one", header, bills)
