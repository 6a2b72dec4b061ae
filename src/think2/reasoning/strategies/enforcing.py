"""The last step of every strategy: withholds output that breaks an operator's rule."""

from typing import Any

from think2.reasoning.monitors import examine
from think2.reasoning.monitors.rules import CallRules, TextRules
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.steps import Finding
from think2.reasoning.records.trace import CHECK, Answer
from think2.reasoning.workspace import Workspace

WITHHELD = "I did not carry that out, because the step failed a check."
RULED_OUT = "I cannot give that reply, because it did not pass the check of this service's rules."
_RULES_UNCHECKED = "I cannot give a reply now, because this service's rules could not be checked."
_OBJECTED = "The judge objected under one of this service's rules."
_NOT_SHOWN = "The steps are not shown, because this service has rules on what a reply may say."


async def examined_by_rules(answer: Answer, context: Workspace) -> Attempt:
    """The answer as an attempt, with the rules' findings."""
    index = -1 if answer.trace.answer_call is None else answer.trace.answer_call
    attempt = Attempt(call=index, value=answer.value, text=answer.text, tool_calls=answer.tool_calls, is_prose=True)
    if (answer.status == "abstained" and not context.keep_draft) or answer.stop_reason == "call_withheld":
        return attempt  # the text is our own
    attempt = await examine(context.query, attempt, context, [CallRules()])
    if attempt.faults:
        return attempt
    if found := [finding for finding in answer.findings if finding.check == TextRules.name]:
        return attempt.model_copy(update={"findings": found})
    return await examine(context.query, attempt, context, [TextRules()])


def withheld_for(answer: Answer, veto: Finding) -> Answer:
    """Replace the answer with a sentence that explains why, since a caller may act on it whatever its status."""
    if answer.tool_calls:
        text, stop_reason = f"{WITHHELD} {veto.headline or veto.public_message}".rstrip(), "call_withheld"
    elif veto.ran:
        text, stop_reason = veto.headline or RULED_OUT, "rule_broken"
    else:
        text, stop_reason = _RULES_UNCHECKED, "check_skipped"
    findings = [finding.model_copy(update={"span": None}) for finding in answer.findings]
    return answer.withheld(text).model_copy(update={"stop_reason": stop_reason, "findings": findings})


def without_drafts(answer: Answer) -> Answer:
    """The answer for a caller who is bound by rules in words: it reveals no rule, and no text that they withheld.

    A reply that the caller sent to be checked is never withheld, so all its findings stay.
    """
    is_replaced = answer.status == "abstained" or answer.stop_reason in ("blocked", "call_withheld")
    is_replaced |= answer.trace.strategy != CHECK and any(finding.withholds for finding in answer.findings)
    findings = [
        finding.model_copy(update={"message": finding.public_message or _OBJECTED})
        for finding in answer.findings
        if finding.withholds or not is_replaced
    ]
    blanks: dict[str, Any] = {"text": "", "thinking": "", "value": None, "tool_calls": [], "probes": [], "messages": []}
    calls = [call.model_copy(update=blanks) for call in answer.trace.calls]
    steps: dict[str, Any] = {name: [] for name in ("routes", "findings", "revisions", "attempts")}
    trace = answer.trace.model_copy(update={**steps, "calls": calls, "conclusion": _NOT_SHOWN})
    return answer.model_copy(update={"findings": findings, "trace": trace})
