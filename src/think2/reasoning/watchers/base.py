"""The `Watcher` protocol, and what a watcher may ask for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from think2.models.base import Delta


@dataclass(frozen=True, slots=True)
class Halt:
    """End the call, with this as its finish reason."""

    reason: str


@dataclass(frozen=True, slots=True)
class Probe:
    """Pause the thinking, and ask what the model would write after `thinking`."""

    thinking: str
    max_tokens: int
    read: Callable[[Sequence[Delta]], tuple[dict[str, Any], str | None]]
    """Given what the model wrote, with its log-probabilities, returns what that shows. To end the thinking, it also
    returns the thinking that the reply is to follow from."""
    is_routine: bool = False
    """Whether only the time since the last probe calls for it, so that it is not worth wasting tokens for."""


@dataclass(slots=True)
class CacheUse:
    """What a model's probes have shown of its prompt cache, in prompt tokens."""

    sent: int = 0
    missed: int = 0
    """Those that the server says it read again."""
    unreported: int = 0
    """Those of probes for which it gave no count of cached tokens."""
    is_known: bool = False
    """Whether the server is of a kind that caches prompts, reported or not."""


class Watcher(Protocol):
    """One serves one call, and does no I/O itself."""

    def feed(self, delta: Delta, cache: CacheUse | None = None) -> Probe | Halt | None: ...
