"""A document's entries, found by a field's value or label, and the verdicts that they may lead to."""

from collections import defaultdict
from collections.abc import Hashable
from enum import StrEnum
from functools import cached_property

from think2.answers.structured.entries import Entry, Layout
from think2.answers.structured.fields import Field, Holds
from think2.answers.structured.matching import (
    labels_of,
    values_of,
)
from think2.text.index import SourceIndex

QUOTE_CHARS = 200
MOST_COMPARED = 200
"""A field with more entries than this to compare is left open, which bounds the time."""
_LONGEST_COLUMN = 50


class Support(StrEnum):
    supported = "supported"
    contradicted = "contradicted"
    absent = "absent"
    elsewhere = "elsewhere"
    """The value occurs in the document, or follows from it, but nothing ties it to this field."""
    unknown = "unknown"
    """Words cannot settle it: a category, a yes or no, a summary."""
    empty = "empty"
    """It is null, and the document lacks the label that its value would have."""


Verdict = tuple[Support, str | None]


class Lookup:
    def __init__(self, index: SourceIndex) -> None:
        self.index, self.layout = index, Layout(index)

    @cached_property
    def entries(self) -> dict[Hashable, list[Entry]]:
        """By sort, by term of the label or of the column, and by value."""
        table: dict[Hashable, list[Entry]] = defaultdict(list)
        for entry in self.layout.entries:
            keys: list[Hashable] = [entry.sort, *(("term", term) for term in entry.label)]
            keys += [("column", term) for term in entry.column]
            for key in (*keys, *(("value", value) for value in entry.values)):
                table[key].append(entry)
        return table

    def holding(self, field: Field) -> list[Entry]:
        found = (entry for value in values_of(field) for entry in self.entries.get(("value", value), ()))
        return [entry for entry in found if not (entry.percent and field.holds is Holds.amount)]

    def under_label(self, field: Field) -> list[Entry]:
        terms = {term for label in labels_of(field) for term in label}
        terms |= {"total", "due"} if terms & {"total", "due"} else set()
        # A long table under "Total" would crowd out the total itself, which has a label of its own.
        found = [self.entries.get(("term", term), []) for term in sorted(terms)]
        columns = [self.entries.get(("column", term), []) for term in sorted(terms)]
        return [entry for each in (*found, *(c for c in columns if len(c) <= _LONGEST_COLUMN)) for entry in each]

    def quote(self, entry: Entry) -> str:
        return self.index.text[entry.quote_from : entry.end].strip()[:QUOTE_CHARS]
