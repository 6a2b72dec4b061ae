"""Whether a reply in the caller's form still gives the answer that was checked."""

import re
from typing import Any

from think2.answers import marked_answers, units
from think2.answers.grounding import SourceIndex
from think2.answers.quantities import is_implied, read_quantity, same_quantity
from think2.answers.structured import leaves
from think2.reasoning.calls.reading import agree, read_value
from think2.reasoning.language import is_negated
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query

_EDGE = 1500
_WORD = re.compile(r"\w+")
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[\n，。；()—]| but ")
_FIGURE = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*")
_LIST_MARK = re.compile(r"(?m)^\W{0,4}(?:Step )?\d{1,2}[.):]")
_LINKING = frozenset({"the", "a", "an", "is", "are", "was", "were", "it", "its", "s", "of", "in", "on", "by", "answer"})


async def gives_answer(query: Query, text: str, checked: Attempt) -> bool | None:
    """True if the text gives this answer, False if it commits to another, and `None` if code cannot tell."""
    value = checked.value or ""
    if checked.quantity:
        quantity = read_quantity(text)
        if quantity and same_quantity(quantity, checked.quantity):
            # A bare number agrees with any unit, so one that the reply adds must be the question's or the working's.
            # A number that was only recalled is written out just to get its unit.
            seen = f"{query.question[-_EDGE:]}\n{checked.text[-_EDGE:]}"
            is_known = not query.has_figures or is_implied(quantity, seen)
            adds = not (checked.quantity.meanings or is_known) or (quantity.bound and not checked.quantity.bound)
            return None if adds or _denies(text, quantity.text) else True
        is_elsewhere = SourceIndex([text]).find(value) and not (quantity and quantity.value == value)
        if quantity and (not is_elsewhere or marked_answers(text, "number")):
            return False
        return False if _denies(text, value) else None
    read = read_value(query, text, "stop")
    if query.kind != "text":
        if read is None:
            return False if query.kind == "code" else None
        return await agree(read, value, query.kind)
    if _denies(text, value):
        return False
    said, answer, asked = (set(_WORD.findall(each.casefold())) for each in (text, value, query.question))
    if said == answer:
        return True
    # "The capital of Australia is Canberra" adds nothing to the question but the answer.
    is_restatement = answer <= said and not answer & (asked - _LINKING) and said <= answer | asked | _LINKING
    return True if is_restatement and not is_negated(text) else None


async def json_gives_answer(query: Query, value: Any, checked: Attempt) -> bool | None:
    """As `gives_answer`, for JSON. Any further figure in it must come from the question or the working."""
    scalars = [str(leaf) for _, leaf in leaves(value) if leaf is not None and not isinstance(leaf, bool)]
    known = SourceIndex([query.question, checked.text])
    short = [leaf for leaf in scalars if len(leaf) <= len(checked.value or "") + 20]
    if checked.quantity and checked.quantity.meanings and len(named := list(filter(units.named, short))) == 1:
        # The unit stands in a field of its own.
        is_read = [
            _FIGURE.fullmatch(leaf.lstrip("-")) and not SourceIndex([query.question]).find(leaf) for leaf in short
        ]
        short = [f"{leaf} {named[0]}" if joins else leaf for leaf, joins in zip(short, is_read, strict=True)]
    verdicts = [await gives_answer(query, leaf, checked) for leaf in short]
    if any(verdict is False and not known.find(leaf) for leaf, verdict in zip(short, verdicts, strict=True)):
        return False
    return True if True in verdicts else False if False in verdicts else None


def new_figures(query: Query, text: str, working: str) -> list[str]:
    """Figures in a reply that neither the conversation nor the checked working holds."""
    figures = _FIGURE.findall(_LIST_MARK.sub("", text))
    known = SourceIndex([working, query.question, *query.source_texts])
    return [figure for figure in dict.fromkeys(figures) if known.find(figure) is None]


def _denies(text: str, value: str) -> bool:
    """Whether the answer is mentioned only to be denied."""
    mention = re.compile(rf"(?<![\w.-]){re.escape(value)}(?!\w|[.,]\d)", re.IGNORECASE)
    clauses = [clause for clause in _CLAUSE_END.split(text) if mention.search(clause)]
    return bool(clauses) and not is_negated(value) and all(map(is_negated, clauses))
