"""The recorded thinking, probed by the real watcher as the replay server would answer it."""

import functools
import importlib.util
import math
import os
import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import think2
from benchmarks.regulator.recordings import rows
from think2.evaluation.fitting.thoughts import Thought
from think2.models.base import Delta
from think2.reasoning.watchers.settled import ANSWER_LEAD, SettledWatcher
from think2.reasoning.watchers.stop_rule import PROBE_ONLY, Trial

MODELS = {"Qwen3-8B": "thoughts_qwen3_8b", "R1-Distill-7B": "thoughts_r1_7b"}
PROMPT_TOKENS = 100
_HANG_UP = 3
"""Tokens that the server writes past a break before the client is gone."""


@dataclass(frozen=True, kw_only=True)
class Recorded(Thought):
    tokens: float
    """Generated with no watcher."""
    costs: list[tuple[float, float]]
    """Generated and prompt tokens if it is stopped at each trial, and then if it never is."""
    deer: list[tuple[float, bool, float]]
    """At each of DEER's own trials: its confidence, whether it is right, and the tokens generated if it stops."""
    deer_tokens: float
    answer: str | None


def shared(path):
    return Path(os.environ.get("THINK2_SHARED_DIR", ".")) / path


@functools.cache
def server():
    spec = importlib.util.spec_from_file_location("thought_server", shared("tools/thought_server.py"))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def is_right(answer, gold):
    return bool(answer) and (answer == gold or think2.grade(f"$\\boxed{{{answer}}}$", gold, "math") == "correct")


@functools.cache
def _traces(name):
    questions = [(row["item"], row["gold"]) for row in rows(name) for _ in row["responses"]]
    with tempfile.TemporaryDirectory() as folder:
        traces = server().load(shared(f"recorded/{name}.jsonl.gz"), Path(folder) / "questions.jsonl")
    ends = [
        (think2.grade(trace.reply, gold, "math") == "correct", think2.extract(trace.reply, "math"))
        for trace, (_, gold) in zip(traces, questions, strict=True)
    ]
    return list(zip(questions, traces, ends, strict=True))


def load(name, prompt_price=0.0):
    return [_probed(*question, trace, *end, prompt_price) for question, trace, end in _traces(name)]


def _probed(question, gold, trace, ends_right, answer, prompt_price):
    watcher = SettledWatcher(PROBE_ONLY, prompt_tokens=PROMPT_TOKENS, prompt_price=prompt_price)
    write_up = len(trace.reply) / trace.chars_a_token + 1
    trials, costs, generated, prompts = [], [], 0, PROMPT_TOKENS
    cuts = [round(n * trace.chars_a_token) for n in range(math.ceil(len(trace.thinking) / trace.chars_a_token) + 1)]
    for start, end in pairwise(cuts):
        # The recordings hold trials only at second thoughts, and the server runs ahead of a client between those.
        if (probe := watcher.feed(Delta(trace.thinking[start:end], thinking=True))) and not probe.is_routine:
            char = len(probe.thinking) - len(ANSWER_LEAD)
            reply = [_delta(choice) for choice in server().probe(trace, char, ANSWER_LEAD, probe.max_tokens)]
            trials.append(Trial(**{k: v for k, v in probe.read(reply)[0].items() if k != "settled"}))
            thought = char / trace.chars_a_token
            generated, prompts = generated + len(reply) + 1, prompts + 2 * (PROMPT_TOKENS + thought)
            costs.append((thought + _HANG_UP + generated + write_up, prompts))
    costs.append((trace.tokens + generated, prompts))
    deer, generated = [], 0
    for trial in trace.trials:
        generated += trial["tokens"]
        cost = trial["char"] / trace.chars_a_token + generated + write_up
        confidence = trial["confidence"] if math.isfinite(trial["confidence"]) else 0
        deer.append((confidence, is_right(trial["answer"], gold), cost))
    return Recorded(
        question=question,
        trials=trials,
        right=[is_right(trial.answer, gold) for trial in trials],
        ends_right=ends_right,
        tokens=trace.tokens,
        costs=costs,
        deer=deer,
        deer_tokens=trace.tokens + generated,
        answer=answer,
    )


def _delta(choice):
    return Delta(choice["delta"]["content"], True, [choice["logprobs"]["content"][0]["logprob"]])
