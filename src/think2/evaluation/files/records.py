"""What every reader yields, and how a user's values are quoted in messages."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class RowError(Exception):
    """One row is wrong. The message gives the value and the fix; the catcher adds the place."""


class Record(NamedTuple):
    place: str
    """Where a person would look for the row, such as `line 7`."""
    cells: Mapping[Any, Any] | RowError


def show(value: object, width: int = 60) -> str:
    """A user's value for a message: short, on one line, and with control characters escaped."""
    if isinstance(value, str):
        return repr(value if len(value) <= width else value[:width] + "…")
    text = repr(value)
    return text if len(text) <= width else text[:width] + "…"


def show_all(values: Any) -> str:
    listed = list(values)
    return ", ".join(show(value, 40) for value in listed[:20]) + (", …" if len(listed) > 20 else "")
