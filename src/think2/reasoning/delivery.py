"""The last step of every strategy: working under our prompts becomes the reply that the caller asked for.

That reply is monitored like any attempt, because the verdict must be on what is delivered.
"""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from think2.answers.quantities import read_quantity
from think2.models.base import Message, estimate_prompt_tokens, message_text
from think2.reasoning.calls.budget import CapReached, stop_reason_for
from think2.reasoning.calls.reading import SHORT_ANSWER_WORDS, attempt_of, with_json
from think2.reasoning.monitors import callers_monitors, exact_monitors, examine
from think2.reasoning.monitors.side_calls import same_meaning
from think2.reasoning.planning import style_for
from think2.reasoning.policy import Status
from think2.reasoning.prompts import with_last_text, with_sources
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import AS_ASKED, WRITING, Finding
from think2.reasoning.records.trace import Answer
from think2.reasoning.scaffolding import needs_writing, reply_of, wants_own_form, without_scaffolding
from think2.reasoning.wording import gives_answer, json_gives_answer, new_figures

if TYPE_CHECKING:
    from think2.reasoning.strategies.context import Context

_WRITING_TOKENS = 512
_WRITING_SHARE = 1 / 3
_QUOTED_CHARS = 4000


def reserve_for_reply(context: "Context") -> AbstractContextManager[None]:
    """The reply takes one more call, so the strategy may not use up the caps."""
    query, settings = context.query, context.settings
    is_capped = (settings.max_calls or 0) > 1 or settings.max_total_tokens or settings.max_seconds
    is_as_asked = context.strategy in AS_ASKED or context.keep_draft
    if not is_capped or is_as_asked or not needs_writing(query, context.strategy):
        return nullcontext()
    if context.strategy == "auto" and style_for(query, context.setup) != "working":
        return nullcontext()
    tokens = min(2 * (estimate_prompt_tokens(query.messages) + _WRITING_TOKENS), (settings.max_total_tokens or 0) // 2)
    calls = int(settings.max_calls != 1)
    return context.budget.reserve(calls=calls, tokens=tokens, seconds=(settings.max_seconds or 0) * _WRITING_SHARE)


async def deliver(query: Query, context: "Context", answer: Answer) -> Answer:
    is_final = answer.trace.reply_call is not None or context.strategy in (*AS_ASKED, "gather") or context.keep_draft
    if is_final or answer.status == "abstained" or answer.tool_calls or not needs_writing(query, context.strategy):
        return answer
    shown = next((call for call in answer.trace.calls if call.index == answer.trace.answer_call), None)
    has_answer = answer.value is not None or (shown and not shown.cut_off and reply_of(query, answer) != answer.text)
    if not (has_answer or query.schema or query.verbatim):
        return answer
    quantity = read_quantity(answer.bare or answer.value or "")
    checked = Attempt(
        call=-1, value=answer.value, text=answer.text, quantity=quantity if query.kind == "number" else None
    )
    try:
        return await (_in_json if query.schema else _in_words)(query, context, answer, checked)
    except Exception as error:
        if not context.is_recoverable(error) or (_is_required(query) and not isinstance(error, CapReached)):
            raise
        why = f"The reply could not be written out. {error}"
        if query.schema:
            return _restated(context, answer.model_copy(update={"text": ""}), "doubtful", stop_reason_for(error), why)
        return _left_bare(context, answer, why)


async def _in_words(query: Query, context: "Context", answer: Answer, checked: Attempt) -> Answer:
    reply = await _write(query, context, _messages(query, context, answer), answer)
    is_prose = query.form != "short" or (
        query.kind == "text" and len((answer.value or "").split()) > SHORT_ANSWER_WORDS
    )
    kept = None if is_prose or answer.value is None else await gives_answer(query, reply.text, checked)
    needs_comparing = answer.status == "checked" or (answer.value is not None and not is_prose)
    if kept is None and needs_comparing and reply.text.strip() and not reply.faults:
        kept = await _means_the_same(context, answer.bare or answer.value or answer.text, reply.text)
    is_sound = kept is not False and not reply.faults and bool(reply.text.strip())
    if (compared := reply.results.get("sources")) and compared.verdict != "passes":
        # Samples that agree may all have invented it, so the bare answer is no safer than the reply.
        answer = _judged(context, _with_reply(query, answer, reply), reply, kept)
        why = "The reply departs from the sources' wording."
        return _restated(context, answer, "unchecked", "reworded", why) if answer.status == "checked" else answer
    # An explanation has no bare answer that would do in its place.
    if not is_sound and not query.verbatim and (query.form == "short" or not reply.text.strip()):
        return _left_bare(context, answer, "Written out, the reply did not keep to the answer, so that is given alone.")
    added = new_figures(query, reply.text, answer.text) if kept and not re.search("[=≈]", reply.text) else []
    answer = _with_reply(query, answer, reply)
    if kept and added and answer.status == "checked":
        return _restated(context, answer, "unchecked", "reworded", f"The reply adds {added[0]}, which was not checked.")
    return _judged(context, answer, reply, kept)


async def _in_json(query: Query, context: "Context", answer: Answer, checked: Attempt) -> Answer:
    prompts = context.setup.prompts
    messages = prompts.with_schema(query, _messages(query, context, answer))
    for is_last in (False, True):
        reply = await _write(query, context, messages, answer)
        kept = None
        if reply.reading and not reply.reading.faults and answer.value is not None and query.form == "short":
            kept = await json_gives_answer(query, reply.reading.value, checked)
        faults = [finding.message for finding in reply.faults]
        faults += [f"The answer to give is {answer.bare or answer.value}."] if kept is False else []
        if not faults or is_last or reply.cut_off or not context.budget.has_calls_left:
            break
        redo = prompts.fill("reply", "redo", faults="\n".join(faults[:3]))
        said = reply.text[:_QUOTED_CHARS].strip() or "..."
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": redo}]
    return _judged(context, _with_reply(query, answer, reply), reply, kept)


async def _write(query: Query, context: "Context", messages: list[Message], answer: Answer) -> Attempt:
    call = await context.call(messages, purpose=WRITING, thinking=False, is_reply=True, tool_calls="forbid")
    reply = await with_json(query, attempt_of(query, call, is_reply=True))
    if query.form == "short":
        reply = reply.model_copy(update={"value": answer.value})
    # Tests and exact calculation were run on the value, which the reply is held to.
    monitors = (*exact_monitors(), *callers_monitors(query, context.setup))
    return await examine(query, reply, context, [m for m in monitors if m.name not in ("tests", "calculation")])


def _messages(query: Query, context: "Context", answer: Answer) -> list[Message]:
    """The caller's own messages, with what has been worked out added to the last."""
    prompts, messages = context.setup.prompts, with_sources(query)
    working = without_scaffolding(query, answer.text)[-_QUOTED_CHARS:]
    if answer.value is not None and query.form == "short":
        working = prompts.fill("write", "answer", working=working, value=answer.bare or answer.value)
    return with_last_text(messages, prompts.fill("write", "note", question=message_text(messages[-1]), working=working))


async def _means_the_same(context: "Context", answer: str, text: str) -> bool | None:
    """For a reply in other words or another language. `None` if the model cannot be asked."""
    try:
        return bool(await same_meaning(context, answer, text))
    except Exception as error:
        if not context.is_recoverable(error):
            raise
        return None


def _is_required(query: Query) -> bool:
    return bool(query.schema or query.verbatim)


def _with_reply(query: Query, answer: Answer, reply: Attempt) -> Answer:
    # Spans point into the working, which is no longer the text.
    names = {finding.check for finding in reply.findings if finding.is_fault}
    earlier = [f.model_copy(update={"span": None}) for f in answer.findings if f.is_fault or f.check not in names]
    later = [f for f in reply.findings if not any(f.message == each.message for each in earlier)]
    update: dict[str, Any] = {"text": reply.text, "parsed": reply.parsed, "findings": [*earlier, *later]}
    if query.kind == "text" and not query.kind_named and wants_own_form(query):
        update["bare"] = None
    elif reply.quantity and reply.quantity.value == answer.value and not answer.unit:
        update |= {"bare": reply.bare, "unit": reply.unit}
    return answer.model_copy(update=update | {"trace": answer.trace.model_copy(update={"reply_call": reply.call})})


def _judged(context: "Context", answer: Answer, reply: Attempt, kept: bool | None) -> Answer:
    if reply.cut_off:
        return _restated(context, answer, "doubtful", "truncated", "The reply was cut off.")
    if reply.reading and reply.reading.faults:
        why = f"The model did not keep to the format. {reply.reading.faults[0].message}"
        return _restated(context, answer, "doubtful", "invalid_format", why)
    if reply.faults:
        return _restated(context, answer, "doubtful", "check_failed", reply.faults[0].message)
    if kept is False:
        return _restated(context, answer, "doubtful", "reworded", "The reply gives another answer than this.")
    if kept is None and answer.status == "checked":
        return _restated(context, answer, "unchecked", "reworded", "This answer was not found in the reply.")
    return _with_later_calls(context, answer)


def _left_bare(context: "Context", answer: Answer, why: str) -> Answer:
    call = context.calls[-1].index if context.calls else 0
    context.emit(Finding(check="wording", passed=False, message=why, call=call, strength="hint"))
    return _with_later_calls(context, answer)


def _restated(context: "Context", answer: Answer, status: Status, stop_reason: str, why: str) -> Answer:
    return _with_later_calls(context, answer.restated(status, stop_reason, why))


def _with_later_calls(context: "Context", answer: Answer) -> Answer:
    findings = [event for event in context.events if isinstance(event, Finding)]
    trace = answer.trace.model_copy(update={"calls": context.calls, "findings": findings})
    return answer.model_copy(update={"usage": context.usage(), "trace": trace})
