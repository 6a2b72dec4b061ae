"""`check`: runs the regulator on an existing answer, without rewriting it."""

from dataclasses import dataclass, replace
from typing import Any

from think2.models.opening import load_model
from think2.reasoning.calls.reading import read_attempt, read_value
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import CHECK, Answer
from think2.reasoning.regulator import Regulator
from think2.reasoning.strategies.auto import regulate
from think2.reasoning.strategies.context import Context

GIVEN = -1
"""The call index used for the given answer."""


@dataclass(frozen=True)
class GivenAnswer:
    """The strategy that checks a given answer. It needs a context with `keep_draft` set."""

    text: str
    tool_calls: tuple[dict[str, Any], ...] = ()
    thinking: str = ""
    name = CHECK

    async def run(self, query: Query, context: Context) -> Answer:
        if context.can_call:
            await load_model(context.setup.models[0])
        value = read_value(query, self.text, "stop")
        if value is None and query.form == "short" and self.text.strip():
            # The answer did not follow think2's format, so with no short answer found, check the whole text.
            query = context.query = replace(query, kind="text", form="open", options=())
        given = Call.given(GIVEN, self.text, self.thinking, list(self.tool_calls)).model_copy(update={"value": value})
        regulator = Regulator(context, judging=True)
        await regulator.monitor(await read_attempt(query, given), regulator.plan.policy.ladder[0], calls=[])
        return (await regulate(context, regulator)).model_copy(update={"text": self.text})
