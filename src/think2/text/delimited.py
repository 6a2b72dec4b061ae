"""Split CSV and TSV into cells, for data files and for sources."""

import csv
import re
from collections.abc import Iterable, Iterator

DELIMITERS = "\t;|,"
"""The first wins a tie, since a comma may be a decimal mark."""
NO_DELIMITER = "\x1f"
BAD_QUOTES = 'has a quote that is not closed, or text after a closing quote. Inside a quoted cell, write " as "".'
_MAX_CELL_CHARS = 200_000_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)


def stated_delimiter(first_line: str) -> str:
    """The delimiter of a line such as Excel's `sep=;`. Empty for any other line."""
    return stated[1] if (stated := _SEPARATOR_LINE.fullmatch(first_line)) else ""


def uses_quotes(lines: Iterable[str], delimiter: str) -> bool:
    """Many programs write tab-separated text with no quoting at all, so a cell may simply begin with a quote."""
    return delimiter not in ("\t", NO_DELIMITER) or all(cells is not None for _, cells in read_rows(lines, delimiter))


def read_rows(
    lines: Iterable[str], delimiter: str, *, quoted: bool = True, strict: bool = True
) -> Iterator[tuple[int, list[str] | None]]:
    """The number of each row's first line, and its cells. If `strict`, a row with bad quotes has `None`."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))  # it is process-wide, so never lower it
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=strict,
    )
    while True:
        first_line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        yield first_line, cells
