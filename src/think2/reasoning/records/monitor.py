"""The `Monitor` protocol."""

from typing import Any, Protocol, runtime_checkable

from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding


@runtime_checkable
class Monitor(Protocol):
    """One kind of evidence on an attempt."""

    @property
    def name(self) -> str: ...

    def applies(self, query: Query, attempt: Attempt) -> bool: ...

    async def check(self, query: Query, attempt: Attempt, context: Any) -> list[Finding]:
        """`context` is the `Context` of the answer, through which a monitor may call a model."""
