"""CSV and TSV."""

from collections.abc import Iterator

from think2.evaluation.files.columns import Columns
from think2.evaluation.files.formats.grid import GridRow, find_header, grid_records
from think2.evaluation.files.formats.text import TextFile
from think2.evaluation.files.records import Record, RowError
from think2.text.delimited import BAD_QUOTES, DELIMITERS, NO_DELIMITER, read_rows, stated_delimiter, uses_quotes


def delimited_records(file: TextFile, columns: Columns) -> tuple[Iterator[Record], str]:
    """The records, and the delimiter."""
    candidates = stated_delimiter("".join(file.first_lines(1))) or DELIMITERS
    headers = {mark: find_header(_rows(file, mark), columns) for mark in candidates}
    # The delimiter under which the header makes most sense. csv.Sniffer is misled by commas in questions.
    delimiter, header = max(headers.items(), key=lambda pair: (pair[1].score, -pair[1].number, len(pair[1].names)))
    if len(header.names) == 1:
        # With one column there is nothing to separate, and people leave their commas unquoted.
        delimiter = NO_DELIMITER
    rows = _rows(file, delimiter, quoted=uses_quotes(file, delimiter))
    return grid_records(rows, header, columns, str(file.path), "line", delimiter), delimiter


def _rows(file: TextFile, delimiter: str, *, quoted: bool = True) -> Iterator[GridRow]:
    for line, cells in read_rows(file, delimiter, quoted=quoted):
        yield line, RowError(BAD_QUOTES) if cells is None else cells
