"""Read CSV and TSV with `|` between cells, so that the two cells `12,450` are not read as one number."""

import io
import re
from collections import defaultdict
from itertools import islice

from think2.errors import UsageError
from think2.text.delimited import BAD_QUOTES, DELIMITERS, read_rows, stated_delimiter, uses_quotes

_SAMPLE_ROWS = 200
_OTHER_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_DECIMAL = re.compile(r"""[^\w,;"]*+\d++(?>[.'\s]\d{3})*+,\d++[^\d,;"]*+""")
_HEADER_START = re.compile(r"(?![{\[<#|])[^,;\n]*+(?:(?<!\d)[,;]\S|[,;][^\s\d])")
"""Matches a CSV header: not JSON or markup, and the first comma or semicolon is not in a number or before a space."""


def starts_a_table(text: str) -> bool:
    """Detect CSV when there is no file extension: a header, then rows that all have the same width."""
    if stated_delimiter(text.partition("\n")[0]):
        return True
    if not _HEADER_START.match(text):
        return False
    widths = [len(row or ()) for _, row in read_rows(io.StringIO(text), _delimiter(text)) if row != []]
    return len(widths) > 1 and min(widths) == max(widths) > 1


def read_table(name: str, text: str) -> str:
    stated = stated_delimiter(text.partition("\n")[0])
    delimiter = stated or _delimiter(text)
    if not stated and delimiter == "," and _is_one_column(name, text):
        delimiter = ";"
    rows = []
    for line, row in read_rows(io.StringIO(text), delimiter, quoted=uses_quotes(io.StringIO(text), delimiter)):
        if row is None:
            raise UsageError(f"The source {name}, line {line:,}, {BAD_QUOTES}")
        if line > 1 or not stated:
            rows.append([" ".join(cell.split()).replace("|", "\\|") for cell in row])
    used = {place for row in rows for place, cell in enumerate(row) if cell}
    return "".join(
        f"| {' | '.join(cell for place, cell in enumerate(row) if place in used)} |\n" for row in rows if any(row)
    )


def _is_one_column(name: str, text: str) -> bool:
    """True for one heading over numbers with decimal commas."""
    header, *lines = text.strip().split("\n")
    if not all(_DECIMAL.fullmatch(line) for line in lines if "," in line):
        return False
    if _DECIMAL.fullmatch(header):
        raise UsageError(
            f"The source {name} may be two columns, or one with decimal commas. "
            'Add a row of headings, or a first line "sep=," for two columns or "sep=;" for one.'
        )
    return any("," in line for line in lines) and not re.search(r",(?! )", header)


def _delimiter(text: str) -> str:
    """The delimiter that gives the most rows of equal width. `csv.Sniffer` is misled by a title row."""
    split = {mark: _even_rows(text, mark) for mark in DELIMITERS}
    most = max(map(len, split.values()))
    for mark, rows in split.items():
        # Decimal commas also split rows evenly, and a comma in the title would put them one row ahead.
        has_other_commas = any(_OTHER_COMMA.search(cell) for row in rows for cell in row)
        if rows and (len(rows) == most or (len(rows) > most / 2 and mark != "," and not has_other_commas)):
            return mark
    return ","


def _even_rows(text: str, delimiter: str) -> list[list[str]]:
    by_width = defaultdict(list)
    for _, row in islice(read_rows(io.StringIO(text), delimiter, strict=False), _SAMPLE_ROWS):
        if row and len(row) > 1:
            by_width[len(row)].append(row)
    return max(by_width.values(), key=len, default=[])
