"""Repairs an attempt by showing the model its faults, or the working of the attempt that outvoted it."""

from typing import Any

from think2.answers.structured import ToolCall
from think2.models.advice import is_small
from think2.models.base import Message, message_text
from think2.reasoning.calls.reading import attempt_of, read_value
from think2.reasoning.policy import Rung
from think2.reasoning.prompts import with_last_text
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import last_turn
from think2.reasoning.records.steps import Call, RepairAdvice
from think2.reasoning.solvers.reply import ask, follow_up, prompt_for, read
from think2.reasoning.workspace import Workspace
from think2.text.words import folded_words

_FAULTS_TOLD = 3
_WORKING_CHARS = 4000
_ECHO_WORDS = 6
_RESTATED_CHARS = 500


async def solve(
    context: Workspace, rung: Rung, faulty: Attempt, witness: Attempt | None = None, *, logprobs: bool = False
) -> Attempt:
    query, prompts = context.query, context.setup.prompts
    confirmed = [finding for finding in faulty.findings if finding.is_confirmed_fault]
    # A proof's advice comes first.
    advised = sorted((finding for finding in confirmed if finding.advice), key=lambda f: f.strength != "proof")
    advice = (advised[0].advice if advised and not witness else None) or RepairAdvice()
    if advice.tool_calls:
        return attempt_of(query, faulty.calls[0].model_copy(update={"tool_calls": advice.tool_calls, "text": ""}))

    # If the advice shows only part of the working, omit the faults in spans that the model will not see.
    told = [finding for finding in confirmed if not (advice.shown and finding.span and finding is not advised[0])]
    faults = "\n".join(finding.message for finding in told[:_FAULTS_TOLD])
    if witness:
        faults = prompts.fill("reply", "outvoted", working=witness.text[-_WORKING_CHARS:])
    options: dict[str, Any] = {"purpose": "repair", "logprobs": logprobs}
    if faulty.tool_calls and any(finding.private and finding.withholds for finding in confirmed):
        options["thinking"] = False  # it would quote the rule, and a tool call's thinking goes to the caller
    messages, is_appended = prompt_for(context, rung), context.appends_corrections
    if is_appended:
        messages += follow_up(faulty.text, prompts.fill("reply", "correct", faults=faults))
        options |= {"thinking": False, "tool_calls": "forbid"}
    elif faulty.tool_calls:
        messages += _refused_calls(faulty, prompts.fill("reply", "redo_call", faults=faults))
    elif rung.is_reply and witness and witness.quantity and is_small(rung.model) and not query.schema:
        # Shown its own reply, a small model copies the wrong figure again.
        result = "; ".join(part.text for part in witness.parts or [witness.quantity])
        asked = message_text(messages[last_turn(messages)])
        messages = with_last_text(messages, f"{asked}\n\n{prompts.fill('reply', 'with_result', result=result)}")
        options |= {"sample": None, "temperature": 0, "thinking": False}  # sampling garbles the digits
    elif rung.is_reply:
        messages += follow_up(advice.shown or faulty.text, _request_for_reply(context, advice, faults))
    else:
        messages = _with_working(context, messages, faulty, advice, faults)
    call = await ask(context, rung, messages, **options)
    if rung.is_reply and not witness:
        call = _without_echo(context, call, message_text(messages[-1]))
    attempt = await read(context, rung, call)
    return attempt.model_copy(update={"saw_witness": witness is not None, "appended": is_appended})


async def in_schema(context: Workspace, working: Call) -> Call:
    """Ask for JSON that fits the caller's schema, after working written under one of the paper's prompts."""
    assert context.query.schema is not None
    request = context.setup.prompts.fill("reply", "fit_schema", description=context.query.schema.description)
    messages = [*working.messages, *follow_up(working.text, request)]
    return await context.call(messages, purpose="repair", thinking=False, is_reply=True, tool_calls="forbid")


def _request_for_reply(context: Workspace, advice: RepairAdvice, faults: str) -> str:
    """The repair prompt for a reply. The result goes to the caller, so it must be complete and not read as a fix."""
    query, prompts = context.query, context.setup.prompts
    request = prompts.fill(*advice.prompt or ("reply", "redo"), faults=faults)
    if query.schema:
        return f"{request}\n\n{prompts.fill('reply', 'fit_schema', description=query.schema.description)}"
    # Restate the question, since a small model answers in the language of the last words that it read.
    return f"{request}\n\n{query.question}" if query.is_question and len(query.question) <= _RESTATED_CHARS else request


def _with_working(
    context: Workspace, prompt: list[Message], faulty: Attempt, advice: RepairAdvice, faults: str
) -> list[Message]:
    prompts = context.setup.prompts
    values = {"faults": faults, "answer_format": prompts.answer_format(context.query)}
    if context.query.kind == "code":  # shown its faulty code, a small model copies it out again
        request = prompts.fill("regulator", "rewrite", **values)
        return with_last_text(prompt, f"{message_text(prompt[last_turn(prompt)])}\n\n{request}")
    request = prompts.fill(*advice.prompt or ("regulator", "repair"), **values)
    return [*prompt, *follow_up(advice.shown or faulty.text, request)]


def _without_echo(context: Workspace, call: Call, request: str) -> Call:
    """Remove lines of the repair prompt that a small model copied into its reply, where the user would see them."""
    told = [folded_words(line) for line in request.removesuffix(context.query.question).splitlines()]

    def is_echo(words: list[str]) -> bool:
        # Also match the end of a line, unless the line quotes the sources, which the reply may rightly repeat.
        ends = (said[-len(words) :] for said, line in zip(told, request.splitlines(), strict=False) if '"' not in line)
        return len(words) >= _ECHO_WORDS and (words in told or words in ends)

    lines = call.text.splitlines()
    kept = [line for line in lines if not is_echo(folded_words(line))]
    if len(kept) == len(lines) or not (text := "\n".join(kept).strip()):
        return call
    return call.model_copy(update={"text": text, "value": read_value(context.query, text, call.finish_reason)})


def _refused_calls(faulty: Attempt, why: str) -> list[Message]:
    """Return the faults as tool results. If its call is shown as text, a model answers with text."""
    calls = []
    for number, made in enumerate(faulty.tool_calls):
        call = ToolCall.read(made)
        # Servers refuse a history with arguments that do not parse.
        function = {"name": call.name, "arguments": call.text if isinstance(call.arguments, dict) else "{}"}
        calls.append(made | {"id": made.get("id") or f"call_{number}", "function": function})
    state = faulty.calls[0].provider_state if faulty.calls else {}
    results = [{"role": "tool", "tool_call_id": call["id"], "content": why} for call in calls]
    return [{"role": "assistant", "content": faulty.text, **state, "tool_calls": calls}, *results]
