"""The judge: a model rules on each claim of prose, JSON or a tool call, and code verifies its evidence."""

import math

from think2.answers.structured import ToolCall
from think2.checks.claims import Claim, call_claims, json_claims, prose_claims
from think2.models.advice import is_small
from think2.models.threads import in_daemon
from think2.reasoning.monitors import small_judge, sources, tool_calls
from think2.reasoning.monitors.base import score_for
from think2.reasoning.monitors.claim_findings import DISREGARDED, REDO, claim_finding, closed
from think2.reasoning.monitors.fields import json_in
from think2.reasoning.monitors.judging import Hearing, Subject, hear, quotable_texts
from think2.reasoning.monitors.tool_effects import read_only_tools
from think2.reasoning.policy import EFFORTS
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.workspace import Workspace

MAX_JUDGED_CHARS = 100_000
SURE, UNLIKELY = 0.85, 0.5
"""A judge's probability of `SURE` or more can confirm a reply. Below `UNLIKELY`, its objections are faults."""

_MOST_CERTAIN = 0.98


class Judge:
    name = "judge"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        if attempt.is_witness or attempt.is_program or attempt.cut_off or attempt.answer is None:
            return False
        # Proving one number does not cover the rest of a reply, so only a proved bare answer skips the judge.
        if any(finding.is_confirmed_fault for finding in attempt.findings) or (attempt.is_decided and attempt.bare):
            return False
        return bool(attempt.tool_calls or query.source_texts) or json_in(query, attempt) is not None

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        for earlier in context.attempts:
            said = [finding for finding in earlier.findings if finding.check == self.name and finding.ran]
            if said and (earlier.answer, earlier.text) == (attempt.answer, attempt.text):
                return said
        is_too_small = is_small(context.setup.models[context.setup.judges_place].name)
        try:
            if context.can_call and is_too_small and (attempt.tool_calls or json_in(query, attempt) is not None):
                return [small_judge.NOT_ASKED]
            if not (context.can_call and await _is_called_for(query, attempt, context)):
                return []
            if max(len(attempt.text), len(attempt.answer or "")) > MAX_JUDGED_CHARS:
                return [Finding.skipped(f"The reply is over {MAX_JUDGED_CHARS:,} characters, and was not judged.")]
            subject, claims = await in_daemon(lambda: _claims_of(query, attempt))
            if not (claims and quotable_texts(query, subject)):
                return []
            if is_too_small:
                return await small_judge.findings(context, attempt, claims)
            hearing = await hear(context, attempt, subject, claims)
        except Exception as error:
            if not context.is_recoverable(error):
                raise
            return [Finding.skipped(f"The judge did not answer: {context.cause_of(error)}")]
        return _findings(subject, claims, hearing) if hearing else [Finding.skipped(DISREGARDED.message)]


async def _is_called_for(query: Query, attempt: Attempt, context: Workspace) -> bool:
    """Whether to call the judge. At low effort, and for read-only tools, only if the screen finds a problem."""
    if context.setup.effort > EFFORTS["low"]:
        if not attempt.tool_calls or not query.tools or context.keep_draft:
            return True
        called = {ToolCall.read(call).name for call in attempt.tool_calls}
        if not called <= await read_only_tools(context, query.tools):
            return True
    suspects = tool_calls.suspects if attempt.tool_calls else sources.suspects
    return await in_daemon(lambda: suspects(query, attempt))


def _claims_of(query: Query, attempt: Attempt) -> tuple[Subject, list[Claim]]:
    if attempt.tool_calls:
        return "calls", [*call_claims([*map(ToolCall.read, attempt.tool_calls)]), *prose_claims(attempt.text)]
    value = json_in(query, attempt)
    return ("reply", prose_claims(attempt.text)) if value is None else ("json", json_claims(value))


def _findings(subject: Subject, claims: list[Claim], hearing: Hearing) -> list[Finding]:
    is_unlikely, advice = hearing.chance < UNLIKELY, REDO if subject == "reply" else None
    found = []
    for claim, ruling, verified in zip(claims, hearing.rulings, hearing.verified, strict=True):
        if ruling.ruled != "none" or claim.path:
            is_shown = verified.is_confirmed if ruling.ruled == "contradicted" else hearing.saw_all
            finding = claim_finding(claim, ruling, verified, ruling.rejects and is_shown and is_unlikely)
            clears = finding.passed or (verified.is_credible and hearing.chance >= SURE)
            found.append(finding.model_copy(update={"clears": clears}))
    if hearing.whole.rejects:
        message = closed(f"The judge objects: {hearing.whole.reason or 'it does not do what was asked'}")
        is_fault = is_unlikely and hearing.saw_all
        found.append(Finding(passed=False, message=message, strength="evidence" if is_fault else "hint"))
    found.sort(key=lambda finding: (finding.passed, not finding.is_fault))
    return [
        each.model_copy(update={"judged": True, "advice": advice})
        for each in (*found, _summary(subject, found, hearing))
    ]


def _summary(subject: Subject, found: list[Finding], hearing: Hearing) -> Finding:
    chance = min(max(hearing.chance, 1 - _MOST_CERTAIN), _MOST_CERTAIN)
    message = f"The judge puts the chance that it is right at {hearing.chance:.0%}."
    summary = Finding(passed=False, message=message, strength="hint", score=score_for(math.log(chance / (1 - chance))))
    if hearing.chance < UNLIKELY:
        return summary.model_copy(update={"strength": "hint" if any(f.is_fault for f in found) else "suspicion"})
    if hearing.chance < SURE or hearing.whole.ruled != "ok" or not all(finding.passed for finding in found):
        return summary
    # Small talk, or a poem, has nothing for a source to confirm.
    has_evidence = subject == "calls" or any(each.quotes or each.calculation for each in hearing.verified)
    return summary.model_copy(update={"passed": True, "strength": "evidence" if has_evidence else "hint"})
