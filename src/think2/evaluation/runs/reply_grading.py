"""Compares a reply to a recorded request with its right answer. What takes reading is left to the judge."""

from collections.abc import Mapping, Sequence
from typing import Any

from think2.answers.quantities import same_quantity, stated_quantities
from think2.answers.structured.grading import read_json
from think2.answers.structured.tool_calls import calls_as_json
from think2.answers.structured.values import canonical, leaves, parse
from think2.evaluation.items import Item
from think2.reasoning.calls.kinds import marked_answer
from think2.text.numbers import find_numbers
from think2.text.numerals import plain_numerals
from think2.text.quantities import Quantity, whole_quantity


def matches(item: Item, text: str, tool_calls: Sequence[Mapping[str, Any]]) -> bool | None:
    """Whether the reply is right, or `None` if code cannot tell."""
    kind, gold = item.gold_kind, item.gold[0]
    if kind == "tool_calls":
        return _same_fields(calls_as_json(tool_calls), gold) if tool_calls else False
    if tool_calls:
        # Typed words may describe a call, and typed JSON may be its arguments.
        return None if kind == "prose" or (kind == "json" and not item.query.schema) else False
    if kind == "json":
        return _same_fields(value, gold) if (value := read_json(text)) else False
    if kind == "number" and (wanted := bare_figure(gold)):
        return _same_figure(text, wanted)
    return _words(text) == _words(gold) or None


def bare_figure(text: str) -> Quantity | None:
    """The quantity, if it is the whole text. Digits that start with a zero are a code, such as a postcode."""
    is_code = text[:1] == "0" and text[1:2].isdigit()
    return None if is_code else whole_quantity(plain_numerals(text).removesuffix("."))


def _same_figure(text: str, wanted: Quantity) -> bool | None:
    if said := bare_figure(marked_answer(text) or text):
        is_converted = said.meanings and wanted.meanings and set(said.meanings).isdisjoint(wanted.meanings)
        return same_quantity(said, wanted) and bool(is_converted or said.amount == wanted.amount)
    # A sentence may deny the figure that it holds, and may give 0 as "free" or 1 as "a".
    numbers = find_numbers(text)
    if not numbers or wanted.amount in (0, 1) or any(abs(wanted.amount) in number.values for number in numbers):
        return None
    return None if any(same_quantity(each, wanted) for each in stated_quantities(text)) else False


def _same_fields(given: str, gold: str) -> bool | None:
    """`None` if the two differ only in free text, such as a reason or the body of a message."""
    said, wanted = dict(leaves(parse(given))), dict(leaves(parse(gold)))
    if said.keys() != wanted.keys():
        return False
    differing = [(said[keys], value) for keys, value in wanted.items() if canonical(said[keys]) != canonical(value)]
    if not differing:
        return canonical(parse(given)) == canonical(parse(gold))
    return None if all(_may_mean_the_same(*pair) for pair in differing) else False


def _may_mean_the_same(first: object, second: object) -> bool:
    """Two different single words are taken to be ids or enum values, unless they are in a script without spaces."""
    if not (isinstance(first, str) and isinstance(second, str)):
        return False
    return " " in first + second or not (first + second).isascii() or _words(first) == _words(second)


def _words(text: str) -> list[str]:
    return text.casefold().removesuffix(".").split()
