"""How a file will be graded, and what about it may surprise its owner."""

import logging
import re
from collections import Counter

from think2.answers import same_answer
from think2.evaluation.files.columns import ROLES, Layout, fold
from think2.evaluation.files.questions.answers import AnswerColumn
from think2.evaluation.files.records import show, show_all

log = logging.getLogger("think2")

RULES = {
    "number": "final number equal to the gold",
    "math": "final expression mathematically equal to the gold",
    "choice": "chosen option equal to the gold",
    "literal": "final Python value equal to the gold",
    "json": "JSON equal to the gold by value, in every field",
    "code": "code passes every test",
    "text": "final answer matches the gold text once normalised",
}
_LONG_ANSWER_CHARS = 80
# How promptfoo writes its expectations.
_ASSERTION = re.compile(
    r"(not-)?(i?equals|i?contains[\w-]*|starts-with|regex|llm-rubric|similar[\d(.)]*|javascript|python|fn|grade):"
)
_OTHER_ANSWERS = set(ROLES["answer"]) - {"solution", "label", "answerindex", "answeridx", "a"}
_GOLD_LIKE = re.compile(r"gold|groundtruth|(?:gt|truth)$|(?:gt|true|right|ideal|ref|target|desired)(?:answer|output)")


class Summary:
    def __init__(self, label: str) -> None:
        self.rows = 0
        self._label = label
        self._graded: Counter[str] = Counter()
        self._long_answers = 0
        self._first_ungraded = self._assertion = self._first_numbers = ""

    def add(self, place: str, kind: str | None, gold: tuple[str, ...]) -> None:
        self.rows += 1
        if kind and gold:
            self._graded[kind] += 1
            self._long_answers += kind == "text" and min(map(len, gold)) > _LONG_ANSWER_CHARS
            self._assertion = self._assertion or (gold[0] if kind == "text" and _ASSERTION.match(gold[0]) else "")
            if kind == "number" and not all(same_answer(gold[0], other, kind) for other in gold[1:]):
                self._first_numbers = self._first_numbers or place
        else:
            self._first_ungraded = self._first_ungraded or place

    @property
    def rule(self) -> str:
        if not self._graded:
            return "not graded: no gold answers"
        if len(self._graded) == 1:
            return RULES[next(iter(self._graded))]
        return f"each answer compared with the gold by its own kind ({', '.join(sorted(self._graded))})"

    def warn(self, layout: Layout, answers: AnswerColumn) -> None:
        graded, warnings = self._graded, []
        if not graded and "answer" not in layout.headers:
            unused = f" Its unused columns are {show_all(layout.unused)}." if layout.unused else ""
            warnings.append(f"no answer column, so nothing is graded.{unused} Name one with --column answer=HEADER.")
        elif ungraded := self.rows - graded.total():
            warnings.append(
                f"no answer in {ungraded:,} of {self.rows:,} rows (first: {self._first_ungraded}), left ungraded."
            )
        if "kind" not in layout.headers and 0 < graded["text"] < graded["number"]:
            warnings.append(
                f"{graded['number']:,} answers are read as numbers and {graded['text']:,} as text. "
                "To settle it, pass --kind or add a 'kind' column."
            )
        if self._long_answers > graded.total() / 2:
            warnings.append("most answers are long texts, which replies seldom match. --judge MODEL grades by meaning.")
        if (used := layout.headers.get("answer")) and (
            others := [h for h in layout.unused if fold(h) in _OTHER_ANSWERS or _GOLD_LIKE.match(fold(h))]
        ):
            warnings.append(
                f"the gold is {show(used)}, not {show_all(others)}. To choose, pass --column answer=HEADER."
            )
        if self._assertion:
            warnings.append(
                f"answers such as {show(self._assertion)} are another tool's assertions, but are compared as text. "
                "Add a column of bare answers, and name it with --column answer=HEADER."
            )
        if answers.choices.select_all and answers.choices.has_single_answers:
            warnings.append("some rows have several right options, so every reply must give all of them.")
        elif answers.choices.has_lists and not answers.choices.select_all:
            warnings.append('some rows list several options, and any one counts. To require all, write them as "B, C".')
        if self._first_numbers:
            warnings.append(
                f"some rows list different numbers (first: {self._first_numbers}), and any one counts. "
                "To require the whole list, pass --kind literal."
            )
        if guessed_comma := answers.numbers.guessed_comma:
            warnings.append(f"{show(guessed_comma)} is read with a decimal comma. For a list, pass --kind math.")
        for warning in warnings:
            log.warning("%s: %s", self._label, warning)
