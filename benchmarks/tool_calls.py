"""How many wrong tool calls `think2.check` finds with no model call, on recorded calls.

    python -m benchmarks.tool_calls [--limit N]

The weights are refitted for each fold of BFCL's items, and the fold is then judged through `check`.
The airline runs are judged with the shipped weights, which were not fitted on them.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import numpy as np
from jsonschema import Draft202012Validator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import think2
from benchmarks.tool_calls_data import FOLDS, bfcl, tau
from think2.answers.structured import ToolCall, Tools
from think2.checks import call_score
from think2.client.questions import make_query
from think2.reasoning.monitors import tool_calls

FALSE_ALARMS = 0.05
NAMES = list(call_score.SIGNALS)


def measured(case):
    """The signals of calls that fit their tools, or `None`."""
    calls, tools = [*map(ToolCall.read, case.calls)], Tools(case.tools)
    if any(tools.fit(call).faults for call in calls):
        return None
    signals = tool_calls.measure(make_query(case.messages, tools=case.tools), calls).signals
    return [float(signals[name]) for name in NAMES]


def fit(cases, signals):
    """The weights and the intercept."""
    sound = [case for case in cases if signals[case.id]]
    x, right = np.array([signals[case.id] for case in sound]), np.array([case.right for case in sound])
    model = LogisticRegression(C=1.0).fit(x, right)
    return dict(zip(NAMES, model.coef_[0], strict=True)), model.intercept_[0]


@contextmanager
def fitted(weights, intercept):
    signals = {name: call_score.SIGNALS[name]._replace(weight=weight) for name, weight in weights.items()}
    with mock.patch.multiple(call_score, SIGNALS=signals, INTERCEPT=intercept):
        yield


async def judge(client, cases):
    replies = [{"role": "assistant", "tool_calls": case.calls} for case in cases]
    return {
        case.id: await client.check(case.messages, reply, tools=case.tools, max_calls=0)
        for case, reply in zip(cases, replies, strict=True)
    }


def breaks_schema(case):
    """By jsonschema itself, apart from the code under test."""
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in case.tools}
    for call in (call["function"] for call in case.calls):
        try:
            if not Draft202012Validator(tools[call["name"]]).is_valid(json.loads(call["arguments"])):
                return True
        except (KeyError, ValueError):
            return True
    return False


def withheld(cases, verdicts):
    faults = [[f for f in verdicts[case.id].findings if f.is_fault] for case in cases]
    by_proof = sum(any(f.strength == "proof" for f in each) for each in faults)
    by_value = sum(any(f.withholds for f in each) for each in faults)
    return f"{by_proof} of {len(cases)} for their declaration, {by_value} for a lacking id or amount"


def report_bfcl(replies, verdicts):
    cases = [case for case in replies if case.calls]
    right = np.array([case.right for case in cases])
    confidence = np.array([verdicts[case.id].confidence for case in cases])
    doubted = np.array([verdicts[case.id].status == "doubtful" for case in cases])
    print(
        f"BFCL: {len(cases)} replies with calls, {(~right).sum()} wrong. AUROC {roc_auc_score(right, confidence):.3f}"
    )
    print(f"  doubtful: {doubted[~right].mean():.1%} of wrong calls, {doubted[right].mean():.1%} of right ones")
    for name, label in (("right", True), ("wrong", False)):
        print(f"  {name} calls withheld: {withheld([case for case in cases if case.right == label], verdicts)}")
    found = confidence[~right] < np.sort(confidence[right])[int(FALSE_ALARMS * right.sum())]
    print(f"  by confidence, at {FALSE_ALARMS:.0%} false alarms: {found.mean():.1%} of wrong calls")
    wrong = sum(not case.right for case in replies)
    print(f"  of all {wrong} wrong replies, those that call nothing included: {found.sum() / wrong:.1%}")
    broken = np.array([breaks_schema(case) for case in cases])
    print(f"  break their schema: {broken.sum()}, of which {doubted[broken].sum()} are doubtful")
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 0.9), (0.9, 1.01)):
        if (inside := (low <= confidence) & (confidence < high)).any():
            print(f"  confidence {confidence[inside].mean():.2f}: {right[inside].mean():.0%} of {inside.sum()} right")


def report_tau(cases, verdicts):
    groups = {
        "passing runs": [case for case in cases if case.right],
        "failing runs": [case for case in cases if not case.right],
        "calls that returned an error": [case for case in cases if case.error],
    }
    for name, group in groups.items():
        doubted = sum(verdicts[case.id].status == "doubtful" for case in group)
        print(f"Airline, {name}: {doubted} of {len(group)} calls doubted ({doubted / max(len(group), 1):.1%})")
        print(f"  withheld: {withheld(group, verdicts)}")
    faults = (f for case in groups["passing runs"] for f in verdicts[case.id].findings if f.is_fault)
    print("  in passing runs:", dict(Counter(fault.path or fault.message for fault in faults)))


async def main(limit):
    replies, runs = bfcl()[:limit], tau()[:limit]
    cases = [case for case in replies if case.calls]
    signals, verdicts = {case.id: measured(case) for case in cases}, {}
    async with think2.AsyncClient() as client:
        for fold in range(FOLDS):
            with fitted(*fit([case for case in cases if case.fold != fold], signals)):
                verdicts |= await judge(client, [case for case in cases if case.fold == fold])
        report_bfcl(replies, verdicts)
        started = time.process_time()
        report_tau(runs, await judge(client, runs))
        print(f"  {1000 * (time.process_time() - started) / len(runs):.0f} ms of CPU a call")
    weights, intercept = fit(cases, signals)
    print(f"Fitted on all: intercept {intercept:.2f}")
    print({name: round(float(weight), 2) for name, weight in weights.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int)
    asyncio.run(main(parser.parse_args().limit))
