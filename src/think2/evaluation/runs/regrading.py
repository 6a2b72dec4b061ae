"""Bringing stored results up to date without calling a model: new grades, or new prices."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from think2.answers import Outcome
from think2.evaluation.items import Item
from think2.evaluation.runs.scoring import Grader
from think2.evaluation.runs.store import Store, writing
from think2.reasoning.calls.reading import read_value
from think2.reasoning.records.trace import Answer
from think2.settings import Prices


async def rescore(folder: Path, *, unsafe_code: bool) -> Counter[tuple[Outcome, Outcome]]:
    """Read every answer again and grade it with today's graders. Count the outcomes, as (before, after).

    What a judge decided stays, since only the judge could decide it again.
    """
    grader, changes = Grader(unsafe_code=unsafe_code), Counter[tuple[Outcome, Outcome]]()
    with writing(folder) as store, store.transaction():
        for stored in store.results():
            old = new = stored.score
            if stored.answer is not None and old.graded_by != "judge":
                item = stored.item
                if old.previous is not None:
                    fields = {**item.query.fields, "previous_answer": old.previous}
                    item = replace(item, query=replace(item.query, fields=fields))
                answer = _read_again(item, stored.answer)
                new = (await grader.score(item, answer))._replace(previous=old.previous, fitted=old.fitted)
                if item.review:
                    new = new._replace(previous_outcome=(await grader.grade(item, old.previous))[0])
                if new != old:
                    store.save(stored.key, stored.strategy, new, answer)
            changes[old.outcome, new.outcome] += 1
    return changes


def _read_again(item: Item, answer: Answer) -> Answer:
    shown = answer.trace.answer_call
    calls = {call.index: call for call in answer.trace.calls}
    if shown is None or not item.gold or answer.status == "abstained":
        return answer
    source = calls[shown]
    while (following := calls.get(source.index + 1)) and following.purpose == "conclude":
        source = following
    if source.value != answer.value:
        return answer  # the strategy worked its value out by itself
    source = source.model_copy(update={"value": read_value(item.query, source.text, source.finish_reason)})
    trace = answer.trace.model_copy(update={"calls": list((calls | {source.index: source}).values())})
    return answer.model_copy(update={"value": source.value, "trace": trace})


def reprice(store: Store, prices: Mapping[str, Prices]) -> None:
    """Prices change no answer, so they may be given late; all results then use the new ones."""
    store.put_prices(prices)
    for stored in store.results():
        answer = stored.answer
        if answer is None or any(call.model not in prices for call in answer.trace.calls):
            continue
        calls = [call.model_copy(update={"cost": call.priced(prices[call.model])}) for call in answer.trace.calls]
        cost = sum(call.cost or 0 for call in calls)
        trace, usage = answer.trace.model_copy(update={"calls": calls}), answer.usage.model_copy(update={"cost": cost})
        answer = answer.model_copy(update={"trace": trace, "usage": usage})
        store.save(stored.key, stored.strategy, stored.score._replace(cost=cost), answer)
