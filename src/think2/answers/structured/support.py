"""Whether a document supports each field of the JSON that was extracted from it.

A value that merely occurs in the document is not supported: a subtotal given as the total does too, and so do two
cities that are swapped. It has to be all that stands under a label that names its field, or on its own row of a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from think2.answers.structured.entries import Entry
from think2.answers.structured.fields import Field, Holds, name_words
from think2.answers.structured.labels import RELATED, SAME, WITHIN, Label, is_known, label_of
from think2.answers.structured.lookup import MOST_COMPARED, QUOTE_CHARS, Lookup, Support, Verdict
from think2.answers.structured.matching import (
    could_be,
    holds,
    holds_exactly,
    label_fit,
    labels_of,
    sizes_of,
)
from think2.answers.structured.rows import Coverage, Row, Rows
from think2.answers.structured.sums import derived_cents
from think2.answers.structured.texts import Texts
from think2.answers.structured.totals import ADJUSTMENTS
from think2.text.index import SourceIndex
from think2.text.words import folded_words

_CLEAR_LEAD = 0.12
"""By how much another value's label must fit better for the document to contradict a field."""
_PART_PAID = frozenset(term for word in ("paid", "payment", "deposit", "credit", "previous") for term in label_of(word))
_OF_ANY_LINE = {label_of(name) for name in ("", "quantity", "price", "amount", "cost", "total", "line total")}


@dataclass(frozen=True)
class FieldSupport:
    field: Field
    support: Support
    quote: str | None = None


class Document:
    def __init__(self, texts: Sequence[str]) -> None:
        self.index = SourceIndex(texts)
        self._lookup = Lookup(self.index)
        self._layout, self._texts = self._lookup.layout, Texts(self._lookup)

    def check(self, fields: Sequence[Field]) -> tuple[list[FieldSupport], list[Coverage]]:
        """A verdict on each field, and on each list."""
        rows = Rows(self._layout, fields)
        checked = [FieldSupport(field, *self._support(field, rows.by_keys.get(field.keys[:-1]))) for field in fields]
        return checked, list(rows.coverage())

    @property
    def has_labels(self) -> bool:
        """Whether it reads as a form does: two labels such as "Total:", or three with no colon."""
        labelled = [entry for entry in self._layout.entries if is_known(entry.label)]
        marked = {entry.label for entry in labelled if ":" in self.index.text[entry.quote_from : entry.start]}
        return len(marked) > 1 or len({entry.label for entry in labelled}) > 2

    @property
    def adjustments(self) -> list[Fraction]:
        """Its taxes, discounts and the like."""
        entries = [entry for entry in self._lookup.entries.get("number", ()) if entry.label & ADJUSTMENTS]
        return [size for e in entries for size in e.values[:1] if isinstance(size, Fraction) and not e.percent]

    @cached_property
    def _derived_cents(self) -> set[int]:
        return derived_cents(self._layout.entries)

    @cached_property
    def _figures_by_label(self) -> list[Entry]:
        """One figure, other than zero, of each sort and label. In a table, the column is the label."""
        figures = (entry for entry in reversed(self._layout.entries) if any(entry.values))
        return list({(e.sort, e.column, e.column or e.label, e.money, e.percent): e for e in figures}.values())

    @cached_property
    def _labels_of_text(self) -> set[Label]:
        """Those that are followed by words, as in "Discount: to be agreed"."""
        texts = self._lookup.entries.get("text", ())
        return {entry.label for entry in texts if self.index.text[entry.start : entry.end].strip()[:1].isalpha()}

    def _support(self, field: Field, row: Row | None) -> Verdict:
        if field.holds is Holds.nothing:
            return self._of_nothing(field, row)
        if isinstance(field.value, bool):
            return Support.unknown, None
        if field.holds in (Holds.amount, Holds.number, Holds.date) or self._is_code(field):
            return self._of_figure(field, row)
        return self._texts.support(field, row)

    def _of_nothing(self, field: Field, row: Row | None) -> Verdict:
        """Only a figure is sure to stand under a label, so only its absence can be shown."""
        if field.expects is Holds.name or field.value in ([], {}) or (field.in_list and not row):
            return Support.unknown, None
        near = [e for e in self._layout.on_line[row.line] if any(e.values)] if row else self._figures_by_label
        if len(near) > MOST_COMPARED:
            return Support.unknown, None
        near = [entry for entry in near if could_be(entry, field)]
        for entry in near:
            if label_fit(entry, field) == SAME and (entry.money or field.expects is not Holds.amount):
                return Support.contradicted, self._lookup.quote(entry)
        # A figure whose label is not understood may be the one that was missed.
        is_open = any(
            label_fit(entry, field) or not (is_known(entry.label) or entry.column or entry.label == label_of("date"))
            for entry in near
            if entry.sort != "number" or entry.money or entry.percent or label_fit(entry, field) or _is_long(entry)
        )
        is_open |= not row and any(label in self._labels_of_text for label in labels_of(field))
        return Support.unknown if is_open else Support.empty, None

    def _is_code(self, field: Field) -> bool:
        if field.holds is not Holds.id:
            return False
        return bool(self._lookup.holding(field)) or (
            self.index.find(field.value) is None and "@" not in str(field.value)
        )

    def _of_figure(self, field: Field, row: Row | None) -> Verdict:
        holding = self._lookup.holding(field)
        if row and (verdict := self._in_row(field, row)):
            return verdict
        if not field.in_list and (verdict := self._by_label(field, holding, self._lookup.under_label(field))):
            return verdict
        if holding:
            dates = self._lookup.entries.get("date")
            only_date = label_of("date") in labels_of(field) and dates == holding[:1]
            is_tied = only_date and not (field.in_list or holding[0].label)
            return self._as_read(holding[0], field) if is_tied else (Support.elsewhere, self._lookup.quote(holding[0]))
        if quote := self.index.find(field.value):
            return Support.elsewhere, quote
        if field.is_default or field.value == 0:
            return Support.unknown, None
        if field.holds is Holds.amount and any(round(100 * size) in self._derived_cents for size in sizes_of(field)):
            return Support.elsewhere, None
        # A count or a rating may be the model's own work.
        return Support.unknown if field.holds is Holds.number else Support.absent, None

    def _by_label(self, field: Field, holding: list[Entry], near: list[Entry]) -> Verdict | None:
        if max(len(holding), len(near)) > MOST_COMPARED:
            return None
        others = [entry for entry in near if could_be(entry, field) and not holds(entry, field)]
        if holding and all(entry.money for entry in holding):  # "Net 30" is no rival to a net amount
            others = [entry for entry in others if entry.money or entry.label != label_of("subtotal")]
        own = max(holding, key=lambda entry: label_fit(entry, field), default=None)
        rival = max(others, key=lambda entry: label_fit(entry, field), default=None)
        own_fit, rival_fit = (label_fit(entry, field) if entry else 0 for entry in (own, rival))
        if own and own_fit >= RELATED and own_fit > rival_fit:
            # What is due is the total only while nothing has been paid.
            is_tied = own_fit == SAME or not any(("term", term) in self._lookup.entries for term in _PART_PAID)
            return self._as_read(own, field) if is_tied else (Support.elsewhere, self._lookup.quote(own))
        if rival and rival_fit - own_fit > _CLEAR_LEAD:
            # A label that says more, such as "Previous total", counts only against a value with nothing for it.
            is_unfounded = (rival.money or field.holds is Holds.date) and (not own or is_known(own.label))
            if rival_fit > WITHIN or (rival_fit == WITHIN and is_unfounded):
                return Support.contradicted, self._lookup.quote(rival)
        return (Support.elsewhere, self._lookup.quote(own)) if own and max(own_fit, rival_fit) >= WITHIN else None

    def _as_read(self, entry: Entry, field: Field) -> Verdict:
        quote = self._layout.written(entry.line)[:QUOTE_CHARS] if field.in_list else self._lookup.quote(entry)
        return Support.supported if holds_exactly(entry, field, self.index) else Support.elsewhere, quote

    def _in_row(self, field: Field, row: Row) -> Verdict | None:
        on_line = self._layout.on_line[row.line]
        here = [entry for entry in on_line if holds(entry, field)]
        if verdict := self._by_label(field, here, on_line):
            return (verdict[0], self._layout.written(row.line)[:QUOTE_CHARS]) if verdict[1] else verdict
        # With no heading of its own, an ordinary field of a line takes the only figure of its sort that is left.
        names = {word for member in row.fields if member.holds is Holds.name for word in folded_words(member.value)}
        figures = [e for e in on_line if e.sort == "number" and self.index.text[e.start : e.end] not in names]
        left = [
            entry
            for entry in figures
            if entry.money == (field.holds is Holds.amount)
            and not any(label_fit(entry, other) == SAME for other in row.fields if other is not field)
        ]
        is_for_one = "unit" in name_words(field.name) and any(not e.money and e.values[0] != 1 for e in figures)
        if len(left) == 1 and left[0] in here and {label_of(field.name), left[0].column} <= _OF_ANY_LINE:
            return None if is_for_one else self._as_read(left[0], field)
        return None


def _is_long(entry: Entry) -> bool:
    """Long enough for an id."""
    return entry.end - entry.start > 3
