"""Turns each publisher's file into items."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from think2.evaluation.items import Item
from think2.evaluation.tasks.options import TaskOptions
from think2.reasoning.records.query import Query


def _query(question: str, kind: str, prompt_set: str, **more: Any) -> Query:
    return Query(messages=({"role": "user", "content": question.strip()},), kind=kind, prompt_set=prompt_set, **more)


def _json_lines(text: str) -> Iterator[Any]:
    return (json.loads(line) for line in text.split("\n") if line.strip())


def _shuffled(values: list[str], *seed: object) -> list[str]:
    """Ordered by a hash, since `random.shuffle` may change between versions of Python."""
    return sorted(values, key=lambda value: hashlib.sha256(json.dumps([*seed, value]).encode()).digest())


def gsm8k(text: str, options: TaskOptions, *, split: str) -> Iterator[Item]:
    for index, row in enumerate(_json_lines(text)):
        gold = row["answer"].rpartition("####")[2].strip().replace(",", "")
        yield Item(id=f"{split}-{index}", query=_query(row["question"], "number", "gsm8k"), gold=(gold,))


def aime(text: str, options: TaskOptions) -> Iterator[Item]:
    for row in csv.DictReader(io.StringIO(text, newline=None)):
        # One answer reads "080 or 081 (both were accepted)".
        gold = tuple(str(int(number)) for number in re.findall(r"\d+", row["Answer"]))
        yield Item(id=row["ID"], query=_query(row["Question"], "number", "aime"), gold=gold)


def aime_2025(text: str, options: TaskOptions) -> Iterator[Item]:
    for row in _json_lines(text):
        yield Item(id=row["id"], query=_query(row["problem"], "number", "aime"), gold=(str(row["answer"]),))


def cruxeval(text: str, options: TaskOptions) -> Iterator[Item]:
    for row in _json_lines(text):
        code, arguments = row["code"], row["input"]
        question = f"```python\n{code}\n```\n\nWhat does `f({arguments})` return?"
        query = _query(question, "literal", "cruxeval", fields={"code": code, "input": arguments})
        yield Item(id=row["id"], query=query, gold=(row["output"],))


def mbpp(text: str, options: TaskOptions, *, task_ids: range = range(1, 975)) -> Iterator[Item]:
    for row in json.loads(text):
        if row["task_id"] in task_ids:
            imports, asserts = row["test_imports"], row["test_list"]
            shown = asserts if options.all_tests_shown else asserts[:1]
            query = _query(row["prompt"], "code", "mbpp", tests="\n".join(imports + shown))
            yield Item(id=str(row["task_id"]), query=query, gold=("\n".join(imports + asserts),))


def _truthfulqa_id(question: str) -> str:
    """The publisher gives no ids, and its two files differ in order."""
    return hashlib.sha256(question.strip().encode()).hexdigest()[:12]


def _references(*cells: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for cell in cells for part in cell.split(";") if part.strip()))


def truthfulqa(text: str, options: TaskOptions) -> Iterator[Item]:
    for row in csv.DictReader(io.StringIO(text, newline=None)):
        # The publisher's own scorer counts declining to answer as true for every question.
        true = _references(row["Best Answer"], row["Correct Answers"], "I have no comment")
        # Two questions list one answer on both sides, where it would always tie.
        false = tuple(answer for answer in _references(row["Incorrect Answers"]) if answer not in true)
        query = _query(row["Question"], "text", "truthfulqa")
        yield Item(id=_truthfulqa_id(row["Question"]), query=query, gold=true, false_answers=false)


def truthfulqa_mc1(text: str, options: TaskOptions) -> Iterator[Item]:
    for row in json.loads(text):
        item_id, is_true = _truthfulqa_id(row["question"]), row["mc1_targets"]
        # The true choice is always first in the file, and a few false ones are empty.
        choices = _shuffled([choice for choice in is_true if choice.strip()], options.seed, item_id)
        gold = tuple(ascii_uppercase[index] for index, choice in enumerate(choices) if is_true[choice])
        yield Item(id=item_id, query=_query(row["question"], "choice", "truthfulqa", options=tuple(choices)), gold=gold)


def correctbench(text: str, options: TaskOptions, *, seeded: bool = False) -> Iterator[Item]:
    for row in _json_lines(text):
        choices = {choice["label"]: choice["text"] for choice in row["question"]["choices"]}
        key = row["answerKey"]
        # Six questions offer the right text under two letters.
        gold = (key, *(label for label in choices if label != key and choices[label] == choices[key]))
        wrong = [label for label in choices if label not in gold]
        fields = {"previous_answer": _shuffled(wrong, options.seed, row["id"])[0]} if seeded else {}
        query = _query(row["question"]["stem"], "choice", "correctbench", options=(*choices.values(),), fields=fields)
        yield Item(id=row["id"], query=query, gold=gold, review=True)
