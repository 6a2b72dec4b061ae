"""Infers the kind of answer from a reply when the caller named none. This never changes the prompt."""

import re

from think2.answers import marked_answers, read_answer
from think2.answers.calculation import calculate
from think2.answers.code import fenced_blocks
from think2.answers.options import inline_options
from think2.answers.quantities import read_quantity
from think2.models.base import message_text
from think2.reasoning.records.query import Query, last_turn
from think2.text.caching import cached_if_short
from think2.text.numerals import FIGURE, plain_numerals
from think2.text.prose import first_sentence
from think2.text.quantities import whole_quantity

SHORT_ANSWER_WORDS = 6
JSON_OPENINGS = ("{", "[", "```json")

# In a long message, the request is at the start or the end.
_EDGE = 1500
_BRIEF_CHARS = 200
_EQUATION = re.compile(r"\d[^=≈\n]{0,60}[=≈][ *$€£\\]{0,6}-?\d")
_LIST_NUMBER = re.compile(r"(?m)^\W{0,4}\d{1,2}[.)] ")


def as_answered(query: Query, text: str) -> Query:
    """The query with its kind inferred from this reply. Unchanged if the whole reply is the answer."""
    if query.form == "short" or not text.strip():
        return query
    if query.schema or text.lstrip().startswith(JSON_OPENINGS):
        is_one_result = len(FIGURE.findall(text)) == 1 and not query.source_texts and _works_out_number(query, text)
        return query.inferred("number") if is_one_result and query.schema else query
    if query.is_question:
        if (calculation := calculate(query.question)) and (calculation.kind == "text" or _gives_result(query, text)):
            return query.inferred(calculation.kind)
        if (inline := inline_options(_edges(query.question))) and read_answer(text, "choice", options=inline[1]):
            return query.inferred("choice", inline[1])
    if "```" in text:
        return query.inferred("code") if "```py" in text and any(b.is_solution for b in fenced_blocks(text)) else query
    marked = marked_answer(text)
    is_number = marked and (marked.isdecimal() or whole_quantity(plain_numerals(marked)))
    if marked and "\\boxed" in text and not is_number:
        return query.inferred("math")
    if is_number or _works_out_number(query, text):
        return query.inferred("number")
    return query.inferred("text") if marked else query


@cached_if_short
def marked_answer(text: str) -> str | None:
    """The few words that a reply marks as its answer, as in "The final answer is 42"."""
    marked = marked_answers(text, "text")
    return marked[-1] if marked and len(marked[-1].split()) <= SHORT_ANSWER_WORDS else None


def asked_figures(query: Query) -> set[str]:
    """The numbers in the question and in the previous exchange, which a follow-up ("And half of that?") may use."""
    if not query.is_question:
        return set()
    end = last_turn(query.messages) + 1
    turns = (message for message in query.messages[max(0, end - 3) : end] if message["role"] in ("user", "assistant"))
    return {figure for turn in turns for figure in figures_in(message_text(turn))}


@cached_if_short
def figures_in(text: str) -> frozenset[str]:
    return frozenset(FIGURE.findall(plain_numerals(_LIST_NUMBER.sub("", _edges(text)))))


def _gives_result(query: Query, text: str) -> bool:
    """True if the reply gives a result and does not just repeat the question's numbers, as a title might."""
    is_new = bool(figures_in(text) - figures_in(query.question)) or len(text.split()) == 1 or "=" in text
    return (is_new or marked_answer(text) is not None) and read_quantity(text) is not None


def _works_out_number(query: Query, text: str) -> bool:
    """True if the reply shows a calculation, or opens with a new number that may be derived from the question's."""
    if not FIGURE.search(text) or not (given := asked_figures(query)):
        return False
    if _EQUATION.search(text):
        return True
    is_brief = len(text) <= _BRIEF_CHARS
    new = figures_in(text if is_brief else first_sentence(text.strip())) - given
    if not new or all(any(figure in source for source in query.source_texts) for figure in new):
        return False
    is_bare = len(text.split()) <= SHORT_ANSWER_WORDS or marked_answer(text) is not None
    asked = figures_in(query.question)
    follows_up = is_brief and not asked and not given.isdisjoint(figures_in(text))
    return is_bare or len(asked) > 1 or follows_up


def _edges(text: str) -> str:
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"
