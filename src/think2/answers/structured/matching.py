"""Comparing one field of a JSON value with one entry of a document."""

import functools
import math
from collections.abc import Hashable
from fractions import Fraction

from think2.answers.structured.entries import Entry, Sort, as_code
from think2.answers.structured.fields import Field, Holds, name_words
from think2.answers.structured.labels import RELATED, SAME, Label, fit, label_of
from think2.answers.structured.totals import ADJUSTMENTS
from think2.text.dates import find_dates
from think2.text.index import SourceIndex
from think2.text.numbers import find_numbers

CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
# Keys that only group fields. Any other changes their meaning: `shipping.total` is not the total.
_GROUPING = {
    "invoice", "receipt", "bill", "order", "document", "data", "result", "output", "answer", "extracted", "fields",
    "header", "summary", "details", "info", "totals", "amounts", "dates", "metadata",
}  # fmt: skip


@functools.lru_cache(maxsize=64)
def labels_of(field: Field) -> set[Label]:
    """`vendor.name` goes by both its keys, and a field also by its title."""
    names = [key for key in field.keys if isinstance(key, str)]
    own = {label_of(field.name), label_of(str(field.schema.get("title", "")))}
    if field.in_list:
        return own
    if telling := [name for name in names[:-1] if not _GROUPING.issuperset(name_words(name))]:
        return {label_of(" ".join([*telling, field.name]))}
    return own | {label_of(" ".join(names[-2:]))}


def label_fit(entry: Entry, field: Field) -> float:
    """A column's heading names the fields of its rows, and fits any other field less well than a label of its own."""
    column = SAME if field.in_list else RELATED
    # Over amounts of money, "Rate" is the price of an hour.
    headings = [entry.column, *([label_of("price")] if entry.money and entry.column == label_of("rate") else [])]
    fits = [(fit(entry.label, label), column * fit(each, label)) for label in labels_of(field) for each in headings]
    return max(max(own if own != RELATED or field.holds is Holds.amount else 0, heading) for own, heading in fits)


def sizes_of(field: Field) -> list[Fraction]:
    if isinstance(field.value, str):
        return [number.values[0] for number in find_numbers(field.value)[:1]]
    return [abs(Fraction(str(field.value)))] if abs(field.value) < math.inf else []


@functools.lru_cache(maxsize=64)
def values_of(field: Field) -> tuple[Hashable, ...]:
    text = str(field.value).strip()
    if field.holds is Holds.nothing:
        return ()
    if field.holds is Holds.date:
        days = find_dates(text)[0].values
        return (*days, *((None, month, day) for _, month, day in days))
    sizes = sizes_of(field)
    if field.holds is Holds.id:
        return (as_code(text), *(sizes if text.lstrip("#").isdecimal() else ()))
    return (*sizes, *(100 * size for size in sizes if size < 1 and field.is_rate))


def holds(entry: Entry, field: Field) -> bool:
    """Whether the entry may be read as the field's value."""
    return not set(entry.values).isdisjoint(values_of(field))


def holds_exactly(entry: Entry, field: Field, index: SourceIndex) -> bool:
    """Whether it can be read in no other way, and the value adds no sign, currency, year or time of its own."""
    text, written = str(field.value).strip(), index.text[entry.start : entry.end]
    if not _is_same_sort(entry, field, index.text[entry.quote_from : entry.start]):
        return False
    if Holds.id in (field.holds, field.expects):
        return text.lstrip("#").casefold() == written.casefold()
    is_copied = field.holds is Holds.date and text == written
    if not is_copied and (entry.is_ambiguous or entry.values[0] not in values_of(field)):
        return False
    if field.holds is Holds.date:
        year = find_dates(text)[0].values[0][0]
        return is_copied or (str(year or "") in index.text and index.find(text) is not None)
    # A discount is written with or without its minus.
    has_its_sign = text.startswith("-") == entry.negative or (entry.negative and bool(entry.label & ADJUSTMENTS))
    said = {sign: code for sign, code in CURRENCIES.items() if sign in text or code.lower() in name_words(field.name)}
    return has_its_sign and all(sign in index.text or code in index.text for sign, code in said.items())


def _is_same_sort(entry: Entry, field: Field, label: str) -> bool:
    """A tax, a tax rate and a tax ID share a label, and differ in the word that says their sort."""
    words, own = set(name_words(label)), name_words(field.name)
    if own[-1:] == ["name"] or ("rate" in words and not field.is_rate and not entry.column):
        return False
    if field.expects is Holds.id:
        return not entry.money and entry.sort != "date"
    is_id = not words.isdisjoint({"id", "number", "no", "nr"}) or entry.label == label_of("invoice")
    return entry.money or field.holds is not Holds.amount or not is_id


def could_be(entry: Entry, field: Field) -> bool:
    """Whether the entry is of the sort that the field holds."""
    wanted = field.expects if field.holds is Holds.nothing else field.holds
    sorts: dict[Holds, tuple[Sort, ...]] = {Holds.date: ("date",), Holds.id: ("code", "number")}
    if entry.sort not in sorts.get(wanted, ("number",)) or (entry.money and wanted is Holds.id):
        return False
    return entry.percent == field.is_rate
