"""The quantity that a reply commits to, and whether two quantities are the same."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

from think2.answers import number
from think2.answers.extraction import committed, visible_reply
from think2.answers.markers import Mark
from think2.text.numerals import NUMERAL, plain_numerals
from think2.text.prose import MAX_STATEMENT_CHARS
from think2.text.quantities import Quantity, is_implied, quantity_at, same_quantity

__all__ = [
    "Quantity",
    "is_implied",
    "is_opposite",
    "read_quantity",
    "same_quantity",
    "stated_quantities",
    "with_unit_of_working",
]

MAX_STATED = 400

_SIGN_BEFORE_BOX = re.compile(r"(\\\$|[€£¥₹])[ $]{0,2}(?:\\\( ?)?\Z")
_AFTER_BOX = re.compile(r"(?: ?(?:\$+|\\[)\]]))?([^\n\d=]{0,60})")


def read_quantity(reply: str, *, finish_reason: str | None = None) -> Quantity | None:
    """The quantity that the reply commits to. Its `value` is what `extract(reply, "number")` gives."""
    visible, cut_off = visible_reply(reply, finish_reason)
    found = committed(visible, "number", partial(_locate, reply=visible), number.locate_unmarked, cut_off=cut_off)
    return found if isinstance(found, Quantity) else None


def stated_quantities(text: str) -> list[Quantity]:
    """Every quantity in a text, in order. Above `MAX_STATED`, only those nearest the start and the end."""
    lines = text.splitlines()
    lines = lines if len(lines) <= MAX_STATED else [*lines[: MAX_STATED // 2], *lines[-MAX_STATED // 2 :]]
    rows = [list(NUMERAL.finditer(plain_numerals(line))) for line in lines]
    places = [(numerals, index) for numerals in rows for index in range(len(numerals))]
    places = places if len(places) <= MAX_STATED else [*places[: MAX_STATED // 2], *places[-MAX_STATED // 2 :]]
    return [quantity for place in places if (quantity := quantity_at(*place, text[-MAX_STATEMENT_CHARS:]))]


def with_unit_of_working(quantity: Quantity, reply: str, question: str) -> Quantity:
    """Recover the unit in "135 minutes. The answer is 135.", unless the question already implies it."""
    if quantity.meanings or quantity.direction:
        return quantity
    numerals = list(NUMERAL.finditer(plain_numerals(reply[-MAX_STATEMENT_CHARS:])))
    # The last with this value is the answer itself, and the one before it is where it was worked out.
    is_last = bool(numerals) and numerals[-1][0] == quantity.value
    places = (index for index in reversed(range(len(numerals) - is_last)) if _may_be(numerals[index], quantity.value))
    said = (quantity_at(numerals, index, reply) for index in places)
    worked = next(islice((each for each in said if each and each.value == quantity.value), not is_last, None), None)
    return worked if worked and not (worked.bound or worked.rest or is_implied(worked, question)) else quantity


def _may_be(numeral: re.Match[str], value: str) -> bool:
    """A quick test that spares reading the whole quantity: plain digits give no other whole number."""
    return not (value.isdecimal() and numeral[0].isdecimal()) or numeral[0].lstrip("0") == value.lstrip("0")


def is_opposite(reply: str, golds: Iterable[str]) -> bool:
    """Whether the reply says "5 km south" where every gold says "north". Their bare numbers would not show it."""
    wanted = [None if gold.isdigit() else read_quantity(gold) for gold in golds]
    directions = {quantity.direction if quantity else None for quantity in wanted}
    said = None if None in directions or not directions else read_quantity(reply)
    return bool(said and said.direction and said.direction not in directions)


def _locate(mark: Mark, reply: str) -> number.Located:
    """Like `number.locate_mark`, but also picks up a unit written outside the box."""
    found = number.locate_mark(mark, reply)
    if not (mark.enclosed and isinstance(found, Quantity) and (after := _AFTER_BOX.match(reply, mark.end))):
        return found
    sign = _SIGN_BEFORE_BOX.search(reply, max(0, mark.start - 8), mark.start)
    wider = number.locate_mark(replace(mark, text=f"{sign[1] if sign else ''}{mark.text}{after[1]}"), reply)
    return wider if isinstance(wider, Quantity) and wider.value == found.value else found
