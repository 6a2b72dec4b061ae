"""Picks the reader for a file, by its first bytes and then by its name."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from think2.errors import MissingExtraError, UsageError
from think2.evaluation.files.columns import Columns
from think2.evaluation.files.formats.delimited import delimited_records
from think2.evaluation.files.formats.json_rows import json_records
from think2.evaluation.files.formats.text import TextFile
from think2.evaluation.files.formats.workbook import workbook_records
from think2.evaluation.files.options import FileOptions
from think2.evaluation.files.records import Record

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", *_JSON_SUFFIXES)
_JSON_START = re.compile(r'(\[\s*)?\{\s*"')
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook. Save it as .xlsx or CSV, with no password",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF": "a PDF. Put the questions in a CSV file, one a row",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
}


def file_records(path: Path, columns: Columns, options: FileOptions) -> tuple[Iterable[Record], str]:
    """The records, and the delimiter if the file has one."""
    with path.open("rb") as file:
        head = file.read(32)
    if head.startswith(b"PK\x03\x04"):
        return workbook_records(path, columns, options.sheet), ""
    if head.startswith(b"PAR1"):
        return _parquet_records(path), ""
    for magic, what in _UNREAD.items():
        if head.startswith(magic):
            raise UsageError(f"{path} is {what}.")
    text = TextFile(path, options.encoding)
    if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match("".join(text.first_lines(3))):
        return json_records(text, columns, options.sheet), ""
    return delimited_records(text, columns)


def _parquet_records(path: Path) -> Iterator[Record]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise MissingExtraError.for_extra("parquet", f"Reading {path.name}") from None
    try:
        # Without a buffer, Arrow reads a whole row group at once, and that is often the whole file.
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            rows = (row for batch in file.iter_batches(512, use_threads=False) for row in batch.to_pylist())
            yield from (Record(f"row {number}", row) for number, row in enumerate(rows, 1))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as Parquet ({error}). Export it again.") from None
