"""What a gathered attempt would have come to, had its thinking been stopped at each probe."""

from think2.answers import Outcome, asame_answer
from think2.evaluation.fitting import Gathered
from think2.evaluation.fitting.thoughts import Thought
from think2.evaluation.items import Item
from think2.evaluation.runs.scoring import Grader
from think2.models.base import estimate_tokens
from think2.reasoning.calls.reading import read_value
from think2.reasoning.policy import Evidence
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import Trace
from think2.reasoning.watchers.stop_rule import Trial


async def thoughts_of(item: Item, trace: Trace, question: Gathered, grader: Grader, model: str) -> dict[int, Thought]:
    """By the index of the attempt, for those that `model` made."""
    calls = {call.index: call for call in trace.calls if call.probes and call.model == model}
    keys = {a.value: a.evidence.answer for a in trace.attempts if a.value and a.evidence}
    key_of: dict[str | None, str | None] = {None: None}
    is_right: dict[str | None, bool] = {None: False}
    for said in {probe.answer for call in calls.values() for probe in call.probes if probe.answer}:
        value = read_value(item.query, f"The final answer is $\\boxed{{{said}}}$", "stop") or said
        same = [key for known, key in keys.items() if await asame_answer(known, value, item.query.kind)]
        key_of[said] = same[0] if same else value
        is_right[said] = (await grader.grade(item, value))[0] is Outcome.correct
    return {
        index: Thought(
            question=question.id,
            trials=[Trial(**probe.model_dump(include=set(Trial.model_fields))) for probe in call.probes],
            right=[is_right[probe.answer] for probe in call.probes],
            ends_right=question.correct[index],
            if_stopped=[
                _stopped(question.attempts[index], call, n, key_of[probe.answer]) for n, probe in enumerate(call.probes)
            ],
        )
        for index, attempt in enumerate(trace.attempts)
        if (call := calls.get(attempt.call))
    }


def _stopped(whole: Evidence, call: Call, stop: int, key: str | None) -> Evidence:
    made, last = call.probes[: stop + 1], call.probes[stop]
    tokens = last.after + sum(probe.completion_tokens for probe in made) + estimate_tokens(call.text)
    spent = whole.spent - call.completion_tokens + tokens
    if call.cost is not None:
        # The request for the reply sends what the last probe sent, which is about half of what that one counts.
        spent += sum(probe.prompt_tokens for probe in made) + last.prompt_tokens // 2 - call.prompt_tokens
    # What the monitors found in the reply holds only if the answer is the same.
    monitors = whole.monitors if key == whole.answer else {}
    changes = {"answer": key, "tokens": tokens, "spent": spent, "monitors": monitors}
    return whole.model_copy(update=changes | {"cut_off": False, "declined": False})
