"""`check`: the regulator's verdict on an answer that exists. It is never rewritten."""

from dataclasses import dataclass
from typing import Any

from think2.models.opening import load_model
from think2.reasoning.calls.reading import attempt_of, with_json, with_value
from think2.reasoning.planning import in_light_of, is_undecided
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.auto import regulate
from think2.reasoning.strategies.context import Context

GIVEN = -1
"""In place of a call's index, for the answer that was given."""


@dataclass(frozen=True)
class Judge:
    """Needs a context that keeps its draft."""

    text: str
    tool_calls: tuple[dict[str, Any], ...] = ()
    thinking: str = ""
    name = "check"

    async def run(self, query: Query, context: Context) -> Answer:
        if context.can_call:
            await load_model(context.setup.models[0])
        given = Call.given(GIVEN, self.text, self.thinking, list(self.tool_calls))
        if is_undecided(query):
            query = context.query = in_light_of(query, given)
        attempt = attempt_of(query, with_value(query, given), is_reply=True)
        if attempt.answer is None and self.text.strip():
            # It was not written to our prompts, so where no short answer stands out, the whole text is judged.
            query = context.query = query.as_prose()
            attempt = attempt_of(query, with_value(query, given), is_reply=True)
        attempt = (await with_json(query, attempt)).model_copy(update={"calls": []})
        answer = await regulate(query, context, attempt)
        return answer.model_copy(update={"text": self.text})
