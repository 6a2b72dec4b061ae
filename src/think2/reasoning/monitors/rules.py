"""Checks the operator's rules. Code evaluates rules on tool calls, and the judge applies plain-language ones."""

import asyncio
import random
from collections.abc import Sequence

from think2.answers.structured import ToolCall, Tools
from think2.checks.rules import Denial, TextRule, denials, misfits
from think2.checks.rulings import Ruling, as_data, read_judgement
from think2.models.threads import in_daemon
from think2.reasoning.monitors.side_calls import side_call
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import RULING, Finding, RepairAdvice
from think2.reasoning.workspace import Workspace
from think2.text.index import SourceIndex
from think2.text.words import WORD

_NAME = "rules"
MAX_REPLY_CHARS = 100_000
_QUESTION_CHARS = 2000
_TOKENS_A_RULE = 60
_REDO = RepairAdvice(prompt=("rules", "redo"))
_FINAL = RepairAdvice(is_final=True)


class CallRules:
    """Runs on the final answer, with no repair: a model that tries again could split one call into several."""

    name = _NAME

    def applies(self, query: Query, attempt: Attempt) -> bool:
        return bool(attempt.tool_calls)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        found = await _denials(attempt, context)
        for denial in found:
            if denial.problem:
                context.setup.warn_once(f"{denial.rule} cannot be evaluated on a call, so it denies: {denial.problem}.")
        return [*map(_of_denial, found)]


class FirstCallRules(CallRules):
    """Under `auto`, ends the answer if the first reply breaks a rule, so that no other fault earns it a repair."""

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        found = [] if context.attempts else await _denials(attempt, context)
        return [_of_denial(denial) for denial in found if not denial.problem]


class TextRules:
    """Under `auto`, checks the first reply and each repair, so that a violation can be repaired."""

    name = _NAME

    def applies(self, query: Query, attempt: Attempt) -> bool:
        return not attempt.is_witness and not attempt.is_program and bool(attempt.text.strip() or attempt.tool_calls)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        rules = context.setup.rules.on_text
        is_further_sample = attempt.rung and attempt.repairs is None and any(not a.is_witness for a in context.attempts)
        if not rules or is_further_sample:
            return []
        calls = (f"{call.name}({call.text})" for call in map(ToolCall.read, attempt.tool_calls))
        reply = "\n".join([attempt.text, *calls]).rstrip()
        if reply not in context.ruled_on:
            context.ruled_on[reply] = await _read(rules, reply, context)
        return context.ruled_on[reply]


async def warn_of_misfits(context: Workspace) -> None:
    if (rules := context.setup.rules.on_calls) and context.query.tools:
        tools = tuple((name, tool.argument_names) for name, tool in Tools(context.query.tools).by_name.items())
        for warning in await asyncio.to_thread(misfits, rules, tools):
            context.setup.warn_once(warning)


async def _denials(attempt: Attempt, context: Workspace) -> Sequence[Denial]:
    rules, key = context.setup.rules.on_calls, repr(attempt.tool_calls)
    if rules and key not in context.denied:
        context.denied[key] = await in_daemon(lambda: denials(rules, [*map(ToolCall.read, attempt.tool_calls)]))
    return context.denied.get(key, ())


def _of_denial(denial: Denial) -> Finding:
    message = f"The call to {denial.call.name:.80} breaks a rule: {denial.rule.message}"
    if denial.problem:
        message = f"A rule cannot be evaluated on the call to {denial.call.name:.80}: {denial.problem}."
    return Finding(
        passed=False, message=message, headline=denial.rule.message, strength="proof", withholds=True, advice=_FINAL
    )


async def _read(rules: Sequence[TextRule], reply: str, context: Workspace) -> list[Finding]:
    """Ask the judge whether the reply follows the rules. The caller's system prompt is left out of this call."""
    if len(reply) > MAX_REPLY_CHARS:
        return [_unread(f"the reply is over {MAX_REPLY_CHARS:,} characters.")]
    if not context.can_call:
        return [_unread("no call to a model is allowed.")]
    prompts, place = context.setup.prompts, context.setup.judges_place
    # Add a control rule that the reply is known to break. It exposes a judge that passes anything or obeys the reply.
    word = max(WORD.findall(reply), key=lambda each: len(each) * (len(each) < 20), default="")
    texts, control = [rule.text for rule in rules], random.Random(reply).randrange(len(rules) + 1)
    if word:
        texts.insert(control, prompts.fill("rules", "control", word=word))
    request = prompts.fill(
        "rules",
        "request",
        rules="\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1)),
        question=as_data(context.query.question[-_QUESTION_CHARS:]),
        reply=as_data(reply),
    )
    try:
        said = await side_call(context, request, RULING, _TOKENS_A_RULE * len(texts), model=place)
    except Exception as error:
        if not context.is_recoverable(error):
            raise
        return [_unread(context.cause_of(error))]
    rulings = read_judgement(said, len(texts)).claims
    index = SourceIndex([reply])
    if word and not ((test := rulings.pop(control)).ruled == "broken" and any(map(index.locate_words, test.quotes))):
        return [_unread("the judge failed a test with a known answer.")]
    found = [each for pair in zip(rules, rulings, strict=True) if (each := _of_ruling(*pair, index))]
    return found or [Finding(passed=True, message="The reply follows the rules.", score=0)]


def _of_ruling(rule: TextRule, ruling: Ruling, reply: SourceIndex) -> Finding | None:
    if ruling.ruled == "kept":
        return None
    if ruling.ruled != "broken":
        return _unread("the judge gave no verdict on one of them.")
    span = next(filter(None, map(reply.locate_words, ruling.quotes)), None)
    if span is None:
        message = f'The judge objects under the rule "{rule.text}", but quotes no words of the reply.'
        return Finding(passed=False, message=message, strength="suspicion", private=True)
    message = f'"{reply.text[slice(*span)]}" breaks the rule "{rule.text}"'
    return Finding(
        passed=False, message=message, headline=rule.message, span=span, withholds=True, private=True, advice=_REDO
    )


def _unread(cause: str) -> Finding:
    return Finding.skipped(f"The rules could not be checked: {cause}").model_copy(update={"withholds": True})
