"""An attempt in the model's own words: a draft, a sample, or a repair that is told the exact fault."""

import asyncio
from dataclasses import dataclass
from typing import Any

from think2.answers.grounding.words import folded_words
from think2.answers.statements import before_final_section
from think2.answers.structured import ToolCall
from think2.models.base import Message, message_text
from think2.reasoning.calls.reading import attempt_of, with_json, with_value
from think2.reasoning.language import is_english
from think2.reasoning.monitors.arithmetic import new_slips, sentence
from think2.reasoning.monitors.side_calls import brief_call
from think2.reasoning.monitors.tool_calls import calls_before_a_guess
from think2.reasoning.planning import Style, style_for
from think2.reasoning.policy import Rung
from think2.reasoning.prompts import with_last_text
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Call
from think2.reasoning.solvers.ladder import model_place, sample_number
from think2.reasoning.strategies.context import Context

_FAULTS_TOLD = 3
_CONCLUSION_TOKENS = 200
_QUOTED_CHARS = 6000
_ECHO_WORDS = 6
_RESTATED_CHARS = 500


@dataclass(frozen=True)
class Prompted:
    rung: Rung
    logprobs: bool = False

    async def solve(self, query: Query, context: Context, repair: Attempt | None) -> Attempt:
        if repair and repair.tool_calls and (sound := await asyncio.to_thread(calls_before_a_guess, query, repair)):
            # The model ran ahead of a look-up. It gets its next turn once that has been run, so no call is needed now.
            return attempt_of(query, repair.calls[0].model_copy(update={"tool_calls": sound, "text": ""}))
        style = style_for(query, context.setup)
        messages = _prompt(query, context, self.rung.prompt, style)
        messages = _repair_prompt(query, context, messages, repair, style) if repair else messages
        call = await context.call(
            messages,
            purpose="repair" if repair else self.rung.name,
            sample=sample_number(self.rung, context.attempts),
            thinking=self.rung.thinking,
            logprobs=self.logprobs,
            stop_loops=query.form != "open" and not (query.schema and style == "reply"),
            watch=query.form == "short",
            model=model_place(self.rung),
            is_reply=style == "reply",
            tool_calls="return",
        )
        if repair and style != "working":
            call = with_value(query, _without_echo(call, message_text(messages[-1])))
        return await self.read(query, context, call, style)

    async def read(self, query: Query, context: Context, call: Call, style: Style) -> Attempt:
        attempt = await with_json(query, attempt_of(query, call, is_reply=style != "working"))
        if attempt.answer is None and query.form != "open" and call.finish_reason != "refusal":
            try:
                attempt = await self._with_conclusion(query, context, attempt)
            except Exception as error:
                if not context.is_recoverable(error):
                    raise
        if style == "marked reply" and not attempt.tool_calls:
            return attempt.model_copy(update={"text": before_final_section(attempt.text) or attempt.bare or ""})
        return attempt

    async def _with_conclusion(self, query: Query, context: Context, attempt: Attempt) -> Attempt:
        [call], cap = attempt.calls, context.settings.max_tokens
        messages = [
            *call.messages,
            *_follow_up(query, context, (call.text or call.thinking)[-_QUOTED_CHARS:], "conclude"),
        ]
        options: dict[str, Any] = {"purpose": "conclude", "stop_loops": True, "tool_calls": "forbid"}
        options["model"] = model_place(self.rung)
        if query.kind != "code" and query.form == "short":
            conclusion = await brief_call(
                context, messages, min(_CONCLUSION_TOKENS, cap or _CONCLUSION_TOKENS), **options
            )
        else:
            conclusion = await context.call(messages, thinking=False, **options)
        concluded = attempt_of(query, conclusion)
        update: dict[str, Any] = {"calls": [call, conclusion]}
        if concluded.answer is not None and not concluded.tool_calls:
            update |= {name: getattr(concluded, name) for name in ("value", "quantity", "bare")}
            # A finished reply is left as it was written, and the conclusion only says what it comes to.
            if call.cut_off or not attempt.is_reply or not call.text.strip():
                update |= {"text": f"{call.text.rstrip()}\n\n{conclusion.text}".strip(), "is_reply": False}
        return attempt.model_copy(update=update)


def _prompt(query: Query, context: Context, template: str, style: Style) -> list[Message]:
    prompts = context.setup.prompts
    if style == "working":
        return prompts.messages(query, template)
    messages = prompts.messages(query, "plain")
    if style == "marked reply":
        return with_last_text(messages, prompts.fill("reply", "marked", question=message_text(messages[-1])))
    return prompts.with_schema(query, messages)


def _repair_prompt(
    query: Query, context: Context, prompt: list[Message], faulty: Attempt, style: Style
) -> list[Message]:
    """Shown its faulty work, a small model copies it out again. So it sees no more of it than it must."""
    messages = [finding.message for finding in faulty.faults]
    faults, text = "\n".join(messages[:_FAULTS_TOLD]), faulty.text
    if query.kind == "code" and style == "working":
        request = _follow_up(query, context, "", "rewrite", faults=faults)[-1]["content"]
        return with_last_text(prompt, f"{message_text(prompt[-1])}\n\n{request}")
    if faulty.tool_calls:
        return [*prompt, *_refused_calls(faulty, context.setup.prompts.fill("reply", "redo_call", faults=faults))]
    if style != "working":
        # The repair is delivered too, so it must be whole, and must not read as a correction.
        table = "statements" if any(fault.check in ("sources", "judge") for fault in faulty.faults) else "reply"
        request = context.setup.prompts.fill(table, "redo", faults=faults)
        if query.messages[-1]["role"] == "user" and not is_english(query.question):
            # A small model answers in the language of the last words that it read.
            request += f"\n\n{query.question[-_RESTATED_CHARS:]}"
        return [*prompt, {"role": "assistant", "content": text or "..."}, {"role": "user", "content": request}]
    if computed := [fault.message for fault in faulty.faults if fault.check == "calculation"]:
        # It would keep its false working, and only swap in the true result.
        said = faulty.bare or faulty.answer or ""
        return [*prompt, *_follow_up(query, context, said, "redo", table="calculation", faults=computed[0])]
    if slips := new_slips(query, text):
        # Asked to "correct that", it tends to stop at the corrected step, or to work on with the false figure.
        first, sentences = slips[0], set(map(sentence, slips))
        told = [sentence(first), *(fault for fault in messages if fault not in sentences)]
        mended = f"{text[: first.start]}{first.expression} = {first.actual}"
        return [*prompt, *_follow_up(query, context, mended, "resume", faults="\n".join(told[:_FAULTS_TOLD]))]
    return [*prompt, *_follow_up(query, context, text, "repair", faults=faults)]


def _without_echo(call: Call, request: str) -> Call:
    """A small model copies the lines of the request for a repair into its reply, where the user would read them."""
    told = [folded_words(line) for line in request.splitlines()]

    def is_echo(words: list[str]) -> bool:
        # The end of a line too, unless that is a quotation of the sources, which the reply may well repeat.
        ends = (said[-len(words) :] for said, line in zip(told, request.splitlines(), strict=True) if '"' not in line)
        return len(words) >= _ECHO_WORDS and (words in told or words in ends)

    lines = call.text.splitlines()
    kept = [line for line in lines if not is_echo(folded_words(line))]
    return call if len(kept) == len(lines) else call.model_copy(update={"text": "\n".join(kept).strip()})


def _refused_calls(faulty: Attempt, why: str) -> list[Message]:
    """The faults go back as the calls' results. Shown its call as text, a model answers with text."""
    calls = []
    for number, made in enumerate(faulty.tool_calls):
        call = ToolCall.read(made)
        # Servers refuse a history with arguments that do not parse.
        function = {"name": call.name, "arguments": call.text if isinstance(call.arguments, dict) else "{}"}
        calls.append(made | {"id": made.get("id") or f"call_{number}", "function": function})
    state = faulty.calls[0].provider_state if faulty.calls else {}
    results = [{"role": "tool", "tool_call_id": call["id"], "content": why} for call in calls]
    return [{"role": "assistant", "content": faulty.text, **state, "tool_calls": calls}, *results]


def _follow_up(
    query: Query, context: Context, said: str, prompt: str, table: str = "regulator", **values: str
) -> list[Message]:
    prompts = context.setup.prompts
    request = prompts.fill(table, prompt, answer_format=prompts.answer_format(query), **values)
    return [{"role": "assistant", "content": said.strip() or "..."}, {"role": "user", "content": request}]
