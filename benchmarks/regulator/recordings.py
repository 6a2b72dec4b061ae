"""The recorded samples, as the questions that a calibration would gather."""

import gzip
import json
import os
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from think2.evaluation.fitting import Gathered
from think2.reasoning.policy import Evidence, Rung

TASKS = {"AIME": "aime", "GPQA": "gpqa_diamond", "MATH-500": "math500"}
SAMPLES = 40
LADDER = (Rung(name="sample", model="recorded", prompt="recorded", max_attempts=SAMPLES),)


def rows(name: str) -> Iterator[dict[str, Any]]:
    folder = os.environ.get("THINK2_SHARED_DIR")
    path = Path(folder or ".") / "recorded" / f"{name}.jsonl.gz"
    if not path.is_file():
        raise SystemExit(f"Set THINK2_SHARED_DIR to the folder that holds recorded/{path.name}.")
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def load(task: str) -> dict[str, list[Gathered]]:
    """By model, the questions in one order. Every rule compares the publisher's extracted answers as strings."""
    by_model = defaultdict(list)
    for row in rows(f"samples_{TASKS[task]}_answers"):
        by_model[row["model"]].append(row)
    return {
        model: _questions(found, "choice" if task == "GPQA" else "value") for model, found in sorted(by_model.items())
    }


def _questions(found: list[dict[str, Any]], form: str) -> list[Gathered]:
    # A sample whose length was not recorded is charged the model's median, and gives no evidence by its length.
    median = round(statistics.median(count for row in found for count in row["tokens"] if count))
    questions = []
    for row in sorted(found, key=lambda row: row["item"]):
        answers = [None if answer in (None, "") else str(answer) for answer in row["publisher_answers"]]
        attempts = [
            Evidence(rung="sample", answer=answer, form=form, tokens=count or 0, spent=count or median)
            for answer, count in zip(answers, row["tokens"], strict=True)
        ]
        questions.append(Gathered(row["item"], attempts, [answer == row["gold"] for answer in answers]))
    return questions


def draws(question: Gathered, count: int, seed: int) -> list[Gathered]:
    """Runs of 40 samples: windows, evenly spaced, on one shuffle of all the samples."""
    shuffle = random.Random(f"{seed} {question.id}")
    order = list(range(len(question.attempts)))
    shuffle.shuffle(order)
    found = []
    for draw in range(count):
        start = draw * len(order) // count
        chosen = (order[start:] + order[:start])[:SAMPLES]
        found.append(
            Gathered(question.id, [question.attempts[i] for i in chosen], [question.correct[i] for i in chosen])
        )
    return found


def folds(count: int, parts: int, seed: int) -> list[list[int]]:
    indices = list(range(count))
    random.Random(seed).shuffle(indices)
    return [indices[part::parts] for part in range(parts)]
