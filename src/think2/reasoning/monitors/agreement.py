"""Sorting attempts into groups that give the same answer."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from think2.answers.structured import ToolCall
from think2.answers.structured.comparing import field_votes, same_value
from think2.answers.structured.fields import MAX_FIELDS
from think2.answers.structured.values import shown
from think2.answers.values import same_value as same_moment
from think2.reasoning.calls.reading import SHORT_ANSWER_WORDS, agree, same_quantities
from think2.reasoning.evidence import form_of
from think2.reasoning.monitors.side_calls import same_meaning
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding

if TYPE_CHECKING:
    from think2.reasoning.strategies.context import Context

_RIVALS_COMPARED = 3


class Agreement:
    def __init__(self, query: Query, context: "Context", *, by_meaning: bool = True) -> None:
        self.groups: dict[str, list[Attempt]] = {}
        self.failure: Exception | None = None
        """What stopped a comparison by the model. The answers then count as different."""
        self._query, self._context, self._by_meaning = query, context, by_meaning

    async def key(self, attempt: Attempt) -> str | None:
        """Add the attempt to its group, and say whether it confirms an earlier one."""
        had_answers = bool(self.groups)
        key = await self.add(attempt)
        if key and had_answers and attempt.repairs is None and form_of(self._query, attempt) != "unique":
            agrees = len(self.groups[key]) > 1
            message = "An earlier attempt gave the same answer." if agrees else "No earlier attempt gave this answer."
            self._context.emit(Finding(check="agreement", passed=agrees, message=message, call=attempt.call))
        return key

    async def add(self, attempt: Attempt) -> str | None:
        """The name of the group that the attempt joins, or `None` if it gives no answer."""
        if attempt.answer is None:
            return None
        key = await self._matching_key(attempt) or self._new_key(attempt)
        self.groups.setdefault(key, []).append(attempt)
        return key

    def _new_key(self, attempt: Attempt) -> str:
        said = attempt.quantity.text if attempt.quantity else attempt.answer or ""
        is_short = not attempt.is_prose and (self._query.kind != "text" or len(said.split()) <= SHORT_ANSWER_WORDS)
        quotable = is_short and form_of(self._query, attempt) == "value" and not said.startswith("#")
        return said if quotable and said not in self.groups else f"#{len(self.groups)}"

    async def _matching_key(self, attempt: Attempt) -> str | None:
        for key, members in self.groups.items():
            if await self._joins(members, attempt):
                return key
        if not (self._by_meaning and self._query.kind == "text" and form_of(self._query, attempt) == "value"):
            return None
        rivals = [pair for pair in self.groups.items() if form_of(self._query, pair[1][0]) == "value"]
        for key, [first, *_] in sorted(rivals, key=lambda pair: -len(pair[1]))[:_RIVALS_COMPARED]:
            try:
                if await same_meaning(self._context, first.answer or "", attempt.answer or ""):
                    return key
            except Exception as error:
                if not self._context.is_recoverable(error):
                    raise
                self.failure = error
                break
        return None

    async def _joins(self, members: list[Attempt], attempt: Attempt) -> bool:
        first = members[0]
        if first.tool_calls or attempt.tool_calls or (first.reading and attempt.reading):
            ours, theirs = first.structure, attempt.structure
            if ours is None or theirs is None or bool(first.tool_calls) != bool(attempt.tool_calls):
                return first.answer == attempt.answer
            return await asyncio.to_thread(same_value, ours, theirs)
        if attempt.quantity and first.quantity:
            # A bare 3.2 agrees with 3.2 MB and with 3.2 GB, so it must not join the two.
            return await same_quantities(attempt.quantity, [each.quantity for each in members if each.quantity])
        if attempt.is_prose or first.is_prose:
            return (first.answer or "").casefold().split() == (attempt.answer or "").casefold().split()
        if self._query.kind == "number" and same_moment(first.answer or "", attempt.answer or ""):
            return True  # 3:15 pm and 15:15
        return await agree(first.answer or "", attempt.answer or "", self._query.kind)


async def field_agreement(best: Attempt, others: Sequence[Attempt]) -> list[Finding]:
    """For JSON or tool calls, how far the other independent attempts agree on each field."""
    return (
        await asyncio.to_thread(_field_findings, best, others) if others and (best.reading or best.tool_calls) else []
    )


def _called(attempt: Attempt) -> list[str]:
    return sorted(ToolCall.read(call).name for call in attempt.tool_calls)


def _field_findings(best: Attempt, others: Sequence[Attempt]) -> list[Finding]:
    alike = [other for other in others if _called(other) == _called(best)]
    unlike = [other for other in others if _called(other) != _called(best)]
    found = []

    def add(passed: bool, message: str, path: str | None = None) -> None:
        found.append(
            Finding(check="agreement", passed=passed, message=message, path=path, call=best.call, strength="hint")
        )

    for names, count in Counter(", ".join(_called(other)) for other in unlike).items():
        add(False, f"{count} of {1 + len(others)} attempts call {names or 'no tool':.200} instead.")
    values = [value for other in alike if (value := other.structure) is not None]
    for votes in islice(field_votes(best.structure, values), MAX_FIELDS) if values and best.structure else ():
        # A call's arguments stand under its place and its name.
        field = replace(votes.field, keys=votes.field.keys[2:]) if best.tool_calls else votes.field
        said = f"{votes.agreeing} of {1 + len(values)} attempts give {shown(field.value)} for {field.label}"
        rest = "".join(f"; {count} {'gives' if count == 1 else 'give'} {v}" for v, count in votes.others.most_common(3))
        if field.keys:
            add(not rest, f"{said}{rest}.", field.path)
    return found
