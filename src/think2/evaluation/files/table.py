"""A user's rows, from a file or from Python, with each cell under its role."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from think2.errors import UsageError
from think2.evaluation.files.columns import Columns
from think2.evaluation.files.formats import file_records
from think2.evaluation.files.formats.frames import python_records
from think2.evaluation.files.formats.otlp import otlp_records
from think2.evaluation.files.options import FileOptions
from think2.evaluation.files.records import Record, RowError, show, show_all
from think2.evaluation.files.spool import Spool

T = TypeVar("T")

_MAX_HEADERS = 1000
_MAX_LISTED_FAULTS = 10


class Table:
    """The rows are copied as they are opened, so a later change to the file does not reach a run."""

    def __init__(self, data: Any, columns: Columns, options: FileOptions) -> None:
        self.name, self.label, self.columns = "rows", "The data", columns
        self.delimiter = ""
        self._filled: dict[Any, bool] = {}
        """For each header, whether any row has a value under it."""
        self._records: Iterable[Record]
        if isinstance(data, Path):
            self._open_file(data, options)
        else:
            records, self.data_hash = python_records(data, columns)
            self._records = list(self._survey(records))
        if next(iter(self._records), None) is None:
            raise UsageError(f"{self.label} has no rows. Add at least one question.")
        columns.pass_over({header for header, filled in self._filled.items() if not filled})
        self.layout = columns.layout(self._filled)
        if self._filled:  # otherwise every row is bad, and `read` lists them
            self._check_columns()

    def _check_columns(self) -> None:
        """Rows of JSON may each have their own keys, so a missing column is known only after the last row."""
        if not self.layout.has_question:
            raise self.columns.no_question(self.label, self._filled)
        for role, header in self.columns.named.items():
            if role in self.layout.headers and role in self.columns.unreached:
                raise UsageError(f"{self.label} has no value at {show(header)}. {self.columns.suggestion(role)}")
            if header and role not in self.layout.headers:
                found = show_all(self._filled)
                raise UsageError(f"{self.label} has no column {show(header)} for --column {role}. It has {found}.")

    def _open_file(self, path: Path, options: FileOptions) -> None:
        path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for a name such as "~$book.xlsx")
        self.name, self.label = path.stem, str(path)
        try:
            if path.is_dir():
                raise UsageError(f"{path} is a folder. Give a file in it, or a built-in task's name with --data-dir.")
            if path.exists() and not path.is_file():
                raise UsageError(f"{path} is a pipe or a device, which cannot be read twice. Save the rows first.")
            with path.open("rb") as file:
                self.data_hash = hashlib.file_digest(file, "sha256").hexdigest()
            records, self.delimiter = file_records(path, self.columns, options)
            self._records = Spool(self._survey(records))
        except OSError as error:
            cause = error.strerror or error
            raise UsageError(f"Cannot read {path}: {cause}. Check the path and its permissions.") from None
        except sqlite3.Error as error:
            raise UsageError(f"Cannot copy the rows of {path}: {error}. Set TMPDIR to a folder with room.") from None
        except RecursionError:
            raise UsageError(f"{path} has a row that is nested too deeply. Flatten it.") from None

    def _survey(self, records: Iterable[Record]) -> Iterator[Record]:
        """Note which columns have values, and drop blank rows, which a converted spreadsheet has."""
        for record in chain.from_iterable(map(otlp_records, records)):
            if isinstance(record.cells, RowError):
                yield record
                continue
            # NaN differs from itself.
            filled = {header: cell not in (None, "") and cell == cell for header, cell in record.cells.items()}
            for header in filled:
                if header in self._filled or len(self._filled) < _MAX_HEADERS:
                    self._filled[header] = filled[header] or self._filled.get(header, False)
            if any(filled.values()):
                self.columns.observe(record.cells)
                yield record

    def read(self, convert: Callable[[dict[str, Any], str], T], *, strict: bool = True) -> Iterator[T]:
        """Convert each row's values and place. If `strict`, end with one error that lists the bad rows."""
        faults, count = [], 0
        for place, cells in self._records:
            try:
                if isinstance(cells, RowError):
                    raise RowError(str(cells))
                yield convert(self.columns.pick(cells), place)
            except RowError as error:
                if (count := count + 1) <= _MAX_LISTED_FAULTS:
                    faults.append(f"\n  {self.label}, {place}: {error}")
            except RecursionError:
                raise UsageError(f"{self.label}, {place} is nested too deeply. Flatten it.") from None
        if strict and count:
            more = f"\n  and {count - len(faults):,} more." if count > len(faults) else ""
            raise UsageError(f"{self.label} has {count:,} bad row{'s' * (count > 1)}:{''.join(faults)}{more}")
