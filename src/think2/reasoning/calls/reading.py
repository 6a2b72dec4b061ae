"""Extracts the answer from a reply, and any changes that the model made to it."""

import asyncio

from think2.answers import asame_answer, marked_answers, read_answer
from think2.answers.calculation import calculate
from think2.answers.markers import find_marks
from think2.answers.quantities import Quantity, read_quantity, stated_quantities, with_unit_of_working
from think2.answers.statements import final_section, self_corrections
from think2.answers.structured import ParsedJson, leaves
from think2.reasoning.calls.kinds import as_answered
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Call, Revision
from think2.text.caching import cached_if_short
from think2.text.numerals import FIGURE

_LONGEST_UNIT = 30


def read_value(query: Query, text: str, finish_reason: str) -> str | None:
    """The final short answer in a text, if any."""
    query = as_answered(query, text)
    if query.form != "short":
        return final_section(text) if finish_reason == "stop" else None
    if query.kind == "number" and (quantity := _quantity(query, text, finish_reason)):
        return quantity.value
    return read_answer(text, query.kind, options=query.options or None, finish_reason=finish_reason, tests=query.tests)


async def read_attempt(query: Query, call: Call) -> Attempt:
    """`attempt_of`, off the event loop where a schema has to be validated."""
    return await asyncio.to_thread(attempt_of, query, call) if query.schema else attempt_of(query, call)


def attempt_of(query: Query, call: Call) -> Attempt:
    """Build an attempt from a call. If no value was asked for and none is found, the whole reply is the answer."""
    # The call may have been read before the kind was known.
    value = read_value(query, call.text, call.finish_reason) if query.kind_inferred else call.value
    value = None if call.tool_calls else value
    is_prose = query.form != "short" or (value is None and query.kind_inferred and call.is_reply)
    quantity = _quantity(query, call.text, call.finish_reason) if query.kind == "number" and not is_prose else None
    quantity = with_unit_of_working(quantity, call.text, query.question) if quantity and value else None
    if is_prose and not call.tool_calls:
        value = None if call.cut_off else (not call.is_reply and call.value) or call.text.strip() or None
    attempt = Attempt(
        call=call.index,
        value=value,
        text=call.text,
        thinking=call.thinking,
        tool_calls=call.tool_calls,
        calls=[call],
        is_reply=call.is_reply,
        is_prose=is_prose,
        cut_off=call.cut_off,
        quantity=quantity,
        bare=None if is_prose else bare_answer(query, value, quantity),
    )
    if query.schema is None or not call.is_reply or call.tool_calls:
        return attempt
    reading = query.schema.read(attempt.text)
    as_json = {"reading": reading, "text": reading.text, "value": reading.text or None, "bare": None, "is_prose": False}
    is_one_result = query.kind == "number" and not reading.faults and len(FIGURE.findall(reading.text)) == 1
    return attempt.model_copy(update=as_json | {"quantity": _json_quantity(reading) if is_one_result else None})


def _json_quantity(reading: ParsedJson) -> Quantity:
    """The only number in the JSON, with its unit if another field holds one."""
    figure = stated_quantities(reading.text)[0]
    words = (value for _, value in leaves(reading.value) if isinstance(value, str) and len(value) <= _LONGEST_UNIT)
    with_units = (read_quantity(f"{figure.text} {word}") for word in words if not figure.meanings)
    return next((each for each in with_units if each and each.meanings and each.value == figure.value), figure)


def bare_answer(query: Query, value: str | None, quantity: Quantity | None) -> str | None:
    """The answer alone, printed instead of the reply when output is piped. `None` if the whole reply is needed."""
    if not (query.asks_for_value or query.kind_named or calculate(query.question)):
        return None
    return quantity.text if quantity and not query.kind_named else value


def _quantity(query: Query, text: str, finish_reason: str) -> Quantity | None:
    found = _read_once(text, finish_reason=finish_reason)
    if found is None and query.kind_inferred and finish_reason == "stop" and not find_marks(text, "number"):
        # A reply to a question of several parts has several results.
        return next(reversed(stated_quantities(text)), None)
    return found


_read_once = cached_if_short(read_quantity)


async def own_revisions(query: Query, call: Call) -> list[Revision]:
    """The corrections that the model made within this reply, unprompted."""
    admissions = self_corrections(call.text)
    stated = [query.fields["previous_answer"]] if "previous_answer" in query.fields else []
    if query.form == "short" and not stated:
        stated = marked_answers(call.text, query.kind, options=query.options or None, at_least=2)
    if stated and call.value is not None and not await asame_answer(stated[0], call.value, query.kind):
        reason = admissions[0] if admissions else "The model changed its answer."
        return [
            Revision(
                by="model",
                before=stated[0],
                after=call.value,
                reason=reason,
                call=call.index,
                admitted=bool(admissions),
            )
        ]
    return [
        Revision(by="model", before=None, after=None, reason=words, call=call.index, admitted=True)
        for words in admissions
    ]
