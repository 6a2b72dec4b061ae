"""A question that is itself a calculation is computed, which proves or refutes the answer."""

from typing import TYPE_CHECKING

from think2.answers.calculation import Calculation, calculate
from think2.models.base import message_text
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding

if TYPE_CHECKING:
    from think2.reasoning.strategies.context import Context

_PROOF_SCORE = 3.0


class ExactCalculation:
    name = "calculation"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        is_asked = query.messages[-1]["role"] == "user" and query.kind in ("number", "math", "text")
        has_answer = attempt.answer is not None and not (attempt.tool_calls or attempt.reading)
        return is_asked and has_answer and _calculation(query) is not None

    async def check(self, query: Query, attempt: Attempt, context: "Context") -> list[Finding]:
        calculation = _calculation(query)
        assert calculation is not None
        given = attempt.quantity.text if attempt.quantity else attempt.answer or ""
        agrees = calculation.agrees(f"about {given}" if attempt.quantity and attempt.quantity.approximate else given)
        if agrees is None:
            return []
        message = f"{calculation.statement}." if agrees else f"{calculation.statement}, not {given:.80}."
        return [Finding(passed=agrees, message=message, strength="proof", score=_PROOF_SCORE if agrees else 0)]


def _calculation(query: Query) -> Calculation | None:
    earlier = [message_text(message) for message in query.messages[:-1] if message["role"] != "assistant"]
    return calculate(query.question, "\n".join([*earlier, *query.sources]))
