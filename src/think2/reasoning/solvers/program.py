"""A witness to a number: the model writes a short program without seeing the draft, and it is run."""

import ast
import re
import warnings
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from think2.answers import extract
from think2.answers.quantities import Quantity, is_implied, read_quantity, same_quantity
from think2.answers.sandbox import run_program
from think2.errors import SandboxError
from think2.models.base import message_text
from think2.models.threads import in_daemon
from think2.reasoning.monitors.side_calls import brief_call
from think2.reasoning.policy import Rung
from think2.reasoning.prompts import with_last_text, with_sources
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.solvers.ladder import model_place, sample_number
from think2.reasoning.strategies.context import Context

_PROGRAM_TOKENS = 600
# Enough to drop the noise of binary floats, as in 0.1 + 0.2.
_DIGITS = 12
_LITERAL = re.compile(r"(?<![\w.])\d{1,30}(?:\.\d{1,30})?(?![\w.]\w)")
_UNIT = re.compile(r"""^unit ?= ?(["'])([^\d\n]{1,30}?)\1 *(?:#.*)?$""", re.MULTILINE)
_ASKED_CHARS = 3000


@dataclass(frozen=True)
class Program:
    rung: Rung

    async def solve(self, query: Query, context: Context, repair: Attempt | None) -> Attempt:
        messages = with_sources(query)
        request = context.setup.prompts.fill("program", "write", question=message_text(messages[-1]))
        options: dict[str, Any] = {
            "purpose": self.rung.name,
            "answers": False,
            "sample": sample_number(self.rung, context.attempts),
            "stop_loops": True,
            "model": model_place(self.rung),
        }
        prompt = with_last_text(messages, request)
        if self.rung.thinking:
            call = await context.call(prompt, thinking=True, **options)
        else:
            cap = min(_PROGRAM_TOKENS, context.settings.max_tokens or _PROGRAM_TOKENS)
            call = await brief_call(context, prompt, cap, **options)
        source = None if call.cut_off else extract(call.text, "code") or call.text
        asked = "\n".join(map(message_text, messages))[-_ASKED_CHARS:]
        try:
            quantity = await in_daemon(lambda: _computed(source, asked)) if source else None
        except SandboxError as error:
            context.setup.warn_once(f"Programs cannot be run as witnesses: {error}")
            quantity = None
        quantity = quantity and _with_unit(quantity, source or "")
        attempt = Attempt(call=call.index, value=None, text=call.text, calls=[call], is_program=True)
        earlier = [each.quantity for each in context.attempts if each.quantity]
        unproved = [each.text for each in earlier if quantity and _says_more(each, quantity, asked)]
        if quantity is None or unproved:
            why = f"gives a bare number, which cannot confirm {unproved[0]}" if unproved else "computed no number"
            message = f"The program {why}, so it counts for nothing."
            context.emit(Finding(check="program", passed=False, message=message, call=call.index, strength="hint"))
            return attempt
        text = f"```python\n{source}\n```\n\nThe final answer is {quantity.text}."
        bare = quantity.value if query.kind_named else quantity.text
        return attempt.model_copy(update={"value": quantity.value, "quantity": quantity, "bare": bare, "text": text})


def _with_unit(result: Quantity, source: str) -> Quantity:
    named = None if result.meanings else _UNIT.search(source)
    whole = read_quantity(f"{result.text} {named[2]}") if named else None
    return whole if whole and whole.value == result.value else result


def _says_more(answer: Quantity, result: Quantity, asked: str) -> bool:
    """Whether only a unit or a direction that the model chose sets the two apart. 120 / 60 is 2, but not 2 minutes."""
    is_bare = not (result.meanings or result.direction) and (result.amount >= 0 or not answer.direction)
    return is_bare and same_quantity(replace(answer, meanings=()), result) and not is_implied(answer, asked)


def _computed(source: str, asked: str) -> Quantity | None:
    """The result, unless the program only states it: change that figure in the source, and the result follows."""
    result = read_quantity(_result(source) or "") if _computes(source) else None
    # The greatest of the question's own figures follows too, and so does a count that stops at 1.
    if result is None or abs(result.amount) in (1, *map(Fraction, _LITERAL.findall(asked.replace(",", "")))):
        return result
    stated = abs(result.amount)
    changed = _LITERAL.sub(lambda figure: str(int(stated) + 7) if Fraction(figure[0]) == stated else figure[0], source)
    echo = read_quantity(_result(changed) or "") if changed != source else None
    return None if echo and abs(echo.amount) == int(stated) + 7 else result


def _result(source: str) -> str | None:
    result = run_program(source)
    try:
        number = float(result or "")
    except ValueError:
        return None if (result or "").startswith(("(", "[", "{")) else result
    return result if (result or "").lstrip("-").isdecimal() else f"{number:.{_DIGITS}g}"


def _computes(source: str) -> bool:
    """`answer = 48` only repeats what the model believes."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    calls = (node.func for node in nodes if isinstance(node, ast.Call))
    works = any(getattr(function, "id", None) not in ("print", "int", "float", "str") for function in calls)
    return works or any(isinstance(node, ast.BinOp | ast.AugAssign) for node in nodes)
