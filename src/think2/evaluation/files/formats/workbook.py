"""Excel workbooks, through openpyxl.

python-calamine is quicker, but gives no number formats and reads error cells as empty: a gold of 7% would become 0.07.
"""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from think2.errors import MissingExtraError, UsageError
from think2.evaluation.files.columns import Columns, fold
from think2.evaluation.files.formats.grid import GridRow, find_header, grid_records
from think2.evaluation.files.records import Record, RowError, show, show_all
from think2.evaluation.files.values import Exact

MAX_UNPACKED_BYTES = 2_000_000_000
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_QUOTED = re.compile(r'"[^"]*"|\\.')
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, TypeError, ValueError)


def workbook_records(path: Path, columns: Columns, wanted: str | None) -> Iterator[Record]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not change a value
            sheets = _read_sheets(file, path, wanted)
    except UsageError:
        raise
    except _DAMAGED as error:
        raise UsageError(f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV.") from None
    headers = {name: find_header(rows, columns) for name, rows in sheets.items()}
    # A sheet of notes may look like a table with no header, so those come second.
    if len(usable := [name for name, header in headers.items() if header.has_question and header.number]) > 1:
        raise UsageError(f"{path} has questions in the sheets {show_all(usable)}. Choose one with --sheet.")
    name = usable[0] if usable else max(headers, key=lambda name: headers[name].score)
    return grid_records(sheets[name], headers[name], columns, f"{path}, sheet {show(name)},", f"sheet {show(name)} row")


def _read_sheets(file: Any, path: Path, wanted: str | None) -> dict[str, list[GridRow]]:
    try:
        from openpyxl.reader.excel import load_workbook
    except ImportError:
        raise MissingExtraError.for_extra("xlsx", f"Reading {path.name}") from None
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UsageError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Save the sheet as CSV.")
        # Only openpyxl's full mode knows merged cells, and it takes many times the memory.
        merges = any(b"mergeCell" in archive.read(name) for name in archive.namelist() if "worksheets/" in name)
    # Only a second reading shows which empty cells hold a formula.
    book, formulas = load_workbook(file, read_only=not merges, data_only=True), load_workbook(file, read_only=True)
    names = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if wanted is not None:
        names = [wanted] if wanted in book else [name for name in book.sheetnames if fold(name) == fold(wanted)]
    if not names:
        raise UsageError(f"{path} has no sheet {show(wanted)}. Give --sheet one of {show_all(book.sheetnames)}.")
    return {name: _rows(book[name], formulas[name]) for name in names}


def _rows(sheet: Any, formulas: Any) -> list[GridRow]:
    rows: dict[int, dict[int, Any]] = {}
    for version in (sheet, formulas):
        if version.parent.read_only:
            version.reset_dimensions()  # some programs state the size wrongly
    for cells, sources in zip(sheet.iter_rows(), formulas.iter_rows(), strict=False):
        for cell, written in zip(cells, sources, strict=False):
            if written.value is not None:
                rows.setdefault(written.row, {})[written.column] = _value(cell, written)
    # Only the top cell of a merged range holds its value, such as a passage that several questions share.
    for merged in () if sheet.parent.read_only else sheet.merged_cells.ranges:
        value = rows.get(merged.min_row, {}).get(merged.min_col)
        for number in range(merged.min_row + 1, merged.max_row + 1):
            if number in rows:
                rows[number][merged.min_col] = value
    return [(number, [row.get(column) for column in range(1, max(row) + 1)]) for number, row in rows.items()]


def _value(cell: Any, written: Any) -> Any:
    """A faulty cell becomes a `RowError`, which is raised only if its column is used."""
    value = cell.value
    if cell.data_type == "e":
        return RowError(f"has the spreadsheet error {show(value)}. Mend the cell, or empty it.")
    if value is None and written.data_type == "f" and cell.data_type == "n":
        return RowError("has a formula with no saved result. Open the workbook in a spreadsheet and save it.")
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value).replace("\r\n", "\n")
    if type(value) in (int, float):
        # A spreadsheet shows 15 digits, so its 0.1 + 0.2 is 0.3.
        shown = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
        if "%" in _QUOTED.sub("", cell.number_format):
            return Exact(f"{(shown * 100).normalize():f}%")
        return int(shown) if shown == shown.to_integral_value() else float(shown)
    return value
