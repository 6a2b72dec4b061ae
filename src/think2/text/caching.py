"""A cache for readers of text, since one reply is read several times while it is checked."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

_CACHED_CHARS = 20_000


def cached_if_short(read: Callable[Concatenate[str, P], T]) -> Callable[Concatenate[str, P], T]:
    """Keep the latest results, but not those of long texts, which would hold much memory. Results must be immutable."""
    cached = cast(Callable[Concatenate[str, P], T], functools.lru_cache(maxsize=256)(read))

    def reader(text: str, /, *args: P.args, **options: P.kwargs) -> T:
        return (cached if len(text) <= _CACHED_CHARS else read)(text, *args, **options)

    return reader
