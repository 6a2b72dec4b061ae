"""Check each arithmetic step in a text, and describe the false ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from think2.errors import UsageError
from think2.models.threads import stop_if_abandoned

from .context import is_excused
from .evaluate import Amount, evaluate
from .readings import is_calculation, may_be_true
from .steps import Step, steps
from .tokens import Kind, Token, clauses, prose_spans
from .words import read_words

# A quick test before the tokens are read: every step has one of these before its result.
_RESULT = re.compile(r"[=≈]|equal|\\approx|is\W*[\d\\]")
MAX_SLIPS = 1000


@dataclass(frozen=True)
class Slip:
    """A step whose arithmetic is false. `text[start:end]` is the step, and `line` counts from 1."""

    expression: str
    claimed: str
    actual: str
    start: int
    end: int
    line: int

    def __str__(self) -> str:
        return f"{self.expression} is {self.actual}, not {self.claimed}"


def find_slips(text: str) -> list[Slip]:
    """The false arithmetic steps in `text`, in order. A step that is true under any plausible reading is skipped."""
    if not isinstance(text, str):
        raise UsageError(f"find_slips takes a string, not {type(text).__name__}. For an answer, pass answer.text.")
    slips: list[Slip] = []
    line, counted = 1, 0
    for span in prose_spans(text):
        if not _RESULT.search(text, *span):
            continue
        for clause in clauses(text, *span):
            stop_if_abandoned()
            for step, actual in _false_steps_with_notes(text, clause):
                start, end = step.left[0].start, _bare(step.right)[-1].end
                line, counted = line + text.count("\n", counted, start), start
                expression = _quote(text, step.left)
                slips.append(Slip(expression, _claim(text, step), _format(actual, step), start, end, line))
                if len(slips) == MAX_SLIPS:
                    return slips
    return slips


def _false_steps_with_notes(text: str, clause: list[Token]) -> list[tuple[Step, Amount]]:
    """In `2 * 3 = <<2*3=6>>6`, check only the calculator note: the text around it may be a loose paraphrase."""
    notes = [token for token in clause if token.kind is Kind.NOTE]
    prose = [token for token in clause if token.kind is not Kind.NOTE]
    noted = {
        before.end
        for before, note, after in zip(clause, clause[1:], clause[2:], strict=False)
        if note.kind is Kind.NOTE and _repeats(note, after)
    }
    found = list(_false_steps(text, prose, noted))
    for note in notes:
        for inner in clauses(text, note.start + 2, note.end - 2):
            found += _false_steps(text, inner, set())
    return sorted(found, key=lambda pair: pair[0].left[0].start)


def _repeats(note: Token, after: Token) -> bool:
    result = note.text.removesuffix(">>").rpartition("=")[2].replace(",", "")
    with suppress(ValueError):
        return float(result) == float(after.text)
    return True


def _false_steps(text: str, clause: list[Token], noted: set[int]) -> Iterator[tuple[Step, Amount]]:
    if not any(token.kind is Kind.EQUALS or token.text == "is" for token in clause):
        return
    for step in steps(read_words(clause)):
        if step.equals_end in noted or step.right[0].end in noted:
            continue
        actual, claimed = evaluate(step.left), evaluate(step.right)
        if not actual or not claimed or actual.value == claimed.value or not is_calculation(step):
            continue
        start, end = step.left[0].start, _bare(step.right)[-1].end
        if not may_be_true(step, actual, claimed) and not is_excused(text, start, end, actual.value - claimed.value):
            yield step, actual


def _bare(side: list[Token]) -> list[Token]:
    """A side without the unit or exclamation mark that ends it."""
    last = side[-1]
    return side[:-1] if last.text == "!" or (last.kind is Kind.UNIT and evaluate(side) == evaluate(side[:-1])) else side


def _quote(text: str, side: list[Token]) -> str:
    quoted = " ".join(text[side[0].start : side[-1].end].split())
    return quoted + "}" * (quoted.count("{") - quoted.count("}"))


def _claim(text: str, step: Step) -> str:
    claim = _bare(step.right)
    quoted = _quote(text, claim)
    return quoted.lstrip("\\$€£¥₹ ") if len(claim) == 1 else quoted


def _format(actual: Amount, step: Step) -> str:
    """The true value in the form of the claim: a percentage, a fraction or a decimal."""
    claim, value, suffix = [token.text for token in _bare(step.right)], actual.value, ""
    if claim[-1] == "%":
        stated = evaluate(step.right)
        in_percent_already = stated and abs(value) > abs(stated.value) * 10
        value, suffix = value if in_percent_already else value * 100, "%"
    if value.denominator == 1 or (("/" in claim or "frac" in claim) and value.denominator < 10**6):
        return f"{value}{suffix}"
    if abs(value) < Fraction(1, 10**8):
        return f"about {float(value):.4g}{suffix}"
    places = 4
    while places < 12 and (value * 10**places).denominator != 1 and (10**12 % value.denominator == 0):
        places += 1
    while abs(value) * 10**places < 1000 and (value * 10**places).denominator != 1:
        places += 1
    scaled = round(abs(value) * 10**places)
    digits = f"{scaled // 10**places}.{scaled % 10**places:0{places}}".rstrip("0").rstrip(".")
    exact = Fraction(scaled, 10**places) == abs(value)
    return f"{'' if exact else 'about '}{'-' if value < 0 else ''}{digits}{suffix}"
