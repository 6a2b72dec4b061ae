"""The values that a document states, each with the label that it stands under."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from think2.answers.structured.labels import Label, is_known, label_of
from think2.text.dates import Date
from think2.text.index import SourceIndex
from think2.text.numbers import Number
from think2.text.words import folded_words

Sort = Literal["number", "date", "code", "text"]

_LABEL_CHARS = 40
_BLOCK_LINES = 4
_CELL = re.compile(r"[^|\t\s](?:[^|\t\s]| (?=[^|\t\s]))*")
_CLAUSE_END = re.compile(r"[;,!?。，{\x1e]|(?<=[^\W\d_]{5})\.\s")
_CODE = re.compile(
    r"(?<![\w/-])(?=[\w/-]{0,40}\d)(?:(?=[\d_/-]{0,40}[A-Z])[A-Za-z0-9][A-Za-z0-9_/-]{3,40}|\d+(?:-\d+){2,})"
)
_NAMED = re.compile(r"""(?<![^\s*"{,])(?P<label>[^\W\d_][\w .#/-]{0,30}?)["*]{0,2}[:：](?:\*\*)?(?!//|\d)""")
_CURRENCY = re.compile(r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|dollars|euros)\b")
_HEDGE = re.compile(r"(?i)(?:\b(?:not|up to|about|around|from|over|under|least|most|than)|[~<>≤≥]) ?[$€£¥₹]?\Z")
_CONTINUED = re.compile(r"(?i)(?: ?[$€£¥₹])?(?:-(?!\w)| ?(?:[-–+]|to|or) ?[$€£¥₹]?\d| ?/| (?:per|each|plus|cr)\b)")
_DECIMAL_MARK = re.compile(r"\d([.,])\d\d(?![\d.,]?\d)")
_THREE_DIGITS_AFTER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)")


@dataclass(frozen=True)
class Entry:
    sort: Sort
    start: int
    end: int
    line: int
    values: tuple[Hashable, ...]
    label: Label
    quote_from: int
    """Where its label starts."""
    column: Label = frozenset()
    money: bool = False
    percent: bool = False
    negative: bool = False
    is_ambiguous: bool = False
    """Whether the document leaves its reading open, as that of `03/04/2025`, `1.250` or `up to $50`."""


class Layout:
    def __init__(self, index: SourceIndex) -> None:
        self._text = index.text
        self._decimal_marks = set(_DECIMAL_MARK.findall(index.text))
        self.lines = [match.span() for match in re.finditer(r"^.*$", index.text, re.MULTILINE)]
        self._starts = [start for start, _ in self.lines]
        self._cells = [[cell.span() for cell in _CELL.finditer(index.text, *line)] for line in self.lines]
        self._headers = list(self._header_rows())
        self.entries = [*self._figures(index), *self._texts()]

    def line_at(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1

    def is_table_row(self, line: int) -> bool:
        return self._headers[line] is not None

    def written(self, line: int) -> str:
        return self._text[slice(*self.lines[line])].strip()

    @cached_property
    def on_line(self) -> dict[int, list[Entry]]:
        table = defaultdict(list)
        for entry in self.entries:
            table[entry.line].append(entry)
        return table

    def under(self, label: Label) -> list[Entry]:
        return self._by_label.get(label, [])

    @cached_property
    def _by_label(self) -> dict[Label, list[Entry]]:
        table = defaultdict(list)
        for entry in self.entries:
            table[entry.label].append(entry)
        return table

    def first_label(self, line: int) -> Label:
        return next((label_of(self._text[slice(*cell)]) for cell in self._cells[line]), frozenset())

    def cells_by_heading(self, line: int) -> list[tuple[Label, str]]:
        cells = self._cells[line] if self.is_table_row(line) else []
        return [(self._column(start, line), self._text[start:end]) for start, end in cells]

    def table_of(self, line: int) -> tuple[list[int], bool]:
        """The rows under the same headings as this line, on any page, and whether the last one surely ends them."""
        if (header := self._headers[line]) is None or not (rows := self._tables[self.written(header)]):
            return [], False
        after = min(rows[-1] + 1, len(self.lines) - 1)
        return rows, after == rows[-1] or not folded_words(self.written(after)) or is_known(self.first_label(after))

    @cached_property
    def _tables(self) -> dict[str, list[int]]:
        tables = defaultdict(list)
        for line, header in enumerate(self._headers):
            if header is not None and folded_words(self.written(line)) not in ([], folded_words(self.written(header))):
                tables[self.written(header)].append(line)
        return tables

    def _header_rows(self) -> Iterator[int | None]:
        """For each line, the line of words above it that has as many cells."""
        header = None
        for line, cells in enumerate(self._cells):
            written = self._text[slice(*self.lines[line])]
            if header is not None and len(cells) == len(self._cells[header]):
                yield header
                continue
            yield None
            if written.strip("-=|:+ \t\r") or not written.strip():
                header = line if len(cells) > 1 and not re.search(r"[\d:]", written) else None

    def _figures(self, index: SourceIndex) -> Iterator[Entry]:
        orders = {self._order(date) for date in index.dates} - {None}
        found = [self._of_date(date, orders) for date in index.dates]
        found += [_bare("code", *code.span(), (as_code(code[0]),)) for code in _CODE.finditer(self._text)]
        found += map(self._of_number, index.numbers)
        reached = label_from = 0
        for entry in sorted(found, key=lambda each: (each.start, -each.end)):
            if entry.start < reached:
                continue
            line = self.line_at(entry.start)
            quote_from, label = self._label_before(entry.start, line, label_from)
            yield replace(entry, line=line, label=label, quote_from=quote_from, column=self._column(entry.start, line))
            # In "VAT (19%): 190.00" the label belongs to both figures.
            reached, label_from = entry.end, label_from if entry.percent else entry.end

    def _of_number(self, number: Number) -> Entry:
        start, end, values = number.start, number.end, number.values
        written, is_ambiguous = self._text[start:end], False
        if len(values) == 2 and _THREE_DIGITS_AFTER.fullmatch(written):
            if len(self._decimal_marks) == 1:
                values = values[1:] if "," in self._decimal_marks else values[:1]
            else:
                is_ambiguous = "." in written
        is_ambiguous |= bool(_HEDGE.search(self._text, max(0, start - 10), start) or _CONTINUED.match(self._text, end))
        signed = _CURRENCY.search(self._text, max(0, start - 4), end + 8) or re.search(r"[.,]\d\d$", written)
        entry = replace(_bare("number", start, end, values), percent=number.percent, negative=number.negative)
        return replace(entry, money=bool(signed) and not number.percent, is_ambiguous=is_ambiguous)

    def _order(self, date: Date) -> bool | None:
        """Whether this date shows that the day comes first."""
        if not (parts := _NUMERIC_DATE.fullmatch(self._text, date.start, date.end)):
            return None
        return False if int(parts[3]) > 12 else True if int(parts[1]) > 12 or parts[2] == "." else None

    def _of_date(self, date: Date, orders: set[bool | None]) -> Entry:
        values = date.values
        if len(orders) == 1 and (parts := _NUMERIC_DATE.fullmatch(self._text, date.start, date.end)):
            values = tuple(day for day in values if day[1] == int(parts[3 if True in orders else 1]))
        is_ambiguous = len({day[1:] for day in values}) > 1
        return replace(_bare("date", date.start, date.end, values), is_ambiguous=is_ambiguous)

    def _label_before(self, start: int, line: int, earliest: int) -> tuple[int, Label]:
        begin = max(self._starts[line], earliest, start - _LABEL_CHARS)
        if begin == self._starts[line] and line and not label_of(self._text[begin:start]):
            above = self._starts[line - 1]
            if above >= earliest and begin - above < _LABEL_CHARS and len(self._cells[line - 1]) == 1:
                begin = above
        for stop in _CLAUSE_END.finditer(self._text, begin, start):
            begin = stop.end()
        # In "Extract this: Invoice 1042" the words before the colon are no part of the label.
        if (colon := self._text.rfind(":", begin, start)) >= 0 and is_known(label_of(self._text[colon:start])):
            begin = colon + 1
        for cell_start, cell_end in reversed(self._cells[line][:_LABEL_CHARS]):
            if begin <= cell_start < start and label_of(self._text[cell_start : min(cell_end, start)]):
                begin = cell_start
                break
        return begin, label_of(self._text[begin:start])

    def _column(self, position: int, line: int) -> Label:
        if (header := self._headers[line]) is None:
            return frozenset()
        cell = bisect_right(self._cells[line], (position, len(self._text))) - 1
        return label_of(self._text[slice(*self._cells[header][cell])])

    def _texts(self) -> Iterator[Entry]:
        """What follows "Label:", or the block under it."""
        for line, cells in enumerate(self._cells):
            for position, (start, end) in enumerate(cells):
                if not (named := _NAMED.search(self._text, start, min(end, start + _LABEL_CHARS))):
                    continue
                if not self._text[named.end() : end].strip():
                    end = cells[position + 1][1] if position + 1 < len(cells) else self._block_end(line)
                if self._text[named.end() : end].rstrip().endswith(":"):  # the heading of the next column
                    continue
                yield Entry("text", named.end(), end, line, (), label_of(named["label"]), named.start())

    def _block_end(self, line: int) -> int:
        end = self.lines[line][1]
        for below in self.lines[line + 1 : line + 1 + _BLOCK_LINES]:
            written = self._text[slice(*below)]
            if not written.strip() or (":" in written and end > self.lines[line][1]):
                break
            end = below[1]
        return end


def _bare(sort: Sort, start: int, end: int, values: tuple[Hashable, ...]) -> Entry:
    return Entry(sort, start, end, 0, values, frozenset(), start)


def as_code(text: str) -> str:
    return "".join(folded_words(text))
