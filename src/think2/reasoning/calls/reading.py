"""Reading a reply in the light of its query: the answer it gives, and how that changed."""

import asyncio
import functools

from think2.answers import asame_answer, marked_answers, read_answer
from think2.answers.grounding.statements import declines
from think2.answers.quantities import Quantity, read_quantity, same_quantity, with_unit_of_working
from think2.answers.statements import final_section, self_corrections
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Call, Revision

SHORT_ANSWER_WORDS = 6
_CACHED_CHARS = 20_000


def read_value(query: Query, text: str, finish_reason: str) -> str | None:
    if query.form != "short":
        return final_section(text) if finish_reason == "stop" else None
    if query.kind == "number" and (quantity := _quantity(text, finish_reason)):
        return quantity.value
    return read_answer(text, query.kind, options=query.options or None, finish_reason=finish_reason, tests=query.tests)


def with_value(query: Query, call: Call) -> Call:
    """For a call that was made before the kind of answer was known."""
    value = None if call.tool_calls else read_value(query, call.text, call.finish_reason)
    return call if value == call.value else call.model_copy(update={"value": value})


def attempt_of(query: Query, call: Call, *, is_reply: bool | None = None) -> Attempt:
    is_reply = call.is_reply if is_reply is None else is_reply
    is_short = query.form == "short"
    if is_reply and query.kind == "number" and query.source_texts and declines(call.text):
        # "The documents do not say" is a whole answer, and a figure that follows it is not the one asked for.
        is_short, call = False, call.model_copy(update={"value": None})
    quantity = _quantity(call.text, call.finish_reason) if is_short and query.kind == "number" else None
    quantity = quantity if quantity and quantity.value == call.value else None
    quantity = quantity and with_unit_of_working(quantity, call.text, query.question)
    # All of an explanation that is delivered is its answer, whatever it may call final.
    value = (call.text.strip() or None) if is_reply and query.form == "explanation" and not call.cut_off else call.value
    return Attempt(
        call=call.index,
        value=None if call.tool_calls or (is_reply and query.form == "open") else value,
        text=call.text,
        thinking=call.thinking,
        tool_calls=call.tool_calls,
        calls=[call],
        is_reply=is_reply,
        is_prose=not is_short,
        cut_off=call.cut_off,
        quantity=quantity,
        bare=quantity.text if quantity and not query.kind_named else call.value if is_short else None,
    )


async def with_json(query: Query, attempt: Attempt) -> Attempt:
    """A reply under the caller's schema is read as JSON, and that is its answer."""
    if query.schema is None or not attempt.is_reply or attempt.tool_calls:
        return attempt
    reading = await asyncio.to_thread(query.schema.read, attempt.text)
    as_json = {"reading": reading, "text": reading.text, "value": reading.text or None}
    return attempt.model_copy(update={**as_json, "quantity": None, "bare": None, "is_prose": False})


def _quantity(text: str, finish_reason: str) -> Quantity | None:
    return (_read_once if len(text) <= _CACHED_CHARS else read_quantity)(text, finish_reason=finish_reason)


_read_once = functools.lru_cache(maxsize=256)(read_quantity)


async def same_quantities(quantity: Quantity, others: list[Quantity]) -> bool:
    def compare() -> bool:
        return all(same_quantity(other, quantity) for other in others)

    # The first comparison of two different units loads the units library.
    may_convert = quantity.unit and any(other.unit not in (None, quantity.unit) for other in others)
    return await asyncio.to_thread(compare) if may_convert else compare()


async def agree(first: str, second: str, kind: str) -> bool:
    return await asame_answer(first, second, kind)


async def own_revisions(query: Query, call: Call) -> list[Revision]:
    """The changes of mind that the model made by itself."""
    admissions = self_corrections(call.text)
    stated = [query.fields["previous_answer"]] if "previous_answer" in query.fields else []
    if query.form == "short" and not stated:
        stated = marked_answers(call.text, query.kind, options=query.options or None, at_least=2)
    if stated and call.value is not None and not await agree(stated[0], call.value, query.kind):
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
