"""What checking did to one recorded answer, and what it added to the first reply alone."""

from typing import Literal, NamedTuple

from think2.evaluation.runs.store import CHECK
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import Answer

Action = Literal["repaired", "corrected", "withheld", "unsure"]
"""The first three are faults that were caught. `unsure`: withheld with no confirmed fault."""

_WITHHOLDING = ("call_withheld", "rule_broken", "blocked")


class Effect(NamedTuple):
    """The columns of `effects` that follow its key, time and status."""

    action: Action | None
    first_tokens: int
    added_tokens: int
    first_seconds: float
    added_seconds: float
    first_cost: float | None
    added_cost: float | None
    """Both are `None` if a call has no price."""


def effect_of(answer: Answer) -> Effect:
    usage, first = answer.usage, _first_reply(answer)
    tokens = first.prompt_tokens + first.completion_tokens if first else 0
    seconds, cost = (first.seconds, first.cost or 0.0) if first else (0.0, 0.0)
    is_priced = usage.cost is not None or not usage.calls
    return Effect(
        action=_action(answer),
        first_tokens=tokens,
        added_tokens=usage.total_tokens - tokens,
        first_seconds=seconds,
        added_seconds=max(0.0, usage.seconds - seconds),
        first_cost=cost if is_priced else None,
        added_cost=(usage.cost or 0.0) - cost if is_priced else None,
    )


def has_appended_correction(answer: Answer) -> bool:
    """True if its text is a faulty streamed reply followed by a correction."""
    trace = answer.trace
    return any(each.evidence and each.evidence.appended and each.call == trace.answer_call for each in trace.attempts)


def _first_reply(answer: Answer) -> Call | None:
    """The call that the caller would have paid for with no checking. An answer given to `check` has none."""
    trace = answer.trace
    if trace.strategy == CHECK:
        return None
    replies = (each.call for each in trace.attempts if not (each.evidence and each.evidence.witness))
    index = next(replies, trace.answer_call)
    return next((call for call in trace.calls if call.index == index), trace.calls[0] if trace.calls else None)


def _action(answer: Answer) -> Action | None:
    trace = answer.trace
    if trace.strategy == CHECK:
        return None
    is_vetoed = any(finding.withholds and not finding.ran for finding in answer.findings)
    if answer.status == "abstained" or answer.stop_reason in _WITHHOLDING or is_vetoed:
        return "withheld" if any(finding.is_confirmed_fault for finding in trace.findings) else "unsure"
    replies = [(each.call, each.evidence) for each in trace.attempts if each.evidence and not each.evidence.witness]
    # Dropping a faulty tool call makes a second attempt from the same call.
    delivered = next((evidence for call, evidence in reversed(replies[1:]) if call == trace.answer_call), None)
    if delivered is None or delivered.faulty:
        return None
    if delivered.appended:
        return "corrected"
    if any(finding.is_confirmed_fault for finding in answer.findings):
        return None
    first = replies[0][1]
    was_outvoted = delivered.saw_witness or (first.form != "unique" and first.answer != delivered.answer)
    return "repaired" if first.faulty or was_outvoted else None
