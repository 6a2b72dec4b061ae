"""`cache_control` marks, which say where a prefix that is worth caching ends."""

from typing import Any

MARK = "cache_control"


def mark_of(*holders: dict[str, Any]) -> dict[str, Any]:
    """The last mark among blocks, parts, messages or tools, as a field to add; empty if none has one."""
    return next(({MARK: holder[MARK]} for holder in reversed(holders) if holder.get(MARK)), {})
