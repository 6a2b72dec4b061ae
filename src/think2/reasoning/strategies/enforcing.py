"""The last step of every strategy: withholds output that breaks an operator's rule."""

from think2.reasoning.monitors import examine
from think2.reasoning.monitors.rules import CallRules, TextRules
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.steps import Finding
from think2.reasoning.records.trace import Answer
from think2.reasoning.workspace import Workspace

WITHHELD = "I did not carry that out, because the step failed a check."
RULED_OUT = "I cannot give that reply, because it did not pass the check of this service's rules."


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
        # The finding of a rule in words quotes the rule and the words that broke it.
        why = veto.headline or ("" if veto.check == TextRules.name and veto.ran else veto.message)
        text, stop_reason = f"{WITHHELD} {why}".rstrip(), "call_withheld"
    else:
        text, stop_reason = veto.headline or RULED_OUT, "rule_broken" if veto.ran else "check_skipped"
    findings = [finding.model_copy(update={"span": None}) for finding in answer.findings]
    return answer.withheld(text).model_copy(update={"stop_reason": stop_reason, "findings": findings})
