"""Majority vote over independent chains of thought."""

import asyncio

from think2.reasoning.calls.budget import stop_reason_for
from think2.reasoning.calls.reading import attempt_of, with_json
from think2.reasoning.monitors import callers_monitors, exact_monitors, examine
from think2.reasoning.monitors.agreement import Agreement, field_agreement
from think2.reasoning.policy import Status
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.events import Call, Finding
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.context import Context

_AT_ONCE = 16
_SPLITS_TOLD = 3


class Vote:
    name = "vote"

    async def run(self, query: Query, context: Context) -> Answer:
        wanted = context.settings.samples
        context.route("vote", f"The answer given most often in {wanted} samples wins.")
        calls, failure = await _sample(context, wanted)
        agreement = Agreement(query, context, by_meaning=False)
        attempts = [await with_json(query, attempt_of(query, call)) for call in calls]
        worded = [attempt for attempt in attempts if not (attempt.tool_calls or attempt.reading)]
        is_open = query.form == "open" or (query.form != "short" and bool(query.tools))
        for attempt in attempts:
            if attempt.tool_calls or (attempt.value is not None and (attempt.reading or not is_open)):
                await agreement.add(attempt)
        leaders = max(agreement.groups.values(), key=len, default=[])
        # Open replies cannot be compared, but they all vote against calling a tool.
        if is_open and len(worded) > len(leaders):
            return await context.conclude(next((a for a in worded if a.answer), worded[0]).calls[0])
        if not leaders or wanted == 1:
            return await context.conclude(leaders[0].calls[0] if leaders else calls[0])

        best = await _soundest(query, context, leaders)
        has_majority = len(leaders) * 2 > len(calls) > 1
        tally = f"{len(leaders)} of {len(calls)} samples give this answer."
        split = Finding(check="agreement", passed=has_majority, message=tally, call=best.call, strength="hint")
        context.emit(split)
        faults = [finding.message for finding in best.faults]
        by_field = await field_agreement(best, [attempt for attempt in attempts if attempt.call != best.call])
        dissent = [finding.message for finding in by_field if not finding.passed][:_SPLITS_TOLD]
        best = best.model_copy(update={"findings": [split, *by_field, *best.findings]})
        status: Status = "checked" if has_majority and not faults and not failure else "doubtful"
        # Samples make up the same value, and leave out the same row.
        if status == "checked" and best.structure and any(r.verdict == "warns" for r in best.results.values()):
            status = "unchecked"
        stop_reason = "no_majority" if not has_majority else "check_failed" if faults else "majority"
        if failure:
            stop_reason = stop_reason_for(failure)
        why = " ".join([tally, *dissent, *faults, *([str(failure)] if failure else [])])
        return context.answer(
            best, status, stop_reason, why, confidence=len(leaders) / len(calls) if len(calls) > 1 else None
        )


async def _soundest(query: Query, context: Context, leaders: list[Attempt]) -> Attempt:
    """The first whole sample. Where its working is false, another stands in only if its own working holds."""
    first, *others = sorted(leaders, key=lambda attempt: attempt.cut_off)
    best = await examine(query, first, context, exact_monitors())
    for other in others if best.faults else ():
        other = await examine(query, other, context, exact_monitors())
        if not other.faults and other.results.keys() >= best.results.keys():
            best = other
            break
    return await examine(query, best, context, callers_monitors(query, context.setup))


async def _sample(context: Context, wanted: int) -> tuple[list[Call], Exception | None]:
    """Separate requests with separate seeds, since many servers refuse or ignore `n`."""
    query, numbers = context.query, iter(range(wanted))
    # Tool calls and extracted JSON are voted on as the caller would get them.
    is_reply = bool(query.tools or query.schema) and query.form != "short"
    messages = context.setup.prompts.with_schema(query, context.prompt("plain")) if is_reply else context.prompt("cot")
    calls: list[Call] = []
    failures: list[Exception] = []

    async def draw() -> None:
        try:
            while not failures and (number := next(numbers, None)) is not None:
                calls.append(
                    await context.call(
                        messages, purpose="sample", sample=number, is_reply=is_reply or None, tool_calls="return"
                    )
                )
        except Exception as error:
            failures.append(error)

    await asyncio.gather(*(draw() for _ in range(min(wanted, _AT_ONCE))))
    for failure in failures:
        if not (calls and context.is_recoverable(failure)):
            raise failure
    return sorted(calls, key=lambda call: call.index), failures[0] if failures else None
