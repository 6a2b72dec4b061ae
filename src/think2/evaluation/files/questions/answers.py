"""The answer column as a whole: its kind, and each row's gold."""

import re
from collections import Counter

from think2.evaluation.files.asserts import check_runs, has_asserts, hidden_tests
from think2.evaluation.files.chat import with_text
from think2.evaluation.files.numbers import NumberColumn, parse_number
from think2.evaluation.files.questions.choices import ChoiceColumn
from think2.evaluation.files.questions.rows import Row
from think2.evaluation.files.records import RowError, show
from think2.evaluation.files.values import python_value, structured

_FEW_SHARE = 0.1
_SYMBOLIC_SHARE = 0.2
_FRACTION = re.compile(r"[-−]?(?:[0-9]{1,30} )?[0-9]{1,30} ?/ ?[1-9][0-9]{0,30}")
_BRACKETED = re.compile(r"\([$€£]?[0-9]{1,30}(?:,[0-9]{3}){0,9}(?:\.[0-9]{1,30})?\)")
# One letter that touches the digits is more often algebra (2x) or a name (1990s, 3D) than a unit.
_QUANTITY = re.compile(r"(.{0,60}[0-9])(?: ?°[CF]?|(?: |(?=\w\w))([^\W\d_]{1,20}(?:[ /][^\W\d_]{1,20})?))\.?")
_LATEX = re.compile(r"(?<![:\w]{2})\\[a-zA-Z]{2,}|[√π∞]|[\w)]\^[-\w({]|^\$[^$]+\$$")
_ALGEBRA = re.compile(r"(?:[-+*/=<>(),.\s0-9\[\]]|sqrt|pi|[a-z](?![a-z]))+")
_OPERATION = re.compile(r"[a-z)] ?[+*=<>]|[+*=<>] ?[-a-z(]|[0-9][ixyz]|[0-9][a-z] ?[-/]|[a-z] - |sqrt\(|[0-9]pi|pi/")
_PLACEHOLDER = re.compile(r"n/?a|n\.a\.|nan|null|none|nil|tb[acd]|todo|unknown|missing|[-–—?.]+", re.IGNORECASE)
_SHEET_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)")
_CONSTANTS = {"true": "True", "false": "False", "none": "None"}
_SELECT_ALL = 'One or more options are right. Give all of their letters in alphabetical order, joined by ", ".'
_ROW_KINDS = {"quantity": "text", "boolean": "text", "placeholder": "text", "strings": "text"}


def _shape(answer: str) -> str:
    """What one answer looks like: a kind, or one of the cases that the rest of the column decides."""
    if parse_number(answer) or _FRACTION.fullmatch(answer) or _BRACKETED.fullmatch(answer):
        return "number"
    if answer.lower() in ("true", "false"):
        return "boolean"
    if _PLACEHOLDER.fullmatch(answer):
        return "placeholder"
    if answer.startswith((*"[({'\"", "b'", "set(")) and (value := python_value(answer)) is not ...:
        is_strings = value and isinstance(value, list) and all(isinstance(entry, str) for entry in value)
        return "strings" if is_strings else "literal"
    if len(answer) > 300:
        return "text"
    if _LATEX.search(answer) or (_ALGEBRA.fullmatch(answer) and _OPERATION.search(answer)):
        return "math"
    quantity = _QUANTITY.fullmatch(answer)
    return "quantity" if quantity and parse_number(quantity[1]) else "text"


def _is_object(answer: str) -> bool:
    value = structured(answer) if answer.startswith("{") else None
    return isinstance(value, dict) and bool(value) and all(isinstance(key, str) for key in value)


class AnswerColumn:
    """Call `observe` on every row, then `settle`, and then `resolve` on any row."""

    def __init__(self, decimal: str | None, *, semicolons: bool) -> None:
        self.numbers = NumberColumn(decimal, semicolons=semicolons)
        self.choices = ChoiceColumn()
        self._shapes: Counter[str] = Counter()
        self._objects = self._answered = 0
        self._kinds: dict[str, str] = {}
        """From a shape to its kind in this column. An answer of any other shape is a bad row."""

    def observe(self, row: Row) -> None:
        if row.kind == "choice":
            self.choices.observe(row.answers, row.choices, row.question, is_kind_stated=row.is_kind_stated)
        for answer in row.answers:
            if row.kind in (None, "number", "math") and (number := parse_number(answer)):
                self.numbers.observe(answer, number)
        if row.kind is None and row.answers:
            self._shapes[self._row_shape(row.answers)] += 1
            self._objects += _is_object(row.answers[0])
        self._answered += bool(row.answers)

    @property
    def is_json(self) -> bool:
        """Whether nearly all answers are JSON objects, so that any other is a mistake."""
        return self._objects > (1 - _FEW_SHARE) * self._answered

    def _row_shape(self, answers: list[str]) -> str:
        shapes = {_shape(answer) for answer in answers}
        if len(shapes) == 1:
            return shapes.pop()
        if shapes == {"number", "quantity"}:
            return "quantity"
        return "math" if shapes == {"number", "math"} else "text"

    def settle(self) -> None:
        count, total = self._shapes, self._shapes.total()
        kinds = {shape: _ROW_KINDS.get(shape, shape) for shape in count}
        numbers, words = count["number"], count["text"] + count["strings"]
        prose = words + count["quantity"] + count["boolean"]
        few = _FEW_SHARE * total
        if numbers + count["math"] + count["literal"] > words:
            kinds.pop("placeholder", None)
        if prose and total - prose - count["placeholder"] <= few:
            kinds = dict.fromkeys(count, "text")
        elif count["math"] >= _SYMBOLIC_SHARE * total and count["math"] > count["literal"] and words <= few:
            # As in MATH, where (1, 2) is a point and a few answers are words.
            kinds |= dict.fromkeys(("number", "literal", "quantity", "text"), "math")
        elif count["literal"] and count["literal"] + count["strings"] >= numbers and not count["text"] + count["math"]:
            kinds |= dict.fromkeys(("number", "boolean", "strings", "placeholder"), "literal")
        else:
            if numbers >= count["quantity"] + words:
                kinds["quantity"] = "number"
            # In a short file, a tenth is less than one row.
            if numbers > total / 2 and (count["text"] <= few or (count["text"] == 1 and numbers >= 4)):
                kinds.pop("text", None)
        self._kinds = kinds

    def resolve(self, row: Row) -> tuple[str | None, tuple[str, ...]]:
        """The row's kind, if it or its gold shows one, and the gold in the form that the graders take."""
        if row.kind == "code":
            return "code", self._tests(row)
        if not row.answers:
            return row.kind, ()
        for answer in row.answers:
            if answer[0] == "#" and _SHEET_ERROR.fullmatch(answer):
                raise RowError(f"the answer {show(answer)} is a spreadsheet's error. Mend the cell, or empty it.")
        kind = row.kind or self._kinds.get(self._row_shape(row.answers))
        if kind is None:
            raise RowError(
                f"the answer {show(row.answers[0])} stands out: {self._majority()}. Correct it, empty the cell to "
                "leave the row ungraded, or state the kind with --kind or a 'kind' column."
            )
        gold = tuple(dict.fromkeys(gold for answer in row.answers for gold in self._gold(answer, kind, row)))
        if kind == "choice" and row.choices.texts and self.choices.select_all:
            row.messages[-1] = with_text(row.messages[-1], after=_SELECT_ALL)
            *first, last = letters = sorted(gold)
            spellings = [*(gap.join(letters) for gap in (", ", ",", " ", "")), letters]
            spellings += [f"{', '.join(first)} and {last}"] if first else []
            return "literal", tuple(dict.fromkeys(map(repr, spellings)))
        return kind, gold

    def _majority(self) -> str:
        shape, count = next(pair for pair in self._shapes.most_common() if pair[0] in self._kinds)
        return f"{count:,} of {self._shapes.total():,} answers are of the kind {self._kinds[shape]}"

    def _gold(self, answer: str, kind: str, row: Row) -> list[str]:
        if kind == "choice" and row.choices.texts:
            return self.choices.letters(answer, row.choices)
        if kind == "literal":
            return [_CONSTANTS.get(answer.lower(), str(answer))]
        if kind == "number":
            return [self._number(answer)]
        # Among expressions, 1,2 is a pair unless the file is known to have decimal commas.
        if kind == "math" and (number := parse_number(answer)) and ("." in number or self.numbers.expects_commas):
            return [self.numbers.value(answer, number)]
        if kind == "text" and answer[0] == "[" and _shape(answer) == "strings":
            return [entry.strip() for entry in structured(answer) if entry.strip()]
        return [str(answer)]

    def _number(self, answer: str) -> str:
        if number := parse_number(answer):
            return self.numbers.value(answer, number)
        if _BRACKETED.fullmatch(answer):
            raise RowError(f"the answer {show(answer)} may be negative, as in accounts. Write it without brackets.")
        if (quantity := _QUANTITY.fullmatch(answer)) and (number := parse_number(quantity[1])):
            return f"{self.numbers.value(quantity[1], number)} {quantity[2] or ''}".strip()
        return str(answer)

    def _tests(self, row: Row) -> tuple[str, ...]:
        answer = row.answers[0] if len(row.answers) == 1 else "\n".join(row.answers)
        if answer and not row.tests and not has_asserts(answer):
            raise RowError(
                f"the answer {show(answer)} holds no assert. Code is graded by asserts: add a 'tests' column."
            )
        hidden = hidden_tests(answer, row.tests)
        parts = [hidden] if hidden == row.tests else [row.tests, hidden]
        if not any(parts):
            return ()
        check_runs("\n".join(parts))
        return ("\n".join(filter(None, [row.setup, *parts])),)
