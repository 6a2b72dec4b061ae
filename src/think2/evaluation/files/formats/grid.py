"""Turns the rows of a CSV file or a sheet into records: finds the header, and skips what is not data."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from string import ascii_uppercase
from typing import Any, NamedTuple

from think2.errors import UsageError
from think2.evaluation.files.columns import Columns
from think2.evaluation.files.formats.text import FENCE
from think2.evaluation.files.numbers import parse_number
from think2.evaluation.files.records import Record, RowError, show, show_all

log = logging.getLogger("think2")

GridRow = tuple[int, Sequence[Any] | RowError]
"""The number of a line or a sheet's row, and its cells."""

HEADER_WITHIN_ROWS = 50


class Header(NamedTuple):
    number: int
    """0 in a file that has no header row."""
    names: tuple[str, ...]
    score: tuple[bool, int, int]
    """Whether it has a question column, how many roles it has and, if under two, how many cells."""

    @property
    def has_question(self) -> bool:
        return self.score[0]


def _texts(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip() for cell in cells)


def _is_empty(cells: Sequence[Any]) -> bool:
    return not any(_texts(cells)) or (len(cells) == 1 and FENCE.fullmatch(str(cells[0])) is not None)


def find_header(rows: Iterable[GridRow], columns: Columns) -> Header:
    """The first of the early rows with the most roles. A title such as "Questions" has fewer than the header."""

    def header(number: int, names: tuple[str, ...]) -> Header:
        layout = columns.layout(filter(None, names))
        # A data row may hold the answer "A" or the word "label", which is no reason to call it the header.
        roles = len({*layout.headers, *layout.export_paths}) if layout.has_question else 0
        return Header(number, names, (layout.has_question, roles, sum(map(bool, names)) if roles < 2 else 0))

    filled = ((number, cells) for number, cells in rows if not isinstance(cells, RowError) and not _is_empty(cells))
    early = [(number, _texts(cells)) for number, cells in islice(filled, HEADER_WITHIN_ROWS)]
    shapes = [_headerless_names(cells, columns) for _, cells in early]
    # A title such as "Quiz,2024" may look like data, but no question is just the word "question".
    has_header = any(columns.layout(cells[:1]).has_question for _, cells in early) and not columns.named
    if shapes and shapes[0] and shapes.count(shapes[0]) > 0.8 * len(shapes) and not has_header:
        return header(0, shapes[0])
    return max((header(*row) for row in early), key=lambda header: header.score, default=header(0, ()))


def _headerless_names(cells: tuple[str, ...], columns: Columns) -> tuple[str, ...]:
    """The columns that a row has if it is data: numbered by the user, or in the shape of MMLU or of MGSM."""
    if columns.named:
        numbers = tuple(str(number) for number in range(1, len(cells) + 1))
        return numbers if set(columns.named.values()) <= set(numbers) else ()
    letters = tuple(ascii_uppercase[: max(len(cells) - 2, 0)])
    if columns.layout(cells[:1]).headers or not cells[0]:
        return ()
    if len(letters) > 1 and cells[-1].upper() in letters:
        return ("question", *letters, "answer")
    return ("question", "answer") if len(cells) == 2 and parse_number(cells[1]) and not parse_number(cells[0]) else ()


def grid_records(
    rows: Iterable[GridRow], header: Header, columns: Columns, label: str, place: str, delimiter: str = ""
) -> Iterator[Record]:
    """With a `delimiter`, cells beyond the header are a fault: an unquoted separator has shifted the row."""
    width, named = len(header.names), [name for name in header.names if name]
    if not named:
        raise UsageError(f"{label} is empty. It needs a header row with a 'question' column, and rows below it.")
    if not header.has_question:
        below = (cells for number, cells in rows if number > header.number and not isinstance(cells, RowError))
        columns.first_row = dict(zip(header.names, next(below, ()), strict=False))
        raise columns.no_question(label, named, "\nWith no header row, number them: --column question=1")
    for name in columns.layout(named).repeated:
        raise UsageError(f"{label} has the column {show(name)} twice. Rename or remove one.")
    if not header.number and not columns.named:
        log.warning("%s has no header row, so its columns are read as %s.", label, show_all(named))
    full_rows_above = 0
    for number, cells in rows:
        where = f"{place} {number}"
        if number < header.number:
            full_rows_above += not isinstance(cells, RowError) and sum(map(bool, _texts(cells))) >= max(len(named), 2)
        elif number == header.number:
            if full_rows_above:
                log.warning("%s: %s is taken as the header, and the rows above it are skipped.", label, where)
        elif isinstance(cells, RowError):
            yield Record(where, cells)
        elif delimiter and (extra := next(filter(None, _texts(cells[width:])), None)):
            fault = f"has more cells than the header, such as {show(extra)}"
            yield Record(where, RowError(f"{fault}. Put double quotes around any cell that holds {delimiter!r}."))
        # Files that were joined end to end repeat their header.
        elif not _is_empty(cells) and _texts(cells[:width]) != header.names:
            padded = [*cells, *[None] * (width - len(cells))]
            yield Record(where, {name: cell for name, cell in zip(header.names, padded, strict=False) if name})
