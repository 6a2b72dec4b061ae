"""Finds arithmetic errors in the reply, or in thinking that the reply relies on."""

import re
from fractions import Fraction

from think2.answers import same_answer
from think2.checks.arithmetic import Slip, find_slips
from think2.models.threads import in_daemon
from think2.reasoning.calls.kinds import marked_answer
from think2.reasoning.monitors.side_calls import unless_meant
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding, RepairAdvice
from think2.reasoning.workspace import Workspace
from think2.text.numbers import find_numbers
from think2.text.numerals import FIGURE

_SCANNED_CHARS = 50_000
_QUICK_CHARS = 1000
_ROUNDING = 0.001
_BRACKETED = re.compile(r"(?<![\w)])\(\\?[$€£]\d[\d,.]*(?: \w+)?\)")
_JOINED = re.compile(r"\d[-–]\$?\d")
_SIGNS = {"times": "×", "cdot": "·", "div": "÷"}
_TEX_SIGN = re.compile(r"\\(times|cdot|div)(?![a-z])")
_STEP = re.compile(
    r"(?:[\d)}%a-z] ?(?:[-+*/×x÷·^−]|\\times|\\cdot|\\div) ?[\\$€£(]{0,3}\d|\\d?frac\{)[^=≈\n]{0,80}"
    r"(?:[=≈]|\\approx)[ *\\$€£]{0,6}(?:boxed\{)?(?=(-?\d+(?:,\d{3})*(?:\.\d+)?))"
)


class Arithmetic:
    name = "arithmetic"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        is_code = query.kind in ("code", "literal") and not query.kind_inferred
        if is_code or attempt.reading or (attempt.is_program and attempt.value is None):
            return False
        return bool(FIGURE.search(attempt.text) or FIGURE.search(attempt.thinking))

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        if attempt.is_program:
            return [Finding(passed=True, message=f"A program computes {attempt.value}.", score=0)]
        is_quick = len(attempt.text) + len(attempt.thinking) + len(query.question) < _QUICK_CHARS
        found = _findings(query, attempt) if is_quick else await in_daemon(lambda: _findings(query, attempt))
        faults = [finding for finding in found if finding.is_fault]
        if query.asks_for_value or not attempt.is_reply or not faults:
            return found
        # An error in the thinking, or on the way to a marked answer, is neither deliberate nor shorthand.
        is_working = marked_answer(attempt.text) is not None or any(fault.span is None for fault in faults)
        return found if is_working or await unless_meant(context, attempt.text, faults) else []


def _new_slips(query: Query, text: str) -> list[Slip]:
    """The distinct wrong steps in the text, except those quoted from the question."""
    slips = find_slips(text)
    seen = {str(slip) for slip in find_slips(query.question[-_SCANNED_CHARS:])} if slips else set()
    return [slip for slip in slips if str(slip) not in seen and not seen.add(str(slip))]  # type: ignore[func-returns-value]


def _sentence(slip: Slip) -> str:
    return _TEX_SIGN.sub(lambda sign: _SIGNS[sign[1]], str(slip).rstrip(".")) + "."


def _of_slip(attempt: Attempt, slip: Slip) -> Finding:
    found = Finding(passed=False, message=_sentence(slip), span=(slip.start, slip.end))
    if attempt.is_reply:
        return found if _is_certain(slip) else found.model_copy(update={"strength": "hint"})
    # Show the corrected step: if only asked to fix it, a model tends to keep using the wrong number.
    corrected = f"{attempt.text[: slip.start]}{slip.expression} = {slip.actual}"
    return found.model_copy(update={"advice": RepairAdvice(prompt=("regulator", "resume"), shown=corrected)})


def _is_certain(slip: Slip) -> bool:
    """False if the step may be right as its author meant it. Such a step never triggers a repair.

    A right side with several numbers may be a substitution, as in "(2017% + 2018%) / 2 = (2.2% + 1.7%) / 2".
    Accountants write negative amounts in brackets, and rounded inputs change a result's last decimals. A dash
    with no spaces may join a range, a score or a code: "9-5 = 8 hours".
    """
    claimed, actual = ([float(each) for each in _figures(side)] for side in (slip.claimed, slip.actual))
    is_close = len(claimed) == len(actual) == 1 and abs(claimed[0] - actual[0]) < min(_ROUNDING * actual[0], 0.05)
    if _JOINED.search(slip.expression):
        return False
    return not (len(claimed) > 2 or is_close or _BRACKETED.search(f"{slip.expression} = {slip.claimed}"))


def _findings(query: Query, attempt: Attempt) -> list[Finding]:
    slips = _new_slips(query, attempt.text)
    found = [_of_slip(attempt, slip) for slip in slips]
    thinking = attempt.thinking[-_SCANNED_CHARS:]
    for slip in _new_slips(query, thinking) if thinking else ():
        if str(slip) not in map(str, slips) and is_relied_on(slip, thinking, attempt.text):
            found.append(Finding(passed=False, message=f"The reply relies on a false step: {_sentence(slip)}"))
    if not found and _works_out_answer(query, attempt):
        # Only this finding clears an answer that another attempt reached through a wrong step.
        return [Finding(passed=True, message="No false step was found in the arithmetic.", score=0)]
    return found


def is_relied_on(slip: Slip, thinking: str, reply: str) -> bool:
    """True if a wrong step was never corrected and its result was used later. Other steps may be exploration."""
    claimed, actual = _figures(slip.claimed), _figures(slip.actual)
    rest = thinking[slip.end :]
    if len(claimed) != 1 or actual & _figures(f"{rest} {reply}"):
        return False
    return bool(claimed & _figures(reply)) or (len(rest) < _QUICK_CHARS and bool(claimed & _figures(rest)))


def _figures(text: str) -> set[Fraction]:
    return {number.values[0] for figure in set(FIGURE.findall(text)) for number in find_numbers(figure)}


def _works_out_answer(query: Query, attempt: Attempt) -> bool:
    text = attempt.text[-_SCANNED_CHARS:]
    has_result = "=" in text or "≈" in text or "\\approx" in text
    results = {result.replace(",", "") for result in _STEP.findall(text)} if has_result else ()
    if query.kind != "number" or attempt.value is None:
        return bool(results)
    return any(same_answer(result, attempt.value, "number") for result in results)
