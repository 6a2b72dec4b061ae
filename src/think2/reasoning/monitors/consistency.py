"""Whether a reply that was written for the caller gives the short answer that was checked."""

from typing import TYPE_CHECKING

from think2.answers.quantities import read_quantity
from think2.answers.statements import before_final_section
from think2.reasoning.monitors.side_calls import same_meaning
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.wording import gives_answer

if TYPE_CHECKING:
    from think2.reasoning.strategies.context import Context


class Consistency:
    name = "wording"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        is_short = attempt.is_reply and attempt.value is not None and not (attempt.is_prose or attempt.reading)
        return is_short and (_is_restated(attempt) or (bool(attempt.quantity) and _prose(attempt) != attempt.text))

    async def check(self, query: Query, attempt: Attempt, context: "Context") -> list[Finding]:
        prose = _prose(attempt)
        kept = await gives_answer(query, prose, attempt)
        is_mentioned = (attempt.value or "").casefold() in prose.casefold()
        if not _is_restated(attempt):
            # The last line is delivered too, and may go one step beyond the working.
            last = prose.rstrip(".").rpartition(". ")[2].rpartition("\n")[2]
            said = read_quantity(last)
            is_step = "=" in last or said is None or said.value in query.question
            kept = kept if not (is_mentioned or is_step) else None
        elif kept is None and not is_mentioned and context.can_call and not query.source_texts:
            # It is in other words or another language, or it is another answer. Sources have their own monitor.
            kept = await same_meaning(context, attempt.bare or "", prose)
        if kept is not False:
            return []
        return [Finding(passed=False, message=f"The reply does not keep to its own answer, {attempt.bare}.")]


def _is_restated(attempt: Attempt) -> bool:
    """Whether the line that names the answer was taken off the text."""
    return bool(attempt.calls) and attempt.text != attempt.calls[0].text


def _prose(attempt: Attempt) -> str:
    return attempt.text if _is_restated(attempt) else before_final_section(attempt.text)
