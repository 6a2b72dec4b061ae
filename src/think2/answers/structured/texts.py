"""Whether a document supports a field that holds words, such as a name."""

import re
from functools import cached_property

from think2.answers.structured.entries import Entry
from think2.answers.structured.fields import Field, Holds, name_words
from think2.answers.structured.labels import SAME, is_known, label_of
from think2.answers.structured.lookup import MOST_COMPARED, QUOTE_CHARS, Lookup, Support, Verdict
from think2.answers.structured.matching import (
    CURRENCIES,
    label_fit,
    labels_of,
)
from think2.answers.structured.rows import Row
from think2.text.index import SourceIndex
from think2.text.words import folded_words

_CURRENCY = re.compile(r"\b(?:USD|EUR|GBP|JPY|INR|CHF|CNY|CAD|AUD|NZD|SGD|HKD|MXN|BRL)\b|[A-Z]{0,2}\$|[€£¥₹]")
_PROPER_NAMES = {"name", "vendor", "customer", "supplier", "company", "author", "address", "street", "city"}
_TOTALS = {label_of(name) for name in ("total", "subtotal", "tax", "due")}
_TITLES = {"invoice", "tax", "receipt", "sales", "bill", "statement", "rechnung", "facture", "factura", "fattura"}
_VALUE_END = re.compile(r"[,;](?=[^,;:\n]{1,30}:)|[\n<(]|\.(?:\s|$)|$")
_PARTY_END = re.compile(rf",|{_VALUE_END.pattern}")
_PARTIES = {label_of("vendor"), label_of("customer")}


class Texts:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._index, self._layout = lookup, lookup.index, lookup.layout

    def support(self, field: Field, row: Row | None) -> Verdict:
        text, value = self._index.text, str(field.value)
        if quote := self._text_in_row(field, row) if row else self._text_under_label(field):
            return Support.supported, quote
        if field.holds is Holds.choice:
            return Support.unknown, None
        is_proper = field.holds is Holds.id or (field.holds is Holds.name and _PROPER_NAMES & {*name_words(field.name)})
        named = self._named(field) if is_proper else []
        if not (span := self._index.locate(value)):
            # "Acme Corporation" for "Acme Corp" is reworded, and not made up.
            if not is_proper or (field.holds is Holds.name and self._has_most_of(value)):
                return Support.unknown, None
            return (Support.contradicted, self._lookup.quote(named[0])) if named else (Support.absent, None)
        if named and not any(SourceIndex([text[entry.start : entry.end]]).find(value) for entry in named):
            return Support.contradicted, self._lookup.quote(named[0])
        is_own_label_known = any(map(is_known, labels_of(field))) and not field.in_list
        for entry in self._lookup.entries.get("text", ()) if is_own_label_known and not named else ():
            is_under_another = (
                entry.start <= span[0] < entry.end and is_known(entry.label) and not label_fit(entry, field)
            )
            if is_under_another and text.count(text[slice(*span)]) == 1:
                return Support.contradicted, self._lookup.quote(entry)
        return Support.elsewhere, text[slice(*span)]

    def _has_most_of(self, value: str) -> bool:
        words = folded_words(value)
        return len(words) > 1 and 3 * sum(word in self._words for word in words) >= 2 * len(words)

    @cached_property
    def _words(self) -> set[str]:
        return set(self._index.words)

    def _named(self, field: Field) -> list[Entry]:
        """The texts under the field's own label. "Customer ID: 4711" is no customer's name."""
        under = [] if field.in_list else [e for e in self._lookup.under_label(field) if e.sort == "text"]
        under = under if len(under) <= MOST_COMPARED else []
        said = [(e, self._index.text[e.start : e.end].split()) for e in under if label_fit(e, field) == SAME]
        is_code = any(map(str.isdigit, str(field.value))) or "@" in str(field.value)
        return [e for e, words in said if words and (is_code or len(words) > 1 or not re.search(r"\d", words[0]))]

    def _text_under_label(self, field: Field) -> str | None:
        wanted, labels = folded_words(str(field.value)), labels_of(field)
        if field.in_list or (field.expects is Holds.id and not re.search(r"[\d@]", str(field.value))):
            return None
        if named := self._named(field):
            return self._lookup.quote(named[0]) if all(self._is_all_of(entry, field) for entry in named) else None
        if label_of("currency") in labels:
            return self._only_currency(str(field.value))
        if label_of("vendor") in labels and self._layout.under(label_of("total")):
            return self._letterhead if folded_words(self._letterhead) == wanted else None
        return None

    def _is_all_of(self, entry: Entry, field: Field) -> bool:
        """Up to the end of a line or a sentence, so that neither "paid" nor "not" passes for "not paid"."""
        said, wanted = self._index.text[entry.start : entry.end][: 2 * QUOTE_CHARS], folded_words(str(field.value))
        if field.expects is Holds.id:
            return str(field.value).casefold() in re.split(r"[\s#,;]|\.(?!\w)", said.casefold().strip(" #"))[:1]
        if "address" in name_words(field.name):  # it may go on below
            below = self._index.text[entry.end : entry.end + QUOTE_CHARS].partition("\n")[2].partition("\n")[0]
            return folded_words(said) == wanted and (":" in below or not folded_words(below))
        ends = _PARTY_END if _PARTIES & labels_of(field) else _VALUE_END
        return any(folded_words(said[: end.start()]) == wanted for end in ends.finditer(said))

    @cached_property
    def _letterhead(self) -> str:
        """The first line that is no title, unless a second block with no label leaves open whose name it is."""
        layout = self._layout
        lines = [
            line for line in range(len(layout.lines)) if not _TITLES.issuperset(folded_words(layout.written(line)))
        ]
        names = [
            line
            for line in lines
            if (line == lines[0] or not layout.written(line - 1))
            and not re.search(r"[\d:|\t]|  ", layout.written(line))
            and line < layout.under(label_of("total"))[-1].line
        ]
        return layout.written(lines[0]) if names and names == lines[:1] else ""

    def _only_currency(self, value: str) -> str | None:
        said = _CURRENCY.findall(self._index.text)
        return said[0] if {CURRENCIES.get(each, each) for each in said} == {CURRENCIES.get(value, value)} else None

    def _text_in_row(self, field: Field, row: Row) -> str | None:
        """It is the cell under the field's heading, or all the words beside a line's figures."""
        layout, value = self._layout, str(field.value)
        line, label = layout.written(row.line), layout.first_label(row.line)
        if label in _TOTALS or (is_known(label) and not layout.is_table_row(row.line)):
            return None
        cells = [cell for heading, cell in layout.cells_by_heading(row.line) if heading in labels_of(field)]
        texts = [member for member in row.fields if member.holds in (Holds.name, Holds.prose)]
        is_all = texts == [field] and layout.on_line[row.line] and _without_figures(line) == _without_figures(value)
        if is_all and layout.is_table_row(row.line):  # "Ink" is not all of the cell "Ink 50"
            is_all, cells = False, [cell for _, cell in layout.cells_by_heading(row.line)]
        return line[:QUOTE_CHARS] if is_all or folded_words(value) in map(folded_words, cells) else None


def _without_figures(text: str) -> list[str]:
    return [word for word in folded_words(text) if word != "x" and not word[:1].isdigit()]
