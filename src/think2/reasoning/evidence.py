"""From an examined attempt to the plain data that the policy weighs."""

from typing import Literal

from think2.reasoning.policy import Evidence
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query

# Two longer texts always differ in some detail, so that a model calls them the same says little of either.
_COMPARABLE_CHARS = 400

Form = Literal["value", "structured", "unique"]


def form_of(query: Query, attempt: Attempt) -> Form:
    if attempt.tool_calls or attempt.reading:
        return "structured"
    # In place of a faulty call, the model may ask for what it lacks. A second way to ask would confirm nothing.
    if query.kind == "code" or (query.tools and attempt.is_prose and attempt.repairs is not None):
        return "unique"
    # Two samples may invent the same thing, so against sources only a number is confirmed by agreement.
    if (compared := attempt.results.get("sources")) and not (attempt.quantity and compared.verdict == "passes"):
        return "unique"
    is_long = len(attempt.answer or "") > _COMPARABLE_CHARS or "```" in (attempt.answer or "")
    is_unfinished = attempt.is_reply and any(call.finish_reason == "length" for call in attempt.calls)
    return "unique" if attempt.is_prose and (query.form == "open" or is_long or is_unfinished) else "value"


def evidence_of(query: Query, attempt: Attempt, key: str | None, *, spent: int) -> Evidence:
    first = attempt.calls[0] if attempt.calls else None
    results = attempt.results
    proofs = [result.verdict == "proves" for result in results.values() if result.verdict in ("proves", "refutes")]
    claims = [finding.passed for finding in attempt.findings if finding.check == "claim"]
    return Evidence(
        rung=attempt.rung,
        answer=key,
        form=form_of(query, attempt),
        tokens=first.completion_tokens if first else 0,
        spent=spent,
        cut_off=attempt.cut_off,
        declined=key is None and not attempt.cut_off and not attempt.is_program,
        monitors=results,
        logprob=first.logprob if first else None,
        repairs=attempt.repairs,
        slips=results["arithmetic"].faults if "arithmetic" in results else 0,
        verified=all(proofs) if proofs else None,
        claims=sum(claims) / len(claims) if claims else None,
    )
