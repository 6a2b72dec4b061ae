"""Rows that are already Python objects: lists of dicts, data frames, and dicts of columns."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from think2.errors import UsageError
from think2.evaluation.files.columns import Columns
from think2.evaluation.files.records import Record, RowError, show

_MAX_DEPTH = 50


def as_record(place: str, row: object) -> Record:
    if isinstance(row, dict):
        return Record(place, row)
    if isinstance(row, str):
        return Record(place, {"question": row})
    if isinstance(row, list) and row and all(isinstance(turn, dict) and "role" in turn for turn in row):
        return Record(place, {"messages": row})
    return Record(place, RowError(f'{show(row)} is not an object. Write it as {{"question": ..., "answer": ...}}.'))


def rows_of_columns(table: Mapping[Any, Any], columns: Columns) -> list[dict[Any, Any]] | None:
    """The rows of a table that is stored by column, as pandas and `datasets` write one; otherwise `None`."""
    names, data = table.get("columns"), table.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(str, names), row, strict=False)) for row in data]
    questions: Any = table.get(columns.layout(table).headers.get("question"))
    if isinstance(questions, list) and all(isinstance(question, str | None) for question in questions):
        lists = {name: column for name, column in table.items() if isinstance(column, list)}
        if any(len(column) != len(questions) for column in lists.values()):
            raise UsageError(f"The columns differ in length: {show({name: len(c) for name, c in lists.items()}, 200)}.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    is_indexed = isinstance(questions, dict) and all(isinstance(each, str | None) for each in questions.values())
    if is_indexed and all(isinstance(column, dict) and column.keys() == questions.keys() for column in table.values()):
        return [{name: column.get(index) for name, column in table.items()} for index in questions]
    return None


def python_records(rows: Any, columns: Columns) -> tuple[list[Record], str]:
    """Copy the rows, since a generator runs only once and a list may change. Also returns their sha256."""
    records = []
    digest = hashlib.sha256()
    for number, row in enumerate(_iterate(rows, columns), 1):
        try:
            copy = _plain(row, 0)
        except RowError as error:
            records.append(Record(f"row {number}", error))
            continue
        digest.update(json.dumps(copy, sort_keys=True, default=str).encode() + b"\n")
        records.append(as_record(f"row {number}", copy))
    return records, digest.hexdigest()


def _iterate(rows: Any, columns: Columns) -> Iterable[Any]:
    for method in ("to_dicts", "to_pylist"):  # Polars, Arrow
        if hasattr(rows, method):
            return list(getattr(rows, method)())
    if hasattr(rows, "to_dict"):
        try:
            rows = rows.to_dict(orient="records")
        except TypeError:
            rows = rows.to_dict()
    if isinstance(rows, Mapping):
        table = _plain(rows, 0)
        by_column = rows_of_columns(table, columns)
        return [table] if by_column is None else by_column
    if isinstance(rows, bytes) or not isinstance(rows, Iterable):
        raise UsageError(f"A task is a name, a path, a Task or an iterable of dict rows, not {type(rows).__name__}.")
    return rows


def _plain(value: Any, depth: int) -> Any:
    """The value in JSON's types, without NumPy's arrays and scalars or pandas' marks for a missing value."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth > _MAX_DEPTH:
        raise RowError(f"is nested more than {_MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, Mapping):
        return {str(key): _plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, depth + 1) for inner in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(inner, depth + 1) for inner in value), key=repr)
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), depth + 1)
    return None if type(value).__name__ in ("NAType", "NaTType") else value
